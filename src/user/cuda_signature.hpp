#pragma once

#include <string>
#include <string_view>

#include "user/frontend.hpp"
#include "user/ptx_signature.hpp"

namespace isotach::user {

/// What a compiler's log calls the probe's text.
inline constexpr std::string_view probe_file = "isotach-entry-point";

/// Source to put after the user's: an empty kernel whose template arguments are `entry` and its
/// type. That instantiates `entry` if it is a template, and the probe's mangled name then tells
/// which function was meant and what it takes, even if it is extern "C".
std::string probe_source(std::string_view entry);

/// Whether only the compiler can tell which function this is: "k<BLOCK>", "k(const float*)".
bool needs_probe(std::string_view entry);

/// The entry point that the request names, or the only one.
const PtxEntry& choose_entry(const PtxSignature& ptx, const CompileRequest& request);

/// All but the module's code and the list of files.
CompiledKernel describe_kernel(const PtxSignature& ptx, const CompileRequest& request);

}  // namespace isotach::user
