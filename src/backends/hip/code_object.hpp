#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/dim3.hpp>

#include "base/arithmetic.hpp"

// What AMD's compiler records of its kernels, in code objects of version 3 and later. Reading it
// needs no part of ROCm.
namespace isotach::hip {

struct KernelArgument {
  std::string name{};  ///< Empty unless the compiler kept it, which for HIP it seldom does.
  u64 offset = 0;      ///< In the kernel's block of arguments.
  u64 bytes = 0;
  std::string kind{};           ///< "global_buffer" for a pointer, or "by_value".
  std::string address_space{};  ///< A pointer's: "global", "constant" or "generic".
  bool is_read_only = false;    ///< Whether the compiler proved so of what a pointer points to.
};

struct KernelRecord {
  std::string name{};                       ///< Mangled.
  std::vector<KernelArgument> arguments{};  ///< Without the hidden ones, which the runtime fills.
  /// What a thread is given of the vector registers. Where AGPRs are cut from the same file, as
  /// on gfx90a, this counts them too; on gfx908 it is the larger of the two counts.
  u64 vgprs = 0;
  u64 agprs = 0;
  u64 sgprs = 0;  ///< Of one wave.
  u64 spilled_vgprs = 0;
  u64 spilled_sgprs = 0;
  u64 lds_bytes = 0;               ///< Of one group, without the dynamic part.
  u64 scratch_bytes = 0;           ///< Of one thread.
  bool has_dynamic_stack = false;  ///< It recurses, so `scratch_bytes` is only a lower bound.
  u64 wave_size = 0;
  u64 most_threads = 0;  ///< In a group: its `__launch_bounds__`, or 1024.
  std::optional<Dim3> required_threads{};
  /// From gfx10 on: whether a group may spread over both compute units of a work-group processor.
  bool spans_processor = false;
};

/// A function or a variable that the code object defines.
struct CodeSymbol {
  enum class Kind : std::uint8_t { function, variable };

  Kind kind = Kind::function;
  std::string name{};  ///< Mangled.
  u64 address = 0;
  u64 bytes = 0;
  std::string code{};  ///< A function's instructions.
};

struct CodeObject {
  std::string target;  ///< "amdgcn-amd-amdhsa--gfx90a". Version 3 does not say.
  std::vector<KernelRecord> kernels{};
  std::vector<CodeSymbol> symbols{};  ///< Without the kernels' descriptors.
};

/// Throws ErrorKind::file, naming `origin`, if `bytes` are anything else or are cut short.
CodeObject read_code_object(std::string_view bytes, std::string_view origin);

}  // namespace isotach::hip
