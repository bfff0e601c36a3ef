#pragma once

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"

// What vendors offer, as Variants. They are only ever measured against, never fallen back on.
// Each loads its library when it builds a plan, and throws if that is missing.
namespace isotach::baselines {

/// For a cuda device. Its default maths mode computes in the operands' precision: no tf32.
const GemmVariant& cublas();

/// For an opencl device. It is no vendor's, and stands in where there is none. Its first call of
/// each type compiles its kernels, which takes many seconds.
const GemmVariant& clblast();

/// For the cpu device.
const GemmVariant& openblas();

/// The driver's own copy, which is memcpy on every thread for the CPU. It solves only `copy`.
const StreamVariant& driver_copy();

}  // namespace isotach::baselines
