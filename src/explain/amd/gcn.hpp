#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "backends/hip/code_object.hpp"
#include "explain/cuda/code.hpp"

// AMD's machine code, read into the form that PTX and SASS have, and what is concluded from it.
namespace isotach::explain::amd {

using nvidia::Code;
using nvidia::Instruction;
using nvidia::Routine;
using nvidia::Sources;

/// A kernel of `object`, which was read from `binary`, and the functions that it calls. An
/// instruction's modifiers, such as "offset:16", follow its operands. Throws if comgr fails.
Code read_gcn(std::string_view binary, const hip::CodeObject& object,
              const hip::KernelRecord& kernel, const Sources& sources);

/// "local-memory" and "scalar-loads", where the listing leaves no doubt.
std::vector<Cause> causes_in(const Code& code, const Resources& resources, const Sources& sources);

}  // namespace isotach::explain::amd
