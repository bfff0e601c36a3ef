#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kernels/gemm/cuda/product.hpp"

namespace isotach::kernels::cuda {

/// A file of device/, with the constants that it is written in terms of.
struct Kernel {
  std::string name;  ///< Of the file, less ".cuh", and of its entry point.
  u32 threads = 0;   ///< It is one of the constants.
  u64 dynamic_shared_bytes = 0;
  bool is_hopper_only = false;
  std::string constants{};  ///< As C++.

  Kernel& define(std::string_view constant, bool value);
  Kernel& define(std::string_view constant, int value);
  Kernel& define(std::string_view alias, DType type);

  /// Element, Sum, Result, a_along_k, b_along_k, has_low_parts and reads_c.
  Kernel& define(const Product& product);
};

/// One text that needs no other file. It is remembered.
std::shared_ptr<const Source> assemble(const Kernel& kernel, const Target& target);

}  // namespace isotach::kernels::cuda
