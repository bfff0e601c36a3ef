#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/compile_cache.hpp"
#include "runtime/module.hpp"
#include "runtime/target.hpp"

// A front end reads a user's file as it is, and finds out what its kernel really takes.
// All are safe from many threads. Only OpenCL's needs a device, whose driver is its compiler.
namespace isotach::user {

struct CompileRequest {
  std::filesystem::path file;
  std::string entry{};  ///< May be empty if there is only one.
  /// Macros, specialisation constants by name or id, overrides, constants or placeholders.
  std::map<std::string, std::string> defines{};
  std::vector<std::filesystem::path> include_folders{};
  std::vector<std::string> compiler_flags{};  ///< Not for shaders.
  std::optional<Dim3> threads{};              ///< Must agree with the source, if that fixes it.
  /// WGSL promises that it is, and wgpu-native leaves that to us. Only an experiment turns it off.
  bool zeroes_workgroup_memory = true;
};

/// Something that one of the user's arguments is bound to.
struct KernelParameter {
  enum class Kind : std::uint8_t {
    buffer,  ///< Takes the next array.
    value,   ///< Takes the next scalar, vector, matrix or run of bytes.
    symbol,  ///< Constant memory: takes the argument of its name, if there is one.
  };

  Kind kind = Kind::buffer;
  std::string name{};       ///< Empty if the binary does not keep it.
  std::string type_text{};  ///< As the source's language writes it, for messages.
  std::size_t slot = 0;     ///< Its place in `Module::slots`.
  /// The type of all its numbers, if they are known to have one.
  std::optional<DType> type{};
  /// A value's or a symbol's place in the slot's contents. For a buffer, the least size.
  u64 offset = 0;
  u64 bytes = 0;
  u64 most_bytes = overflowed;  ///< For a buffer in constant memory.
  /// Where each of a value's numbers goes in the slot's contents, in the order of their memory,
  /// padding left out. Empty if `type` is not known.
  std::vector<u64> number_offsets{};
};

struct CompiledKernel {
  Module module;  ///< Each slot's contents have their full size, and are zeros.
  /// In binding order: a function's parameters, or bindings sorted by set and binding with each
  /// block's members in order, and push constants last.
  std::vector<KernelParameter> parameters;
  /// Every file that went into it, the first being the user's own.
  std::vector<std::filesystem::path> files{};
  std::string ptx{};  ///< For CUDA: the whole module that `module.code` was made from.
};

// A kernel that does not compile is ErrorKind::compile, with the compiler's whole log.

/// .cu and .ptx
CompiledKernel compile_cuda(const CompileRequest& request, const Target& target,
                            const CompileCache& cache);
/// .comp and .spv
CompiledKernel compile_vulkan(const CompileRequest& request, const Target& target,
                              const CompileCache& cache);
/// .wgsl
CompiledKernel compile_wgsl(const CompileRequest& request, const Target& target);

/// .cl
CompiledKernel compile_opencl(const CompileRequest& request, const Target& target);

/// The one that the file's extension picks.
CompiledKernel compile(const CompileRequest& request, const Target& target);

/// The size of the groups of the function `name`: what its source fixes, or else the request's.
Dim3 choose_threads(std::optional<Dim3> fixed, const CompileRequest& request,
                    std::string_view name);

/// A source file's text, without its byte-order mark. Throws if it is empty or over 16 MiB.
std::string read_source(const std::filesystem::path& file);

}  // namespace isotach::user
