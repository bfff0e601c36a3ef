#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/dialect.hpp>
#include <isotach/dim3.hpp>

#include "ir/ir.hpp"

namespace isotach {

using detail::Access;

struct Parameter {
  std::string name;
  bool is_buffer = false;
  ir::Type type;
  Access access = Access::read;
};

/// A kernel as text, with what a back end must know to launch it.
///
/// CUDA takes the parameters in order. GLSL and WGSL take the buffers in order from binding 0,
/// and the scalars in order in one block, each aligned to its size: push constants in GLSL, a
/// uniform buffer at the next binding in WGSL.
struct Source {
  std::string name;
  std::string entry;
  Dialect dialect = Dialect::cuda;
  std::string text;
  std::vector<Parameter> parameters;
  Dim3 threads;
  std::uint64_t shared_bytes = 0;

  /// The access of each buffer, in binding order.
  std::vector<Access> buffer_accesses() const;
  std::uint32_t scalar_bytes() const;
};

/// Who compiles WGSL. The two differ in how they spell extensions, and in what they can prove.
enum class WgslCompiler : std::uint8_t { any, naga, tint };

/// What a device may lack. The defaults are what WebGPU promises everywhere.
struct Features {
  bool f64 = false;
  bool subgroups = false;
  WgslCompiler wgsl = WgslCompiler::any;

  friend auto operator<=>(const Features&, const Features&) = default;
};

/// What a kernel may use when it is printed for no particular device.
Features portable_features(Dialect dialect);

std::string_view name_of(Dialect dialect);

/// Prints `kernel`. Throws if it needs more than `features`: nothing is ever done in its place.
Source print(const ir::Kernel& kernel, Dialect dialect, Features features);

}  // namespace isotach
