#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/gemm/problem.hpp"

namespace isotach {

struct ListedShape {
  GemmShape shape;
  std::string label{};
};

/// Reads GEMM shapes from CSV, as docs/command-line.md describes it. What a row leaves out comes
/// from `defaults`. There is at least one, or it throws a message that names `origin` and the
/// place.
std::vector<ListedShape> parse_shape_list(std::string_view bytes, std::string_view origin,
                                          const GemmShape& defaults);

}  // namespace isotach
