#pragma once

#include <array>
#include <string_view>

#include "base/dtype.hpp"
#include "runtime/plan.hpp"
#include "runtime/variant.hpp"

namespace isotach {

enum class StreamOp : std::uint8_t { copy, mul, add, triad, nstream, dot };

struct StreamOpTraits {
  StreamOp op;
  std::string_view name;
  std::string_view formula;
  int inputs;        ///< 2 if it reads y as well as x.
  int arrays_moved;  ///< Reads and writes, as STREAM counts them.
};

inline constexpr std::array<StreamOpTraits, 6> stream_ops{{
    {StreamOp::copy, "copy", "out = x", 1, 2},
    {StreamOp::mul, "mul", "out = s x", 1, 2},
    {StreamOp::add, "add", "out = x + y", 2, 3},
    {StreamOp::triad, "triad", "out = x + s y", 2, 3},
    {StreamOp::nstream, "nstream", "out += x + s y", 2, 4},
    {StreamOp::dot, "dot", "out[0] = the sum of x y", 2, 2},
}};

constexpr const StreamOpTraits& traits_of(StreamOp op) {
  return stream_ops[static_cast<std::size_t>(op)];
}

/// One of the STREAM operations on `size` elements.
struct StreamProblem {
  /// The operands and the scalar input that its plans are run with.
  enum Operand : std::uint8_t { operand_out, operand_x, operand_y };
  static constexpr Input scale{0};

  DType type = DType::f32;
  StreamOp op = StreamOp::copy;
  u64 size = 0;
  std::array<u64, 3> offsets{};  ///< Of each operand, in elements.

  /// `count` elements of an operand, from its `first`.
  Strided part(int operand, u64 first, u64 count) const {
    return {.columns = count, .offset = offsets.at(static_cast<std::size_t>(operand)) + first};
  }
};

using StreamVariant = Variant<StreamProblem>;

inline std::optional<std::string> check_arithmetic(const Target& target,
                                                   const StreamProblem& problem) {
  return check_real_type(target, problem.type);
}

}  // namespace isotach
