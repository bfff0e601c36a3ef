#include "fuzz.hpp"
#include "user/spirv_constants.hpp"
#include "user/spirv_interface.hpp"

// SPIRV-Tools may be missing, so the reader must be safe on modules that nothing has validated.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach::user;
  isotach::fuzz::may_refuse([&] {
    spirv::Binary binary("input.spv", isotach::fuzz::as_text(data, size));
    const spirv::Entry entry = spirv::find_entry(binary, "");
    spirv::specialise(binary, entry, {.defines = {{"TILE", "8"}}});
    spirv::reflect(binary, entry);
  });
  return 0;
}
