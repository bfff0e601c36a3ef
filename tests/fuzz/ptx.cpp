#include "fuzz.hpp"
#include "user/ptx_signature.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach;
  fuzz::may_refuse([&] { user::parse_ptx(fuzz::as_text(data, size), "input.ptx"); });
  return 0;
}
