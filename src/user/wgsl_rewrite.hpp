#pragma once

#include <map>
#include <span>
#include <string>

#include "emit/source.hpp"
#include "user/wgsl_types.hpp"

// The changes that a user's WGSL goes through on its way to wgpu. Each gives the new text, in which
// every line has kept its number, so that naga's messages hold for the user's file.
namespace isotach::user::wgsl {

using Defines = std::map<std::string, std::string>;

/// Fills in every `{{NAME}}` outside the comments.
std::string fill_placeholders(std::string text, std::string_view file, const Defines& defines);

/// Gives overrides, by name or id, and top-level consts the values that are defined for them.
std::string apply_defines(const Declarations& module, const Defines& defines);

/// Makes consts of the overrides that `entry` uses, so that its sizes are plain to us and to naga.
/// Except for Tint, also drops `enable subgroups`, which wgpu 27 rejects although it has subgroups.
std::string specialise(const Declarations& module, const Declaration& entry,
                       WgslCompiler compiler = WgslCompiler::any);

struct WorkgroupVariable {
  std::string_view name;
  const Type* type = nullptr;
};

/// Makes `entry` start by zeroing `variables`, as WGSL promises and wgpu-native does not.
std::string zero_workgroup_memory(const Declarations& module, const Declaration& entry,
                                  std::span<const WorkgroupVariable> variables, u64 threads);

}  // namespace isotach::user::wgsl
