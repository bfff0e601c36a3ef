#pragma once

#include "kernels/stream/problem.hpp"
#include "runtime/view.hpp"

namespace isotach {

/// Checks the operands and queues one of the STREAM operations. One that has no y takes x again.
/// With no preference, the plan is kept for the next call of the same size.
void run_stream(StreamOp op, const View& out, const View& x, const View& y, double scale,
                const Preference& preference = {});

}  // namespace isotach
