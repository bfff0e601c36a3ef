#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Khronos' tools, as users' kernels need them. None needs a device, and all are safe from many
// threads. In a build without this back end they throw, saying what to install.
namespace isotach::vulkan {

struct GlslFile {
  std::string path;
  std::string text;
};

struct Include {
  std::string name;
  bool is_quoted = true;
  std::string from;  ///< The path of the file that asks.
  std::size_t depth = 0;
};

struct GlslJob {
  const GlslFile* file = nullptr;
  std::map<std::string, std::string> macros{};
  /// The file must outlive the job. An exception from here fails the job with its text.
  std::function<const GlslFile&(const Include&)> include{};
};

struct GlslResult {
  std::optional<std::string> output;
  std::string log;
};

/// All that decides what `compile_glsl` makes of a job.
std::string glsl_compiler_identity();
GlslResult preprocess_glsl(const GlslJob& job);
/// For Vulkan 1.1, or 1.2 if the source needs it. It is not optimised, which keeps its names.
GlslResult compile_glsl(const GlslJob& job);

enum class BlockLayout : std::uint8_t { standard, scalar };

/// The first of Vulkan's rules that a module breaks, by SPIRV-Tools. Where that is not installed,
/// as Debian has no shared library of it, this warns once and finds nothing.
std::optional<std::string> check_spirv(std::span<const std::uint32_t> words, BlockLayout layout);

using Spirv = std::vector<std::uint32_t>;

enum class IdNames : std::uint8_t { numbers, friendly };

// These three throw where SPIRV-Tools is not installed, and for a module that it refuses.

std::string disassemble(std::span<const std::uint32_t> words, IdNames names);
/// `version` is the second word of a module's header.
Spirv assemble(std::string_view text, std::uint32_t version);
/// What `spirv-opt -O` does.
Spirv optimise(std::span<const std::uint32_t> words);

}  // namespace isotach::vulkan
