#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "kernels/gemm/cuda/kernel.hpp"

namespace isotach::kernels::cuda {

/// A kernel's parameter for some matrices: a pointer to their first element, or a tensor map.
struct Argument {
  Matrices matrices;
  std::optional<TensorMap> map{};
};

/// `matrices` for the copy engine, in boxes of so many lines and elements. They must be aligned to
/// 16 bytes. If one matrix serves for the whole batch, the map has only that one.
Argument tensor_map(const Matrices& matrices, u32 box_lines, u32 box_length, u32 swizzle_bytes);

/// Gathers the launches for one product, and shares out scratch memory among them.
class Planner {
 public:
  /// With no `steps` to add to, it only works out the scratch memory, which is far quicker.
  Planner(const Target& target, u64 scratch_limit, std::vector<Step>* steps)
      : target_(target), scratch_limit_(scratch_limit), steps_(steps) {}

  const Target& target() const { return target_; }

  /// It may pass the limit, in which case the plan is of no use.
  u64 scratch_bytes() const { return scratch_bytes_; }

  /// What is left of the limit.
  u64 room() const { return scratch_limit_ - std::min(scratch_limit_, scratch_bytes_); }

  /// New matrices, whose lines start on multiples of 32 bytes.
  Matrices scratch(DType type, u64 batch, u64 rows, u64 columns, bool row_major = true);

  /// New matrices of the shape of `like`, with one for the whole batch if that has.
  Matrices scratch_like(const Matrices& like, DType type, bool row_major);

  /// `block` is the kernel's first parameter.
  template <class Block>
  void launch(const Kernel& kernel, u64 groups, const Block& block,
              const std::vector<Argument>& arguments, std::vector<ScalarArgument> scalars = {}) {
    add_step(kernel, groups, std::as_bytes(std::span(&block, 1)), arguments, std::move(scalars));
  }

  /// `matrices` if their lines start on multiples of 16 bytes, and else a copy whose lines do.
  Matrices aligned(const Matrices& matrices);

  /// An aligned copy of the same matrices, in which the other direction is contiguous.
  Matrices transposed(const Matrices& matrices);

  /// Has `multiply` plan the product with k cut into slices, each a multiple of `granule` deep, and
  /// adds them up in a fixed order. There are fewer than `slices` if k or scratch memory runs out.
  void sliced(const Product& product, u64 slices, u64 granule,
              const std::function<void(const Product&)>& multiply);

 private:
  void add_step(const Kernel& kernel, u64 groups, std::span<const std::byte> block,
                const std::vector<Argument>& arguments, std::vector<ScalarArgument> scalars);
  void add_slices(const Product& whole, const Product& parts);

  const Target& target_;
  u64 scratch_limit_;
  std::vector<Step>* steps_;
  u64 scratch_bytes_ = 0;
};

/// For a kernel that goes through `from` line by line.
CopyArguments copy_arguments(const Matrices& from, const Matrices& to);

}  // namespace isotach::kernels::cuda
