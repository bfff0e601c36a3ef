#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "runtime/view.hpp"

// Arrays as Python's libraries have them: of any rank, and with any strides.
namespace isotach::python {

using i64 = std::int64_t;

struct Axis {
  u64 extent = 1;
  i64 stride = 0;  ///< In bytes.

  i64 offset_of(u64 index) const { return static_cast<i64>(index) * stride; }
};

struct Tensor {
  std::byte* data = nullptr;  ///< The first element.
  DType type = DType::f32;
  std::optional<int> gpu;  ///< CUDA's number for it, or nothing on the host.
  std::vector<Axis> axes;

  std::vector<u64> shape() const;
  bool is_empty() const;
  /// "cpu" or "cuda:0".
  std::string device() const;
};

/// As much of a tensor as one GEMM takes.
struct Matrices {
  std::byte* data = nullptr;
  DType type = DType::f32;
  Axis batch;
  Axis rows;
  Axis columns;

  u64 packed_bytes() const;
  /// The same shape with no gaps, at `memory`.
  Matrices packed_at(std::byte* memory) const;
  /// Nothing unless the kernels can use them where they lie.
  std::optional<Strided> layout() const;
  /// For these three they must have a layout. `all_memory` begins at the address 0.
  View without_memory() const;
  View borrowed_on(const std::shared_ptr<Context>& context) const;
  View within(std::shared_ptr<Buffer> all_memory) const;
};

}  // namespace isotach::python
