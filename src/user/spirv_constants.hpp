#pragma once

#include <map>

#include "user/frontend.hpp"
#include "user/spirv_entry.hpp"

namespace isotach::user::spirv {

/// The values of a module's 32-bit and Boolean constants, as far as they can be worked out.
using Values = std::map<Id, Word>;

Values evaluate_constants(const Binary& binary);

/// Whether the name of a define is the id of a specialisation constant.
bool is_constant_id(std::string_view name);

/// Sets the specialisation constants that the request's defines name, and those that its threads
/// imply, and returns the size of a group. They are written into the module as their defaults,
/// which serves every width of number, and leaves one binary to reflect, cache and load.
Dim3 specialise(Binary& binary, const Entry& entry, const CompileRequest& request);

}  // namespace isotach::user::spirv
