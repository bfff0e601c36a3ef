#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/driver.hpp"

namespace isotach {

/// A kernel's parameters, for the APIs that take an array of pointers to them: CUDA and HIP.
class ParameterList {
 public:
  /// What a launch points into. A queue keeps one, so that launching does not allocate.
  struct Room {
    std::vector<u64> words;
    std::vector<const void*> pointers;
  };

  ParameterList() = default;
  explicit ParameterList(const Source& source);
  explicit ParameterList(const Module& module);

  /// The array for one launch. It lasts until `room` is used again.
  const void** point_to(std::span<const Slice> buffers, std::span<const Scalar> scalars,
                        u64 (*address_of)(const Slice&), Room& room) const;

 private:
  std::vector<bool> is_buffer_;
  /// For each parameter of a user's kernel, whose values are fixed. Ours get theirs at launch.
  std::vector<std::vector<std::byte>> values_;
};

}  // namespace isotach
