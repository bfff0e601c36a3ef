// Records branches and loops.

#include "dsl/recording.hpp"

namespace isotach::detail {

using dsl::Recording;

void open_branch(ValueId condition) {
  Recording& recording = Recording::current();
  recording.open_block({.op = Op::branch, .operands = {recording.resolve(condition)}});
}

void open_otherwise() { Recording::current().open_otherwise(); }

ValueId open_loop(std::string_view name, ValueId begin, ValueId end, ValueId step,
                  lang::Unroll unroll) {
  Recording& recording = Recording::current();
  if (recording.node(step).op == Op::constant && recording.node(step).immediate == 0) {
    recording.reject("a FOR has a step of 0 and would never end", "give it a positive step");
  }
  return recording.open_loop(
      {.op = Op::loop,
       .operands = {recording.resolve(begin), recording.resolve(end), recording.resolve(step)},
       .immediate = static_cast<std::uint64_t>(unroll)},
      recording.checked_name(name));
}

void close_block(bool reached_end) noexcept {
  if (Recording* recording = Recording::current_or_null()) recording->close_block(reached_end);
}

}  // namespace isotach::detail
