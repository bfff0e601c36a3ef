#pragma once

#include <cstdint>

namespace isotach {

/// A count of groups or threads along each of three axes.
struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  friend bool operator==(const Dim3&, const Dim3&) = default;
};

}  // namespace isotach
