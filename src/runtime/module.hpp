#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "emit/source.hpp"

namespace isotach {

/// A place where a module takes data.
struct Slot {
  enum class Kind : std::uint8_t {
    buffer,   ///< A pointer parameter or a storage binding. The launch's buffers fill these in
              ///< order.
    value,    ///< A parameter passed by value.
    symbol,   ///< A CUDA `__constant__` variable, found by `name`.
    local,    ///< An OpenCL `__local` pointer, which gets the dynamic shared memory.
    uniform,  ///< A uniform binding.
    push,     ///< The push constants.
  };

  Kind kind = Kind::buffer;
  std::string name{};
  std::uint32_t set = 0;
  std::uint32_t binding = 0;
  Access access = Access::read_write;
  /// What all but a buffer are filled with, laid out as the kernel expects it.
  std::vector<std::byte> contents{};
};

/// A user's kernel, compiled as far as it can be without a device. Where a Source follows our
/// conventions, this follows its author's, and so it lists its slots. All but its buffers is
/// fixed when it is loaded.
struct Module {
  std::string name;  ///< For messages.
  Dialect dialect = Dialect::cuda;
  std::string code;  ///< A cubin, PTX or an AMD code object; SPIR-V; WGSL; OpenCL C.
  std::string entry;
  Dim3 threads{};
  u64 shared_bytes = 0;  ///< What the code declares, as far as that is known.
  u64 dynamic_shared_bytes = 0;
  /// A shader's by set and binding. The others' in the order of the parameters, then any symbols.
  std::vector<Slot> slots{};
  std::vector<std::string> build_options{};  ///< For a driver that compiles `code` itself.
};

}  // namespace isotach
