#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <fmt/format.h>

#include "base/dtype.hpp"
#include "base/library.hpp"

// The part of cuBLAS and cuBLASLt that isotach calls, declared here so that building needs no
// toolkit. It has been the same since CUDA 11.
namespace isotach::baselines::cublas_api {

using Handle = void*;

/// cudaDataType.
constexpr int data_type(DType type) {
  return type == DType::f16 ? 2 : type == DType::bf16 ? 14 : type == DType::f32 ? 0 : 1;
}

inline constexpr int compute_f32 = 68;
inline constexpr int compute_f64 = 70;
inline constexpr int compute_tf32 = 77;
inline constexpr int default_algorithm = -1;
inline constexpr int math_without_narrow_reductions = 16;

inline constexpr int layout_batch = 5;
inline constexpr int layout_batch_stride = 6;
inline constexpr int operation_transposes_first = 3;
inline constexpr int operation_transposes_second = 4;
inline constexpr int preference_workspace_bytes = 1;
inline constexpr int preference_reductions = 3;
inline constexpr std::array preference_alignments{5, 6, 7, 8};  ///< Of A, B, C and D.
inline constexpr std::uint32_t reductions_in_compute_type = 2;

/// cublasLtMatmulAlgo_t, which is opaque.
using Algorithm = std::array<std::uint64_t, 8>;

/// cublasLtMatmulHeuristicResult_t.
struct Suggestion {
  Algorithm algorithm;
  std::size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

struct Api {
  using Size = std::size_t;
  using Stride = std::int64_t;
  using In = const void*;

  // cuBLAS depends on the cuBLASLt of its own version, whose functions are found through it.
  Library library{
      {.files = {library_file("cublas", "13"), library_file("cublas", "12"),
                 library_file("cublas", "11")},
       .folders = cuda_toolkit_folders(),
       .remedy = "install conda-forge's libcublas, or the CUDA toolkit with CUDA_HOME set"}};

  // clang-format off
  int (*create)(Handle*) = library["cublasCreate_v2"];
  int (*set_stream)(Handle, Handle) = library["cublasSetStream_v2"];
  int (*set_workspace)(Handle, void*, Size) = library["cublasSetWorkspace_v2"];
  int (*set_math)(Handle, int) = library["cublasSetMathMode"];
  int (*gemm)(Handle, int, int, int, int, int, In, In, int, int, In, int, int, In, void*, int, int,
              int, int) = library["cublasGemmEx"];
  int (*gemm_batched)(Handle, int, int, int, int, int, In, In, int, int, Stride, In, int, int,
                      Stride, In, void*, int, int, Stride, int, int, int) =
      library["cublasGemmStridedBatchedEx"];

  int (*lt_create)(Handle*) = library["cublasLtCreate"];
  int (*layout_create)(Handle*, int, std::uint64_t, std::uint64_t, Stride) =
      library["cublasLtMatrixLayoutCreate"];
  int (*layout_set)(Handle, int, In, Size) = library["cublasLtMatrixLayoutSetAttribute"];
  int (*layout_destroy)(Handle) = library["cublasLtMatrixLayoutDestroy"];
  int (*operation_create)(Handle*, int, int) = library["cublasLtMatmulDescCreate"];
  int (*operation_set)(Handle, int, In, Size) = library["cublasLtMatmulDescSetAttribute"];
  int (*operation_destroy)(Handle) = library["cublasLtMatmulDescDestroy"];
  int (*preference_create)(Handle*) = library["cublasLtMatmulPreferenceCreate"];
  int (*preference_set)(Handle, int, In, Size) = library["cublasLtMatmulPreferenceSetAttribute"];
  int (*preference_destroy)(Handle) = library["cublasLtMatmulPreferenceDestroy"];
  int (*suggest)(Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Suggestion*, int*) =
      library["cublasLtMatmulAlgoGetHeuristic"];
  int (*matmul)(Handle, Handle, In, In, Handle, In, Handle, In, In, Handle, void*, Handle,
                const Algorithm*, void*, Size, Handle) = library["cublasLtMatmul"];
  // clang-format on
};

/// Loads the libraries the first time.
inline const Api& api() {
  static const Api loaded;
  return loaded;
}

inline void check(int status) {
  if (status == 0) return;
  throw Error(ErrorKind::device, fmt::format("cuBLAS failed with status {}", status),
              "check that its version suits the driver");
}

}  // namespace isotach::baselines::cublas_api
