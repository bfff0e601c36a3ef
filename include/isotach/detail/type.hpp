#pragma once

#include <cstdint>

#include <isotach/dtype.hpp>

// What a kernel's parameters are, which is all that a back end needs of the language.
namespace isotach::detail {

enum class Access : std::uint8_t { read, write, read_write };

/// A scalar, or a vector of two or four lanes.
struct Type {
  DType element = DType::u32;
  int lanes = 1;

  friend bool operator==(const Type&, const Type&) = default;
};

}  // namespace isotach::detail
