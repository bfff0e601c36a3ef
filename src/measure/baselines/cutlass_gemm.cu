// CUTLASS's bf16 GEMM for Hopper, as a shared library. cutlass.cpp has nvcc compile it, once for
// each pair of TRANSPOSE_A and TRANSPOSE_B. C is row-major, and is only written.

#include <cstdint>
#include <type_traits>

#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

namespace isotach_cutlass {

constexpr int tile_m = 128;
constexpr int tile_n = 256;
constexpr int cluster_m = 2;
constexpr int alignment = 8;  // in elements: TMA moves multiples of 16 bytes

using Element = cutlass::bfloat16_t;
using Tile = cute::Shape<cute::Int<tile_m>, cute::Int<tile_n>, cute::_64>;
using Cluster = cute::Shape<cute::Int<cluster_m>, cute::_1, cute::_1>;
using Rows = cutlass::layout::RowMajor;

template <bool transposed>
using Layout = std::conditional_t<transposed, cutlass::layout::ColumnMajor, Rows>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, Rows, alignment, Element,
    Rows, alignment, cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;

using Stages = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;

using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, Layout<TRANSPOSE_A>, alignment,
    Element, Layout<TRANSPOSE_B>, alignment, float, Tile, Cluster, Stages,
    cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;

using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop,
                                                    Epilogue, cutlass::gemm::PersistentScheduler>;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

/// `strides` holds a leading dimension and a batch's stride. The third is a constant 1.
template <class Stride>
Stride stride_of(const std::int64_t* strides) {
  Stride stride;
  constexpr bool first_is_unit = !std::is_integral_v<std::decay_t<decltype(cute::get<0>(stride))>>;
  cute::get<first_is_unit ? 1 : 0>(stride) = strides[0];
  cute::get<2>(stride) = strides[1];
  return stride;
}

/// The widest band of tiles that divides the grid. Bands keep operands in L2, but CUTLASS would
/// compute the tiles that pad the last one.
int band_for(int m, int n) {
  int band = 8;
  while (band > 1 && (cute::ceil_div(m, tile_m * cluster_m) % band != 0 ||
                      cute::ceil_div(n, tile_n) % band != 0)) {
    band /= 2;
  }
  return band;
}

}  // namespace isotach_cutlass

// CuTe calls this one function of the driver's. With it here, the library need not link to that.
extern "C" CUresult cuDriverGetVersion(int* version) {
  return cudaDriverGetVersion(version) == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

#pragma GCC visibility push(default)

extern "C" const char* isotach_cutlass_transposes() {
  return TRANSPOSE_A ? (TRANSPOSE_B ? "TT" : "TN") : (TRANSPOSE_B ? "NT" : "NN");
}

/// `sizes` are m, n, k and the batch, and `strides` two each for A, B and C. Returns null, or what
/// went wrong.
extern "C" const char* isotach_cutlass_gemm(const int* sizes, const std::int64_t* strides,
                                            float alpha, const void* a, const void* b, void* c,
                                            int multiprocessors, cudaStream_t stream) {
  using namespace isotach_cutlass;
  const auto c_stride = stride_of<Kernel::StrideD>(strides + 4);
  Gemm::Arguments arguments{
      cutlass::gemm::GemmUniversalMode::kGemm,
      {sizes[0], sizes[1], sizes[2], sizes[3]},
      {static_cast<const Element*>(a), stride_of<Kernel::StrideA>(strides),
       static_cast<const Element*>(b), stride_of<Kernel::StrideB>(strides + 2)},
      {{alpha, 0.0F}, nullptr, c_stride, static_cast<Element*>(c), c_stride}};
  arguments.hw_info.sm_count = multiprocessors;
  arguments.scheduler.max_swizzle_size = band_for(sizes[0], sizes[1]);

  cutlass::Status status = Gemm::can_implement(arguments);
  if (status == cutlass::Status::kSuccess) status = Gemm().run(arguments, nullptr, stream);
  return status == cutlass::Status::kSuccess ? nullptr : cutlassGetStatusString(status);
}

#pragma GCC visibility pop
