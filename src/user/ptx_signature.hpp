#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/dim3.hpp>

#include "base/arithmetic.hpp"

namespace isotach::user {

/// A parameter, or a variable in constant or shared memory.
struct PtxVariable {
  std::string name{};
  std::string type{};  ///< Of one element, without its dot: "u32".
  u64 bytes = 0;
  u64 alignment = 1;
  bool is_array = false;  ///< As every struct and vector is, of bytes.
  /// For a parameter: it is marked .ptr, or the code uses it as an address.
  bool is_pointer = false;
  bool is_used = false;
};

struct PtxInstruction {
  std::string opcode;
  std::size_t line = 0;
};

struct PtxEntry {
  std::string name{};
  std::vector<PtxVariable> parameters{};
  std::optional<Dim3> required_threads{};
  u64 shared_bytes = 0;
  std::optional<PtxInstruction> texture_use{};  ///< The first use of a texture or surface.
};

struct PtxSignature {
  std::vector<PtxEntry> entries{};
  std::vector<PtxVariable> constants{};
};

/// What a PTX module declares, in time and memory linear in its length. It is no validator:
/// where it cannot follow the text it throws ErrorKind::compile, naming `origin` and the line.
PtxSignature parse_ptx(std::string_view text, std::string_view origin);

}  // namespace isotach::user
