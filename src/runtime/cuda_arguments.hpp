#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/dtype.hpp"

namespace isotach {

/// A batch of matrices as Hopper's copy engine sees it. It holds no address, so that a plan can.
struct TensorMap {
  DType type = DType::f32;
  std::array<u64, 3> extents{};  ///< The contiguous one first. What lies outside reads as 0.
  std::array<u64, 2> strides{};  ///< Of the other two, in bytes. Multiples of 16.
  std::array<u32, 3> box{};      ///< What one copy moves.
  u32 swizzle_bytes = 0;         ///< 32, 64 or 128, which is then the box's width; or 0 for none.
  bool rounds_to_tf32 = false;
};

/// What a hand-written CUDA kernel takes. Its parameters are a struct by value, then one for each
/// of its step's buffers, then the step's scalars.
struct CudaArguments {
  /// A pointer, or a tensor map that starts there.
  struct Address {
    u64 offset = 0;  ///< In bytes, from the binding's start.
    std::optional<TensorMap> map{};
  };

  std::vector<std::byte> block{};
  std::vector<Address> addresses{};
};

}  // namespace isotach
