#pragma once

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"

// What vendors offer, as Variants. They are only ever measured against, never fallen back on.
// Each loads its library when it builds a plan, and throws if that is missing.
namespace isotach::baselines {

/// For a cuda device: the faster of cuBLAS and cuBLASLt's best few algorithms, all with a
/// workspace. A plan's first run times them and chooses. Sums are never narrower than f32, and only
/// the tf32 precision allows tf32: `split` is set against exact f32.
const GemmVariant& cublas();

/// "cublas" or "cublasLt", for a plan of `cublas` that has run. Empty for another variant's plan.
std::string_view cublas_winner(const Plan& plan);

/// For bf16 on Hopper. nvcc compiles it for each pair of transposes, which takes a minute or so,
/// into the cache's cutlass/. $ISOTACH_CUTLASS_LIBRARY names such a library, in place of all that.
const GemmVariant& cutlass();

/// Whether the user has installed CUTLASS or named it.
bool wants_cutlass();

/// For an opencl device. It is no vendor's, and stands in where there is none. Its first call of
/// each type compiles its kernels, which takes many seconds.
const GemmVariant& clblast();

/// For the cpu device.
const GemmVariant& openblas();

/// The driver's own copy, which is memcpy on every thread for the CPU. It solves only `copy`.
const StreamVariant& driver_copy();

}  // namespace isotach::baselines
