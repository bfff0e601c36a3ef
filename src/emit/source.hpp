#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/detail/type.hpp>
#include <isotach/dialect.hpp>
#include <isotach/dim3.hpp>

#include "base/dtype.hpp"

namespace isotach {

namespace ir {
struct Kernel;
}

using detail::Access;

struct Parameter {
  std::string name;
  bool is_buffer = false;
  detail::Type type;
  Access access = Access::read;

  /// Of the scalar, or of one element of the buffer.
  std::uint32_t bytes() const {
    return size_of(type.element) * static_cast<std::uint32_t>(type.lanes);
  }
};

/// A kernel as text, with what a back end must know to launch it.
///
/// CUDA, HIP, OpenCL and SYCL take the parameters in order. GLSL and WGSL take the buffers in order
/// from binding 0, and the scalars in order in one block, each aligned to its size: push constants
/// in GLSL, a uniform buffer at the next binding in WGSL.
struct Source {
  std::string name;
  std::string entry;
  Dialect dialect = Dialect::cuda;
  std::string text;
  std::vector<Parameter> parameters;
  Dim3 threads;
  std::uint64_t shared_bytes = 0;
  std::uint32_t subgroup_size = 0;  ///< What the kernel must run with, or 0 if any will do.

  // For hand-written CUDA, which has no `parameters` but takes CudaArguments.
  std::uint64_t dynamic_shared_bytes = 0;
  bool is_chip_specific = false;  ///< It needs sm_90a, say, and not just sm_90.
  /// It may start while the kernel before it still runs, and waits for that one itself.
  bool starts_early = false;

  /// The access of each buffer, in binding order.
  std::vector<Access> buffer_accesses() const;
  std::uint32_t scalar_bytes() const;
};

/// Who compiles WGSL. The two differ in how they spell extensions, and in what they can prove.
enum class WgslCompiler : std::uint8_t { any, naga, tint };

/// The two choices over which SYCL's users argue.
struct SyclStyle {
  bool has_accessors = false;     ///< Buffers and accessors, in place of USM pointers.
  bool has_wide_indices = false;  ///< 64 bits, in place of 32.

  friend auto operator<=>(const SyclStyle&, const SyclStyle&) = default;
};

/// The product of an m x k and a k x n matrix of f16, with f32 sums, that a subgroup does at once.
struct MatrixUnits {
  int m = 0;
  int n = 0;
  int k = 0;
  int subgroup_size = 0;
  bool has_bf16 = false;  ///< It takes those too.

  bool exist() const { return m != 0; }

  friend auto operator<=>(const MatrixUnits&, const MatrixUnits&) = default;
};

/// What a device may lack. The defaults are what WebGPU promises everywhere.
struct Features {
  bool f64 = false;
  bool subgroups = false;
  WgslCompiler wgsl = WgslCompiler::any;
  SyclStyle sycl{};
  MatrixUnits matrices{};

  friend auto operator<=>(const Features&, const Features&) = default;
};

/// What a kernel may use when it is printed for no particular device.
Features portable_features(Dialect dialect);

inline constexpr std::array all_dialects{Dialect::cuda, Dialect::hip,  Dialect::opencl,
                                         Dialect::sycl, Dialect::glsl, Dialect::wgsl};

std::string_view name_of(Dialect dialect);

/// Whether it takes its data by bindings, where the others have a function's parameters.
constexpr bool is_shader(Dialect dialect) {
  return dialect == Dialect::glsl || dialect == Dialect::wgsl;
}

/// Prints `kernel`. Throws if it needs more than `features`: nothing is ever done in its place.
Source print(const ir::Kernel& kernel, Dialect dialect, Features features);

}  // namespace isotach
