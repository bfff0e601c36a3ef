#include "measure/shape_list.hpp"

#include <algorithm>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach;
  fuzz::may_refuse([&] {
    for (const auto& [shape, label] : parse_shape_list(fuzz::as_text(data, size), "input", {})) {
      ensure(std::min({shape.m, shape.n, shape.k, shape.batch}) != 0, "a shape is empty");
      ensure(label.find_first_of("\n\r\x1b") == std::string::npos, "a label is not one plain line");
    }
  });
  return 0;
}
