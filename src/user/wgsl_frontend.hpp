#pragma once

#include <string>

#include "user/frontend.hpp"

namespace isotach::user {

/// `compile_wgsl` as a pure function: `text` stands for what `request.file` holds.
CompiledKernel compile_wgsl_text(std::string text, const CompileRequest& request,
                                 const Target& target);

}  // namespace isotach::user
