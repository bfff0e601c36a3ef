// One text for both of HIP's platforms. Clang defines __HIP__ when it compiles for AMD; NVRTC and
// nvcc do not, and see what the CUDA printer would have given them.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "emit/cuda.hpp"
#include "emit/dialects.hpp"

namespace isotach::emit {
namespace {

constexpr std::string_view runtime_header =
    R"(#if !defined(__HIPCC_RTC__) && !defined(__CUDACC_RTC__)
#include <hip/hip_runtime.h>
#endif

)";

// A group of 32 or 96 threads leaves half of a wave of 64 empty. A sum is right all the same,
// because AMD's permute reads 0 from a lane that is switched off.
constexpr std::string_view warp_helpers = R"(#ifdef __HIP__  // A wave has 64 lanes or 32.
__device__ inline unsigned warp_size() { return warpSize; }
template <class T>
__device__ inline T warp_xor(T x, int mask) { return __shfl_xor(x, mask); }
#else
__device__ inline unsigned warp_size() { return 32u; }
template <class T>
__device__ inline T warp_xor(T x, int mask) { return __shfl_xor_sync(~0u, x, mask); }
#endif)";

constexpr std::string_view both_bounds = R"(
#ifdef __HIP__  // AMD counts the waves on each SIMD, and NVIDIA the groups on each SM.
__launch_bounds__({0}, {1})
#else
__launch_bounds__({0}, {2})
#endif
)";

std::string_view hip_reserved_words() {
  static const std::string words =
      fmt::format("{} warp_size warp_xor ICMP_NE MASK1 MASK2 MAYBE_UNDEF", cuda_reserved_words);
  return words;
}

class HipPrinter final : public CudaPrinter {
 public:
  HipPrinter(const ir::Kernel& traced, const Usage& used)
      : CudaPrinter(traced, used, Dialect::hip, hip_reserved_words()) {}

 protected:
  std::string preamble() override { return std::string(runtime_header) + CudaPrinter::preamble(); }

  std::string launch_bounds() const override {
    if (kernel().resident_groups == 0) return CudaPrinter::launch_bounds();
    constexpr u64 lanes = 64;
    constexpr u64 simds_per_compute_unit = 4;
    constexpr u64 most_waves_per_simd = 8;  // that every chip has room for
    const u64 waves = ceil_div(u64{thread_count()}, lanes) * narrow<u64>(kernel().resident_groups);
    return fmt::format(both_bounds, thread_count(),
                       std::min(ceil_div(waves, simds_per_compute_unit), most_waves_per_simd),
                       kernel().resident_groups);
  }

  std::string builtin(ir::Builtin which) override {
    std::string text = CudaPrinter::builtin(which);
    if (which == ir::Builtin::subgroup_size || which == ir::Builtin::subgroup_lane) return text;
    // In older ROCm, threadIdx.x is an object, which misleads min and templates.
    return fmt::format("unsigned({})", text);
  }

  std::string warp_size() override {
    need_helper(std::string(warp_helpers));
    return "warp_size()";
  }

  std::string half_a_warp() override { return warp_size() + " / 2"; }

  std::string shuffle_xor(std::string_view x, std::string_view mask) override {
    need_helper(std::string(warp_helpers));
    return fmt::format("warp_xor({}, {})", x, mask);
  }

  /// AMD's vectors have every operator but this one, and a second would be ambiguous.
  void need_operator(const ir::Node& node, std::string definition) override {
    const bool negates_unsigned = node.op == ir::Op::negate && node.type.element == DType::u32;
    need_helper(negates_unsigned ? std::move(definition)
                                 : fmt::format("#ifndef __HIP__\n{}\n#endif", definition));
  }
};

}  // namespace

Source print_hip(const ir::Kernel& kernel, const Usage& usage) {
  return HipPrinter(kernel, usage).print();
}

}  // namespace isotach::emit
