#pragma once

#include <string_view>
#include <vector>

#include "cli/commands.hpp"
#include "kernels/gemm/problem.hpp"

// Reads the values of flags that several commands share.
namespace isotach::cli {

struct Problems {
  std::vector<DType> types;
  GemmShape gemm;                 ///< Everything but m, n and k.
  std::vector<GemmShape> shapes;  ///< Empty for the default, as is the next.
  std::vector<u64> sizes;

  std::vector<GemmShape> shapes_or_cube(u64 extent) const;
  std::vector<u64> sizes_or(u64 size) const;
};

Problems parse_problems(const ProblemFlags& flags);
Preference parse_preference(const KernelFlags& flags);

/// A number with a decimal point, whatever the locale.
double parse_real(std::string_view flag, std::string_view text);

}  // namespace isotach::cli
