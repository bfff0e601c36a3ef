#pragma once

#include <cstdint>
#include <memory>

#include <isotach/dtype.hpp>

namespace isotach {
class Buffer;
}

namespace isotach::detail {

/// Where a batch of matrices lies in a buffer, in elements. A vector is one row. Either the rows
/// or the columns are contiguous.
struct Strided {
  std::uint64_t batch = 1;
  std::uint64_t rows = 1;
  std::uint64_t columns = 0;
  std::uint64_t offset = 0;
  std::uint64_t batch_stride = 0;
  std::uint64_t row_stride = 0;
  std::uint64_t column_stride = 1;

  friend bool operator==(const Strided&, const Strided&) = default;
};

/// An Array without its C++ type.
struct View {
  std::shared_ptr<Buffer> buffer;
  DType type = DType::f32;
  int rank = 1;
  Strided layout;
};

}  // namespace isotach::detail
