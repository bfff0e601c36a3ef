#pragma once

#include "runtime/variant.hpp"
#include "runtime/view.hpp"

namespace isotach {

/// Checks the operands and queues C = alpha A B + beta C. With no preference, the plan is kept for
/// the next call of the same shape.
void run_gemm(const View& a, const View& b, const View& c, double alpha, double beta,
              const Preference& preference = {});

}  // namespace isotach
