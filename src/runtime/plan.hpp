#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/strided.hpp"

namespace isotach {

/// Some bytes of one of the buffers that a plan is run on.
struct Binding {
  static constexpr int scratch = -1;

  int operand = 0;  ///< A place in the list of operands, or `scratch`.
  u64 offset = 0;   ///< A multiple of `binding_alignment`.
  u64 bytes = 0;
};

/// One of the scalars that a plan is run with, such as alpha.
struct Input {
  std::size_t index = 0;
};

using ScalarArgument = std::variant<Scalar, Input>;

/// The driver's own copy, to the first binding from the second.
struct DriverCopy {};

struct Step {
  std::variant<std::shared_ptr<const Source>, std::shared_ptr<const Module>, Routine, DriverCopy>
      work;
  Dim3 groups{};
  std::vector<Binding> buffers{};
  std::vector<ScalarArgument> scalars{};
  std::shared_ptr<const CudaArguments> cuda{};  ///< Only for a hand-written CUDA kernel.
};

/// What to launch for one problem. It names no buffer or device, so one plan serves many calls.
struct Plan {
  std::vector<Step> steps{};
  u64 scratch_bytes = 0;
  bool leaves_sum_order_open = false;  ///< To a runtime, which may add in one long run.
};

/// A binding that covers a layout, and the layout's offset within it.
struct Window {
  Binding binding;
  u64 offset = 0;
};

inline Window window_on(int operand, const Strided& layout, DType type) {
  const u64 size = size_of(type);
  const u64 offset = layout.offset % (binding_alignment / size);
  return {{operand, (layout.offset - offset) * size,
           saturating_multiply(saturating_add(offset, span_of(layout)), size)},
          offset};
}

/// A binding from the operand's start, for routines, which add the layout's offset themselves.
inline Binding whole_binding(int operand, const Strided& layout, DType type) {
  return {operand, 0, (layout.offset + span_of(layout)) * size_of(type)};
}

/// The most elements that a window may hold if a kernel is to index it with 32 bits.
inline u64 most_window_elements(const Limits& limits, DType type) {
  return std::min(limits.binding_bytes / size_of(type), u64{1} << 31U);
}

inline ScalarArgument u32_argument(u64 value) { return Scalar::of(narrow<u32>(value)); }

}  // namespace isotach
