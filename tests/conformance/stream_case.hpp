#pragma once

#include <array>
#include <string>

#include <gtest/gtest.h>

#include <isotach/device.hpp>

#include "kernels/stream/problem.hpp"

namespace isotach::test {

/// A STREAM operation on slices of small integers, with poison on either side of each.
struct StreamCase {
  StreamOp op = StreamOp::copy;
  u64 size = 0;
  DType type = DType::f32;
  std::array<u64, 3> offsets{};  ///< Of out, x and y.
  Config config{};               ///< Without one, the public function is called.
  u64 guard = 8;                 ///< Elements after each slice.
  std::string variant{};
};

/// Whether the device gets exactly what a plain loop gets, and leaves the poison alone.
testing::AssertionResult is_exact(const Device& device, const StreamCase& stream);

}  // namespace isotach::test
