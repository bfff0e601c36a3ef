#pragma once

#include <set>
#include <string>

#include "user/spirv.hpp"

namespace isotach::user::spirv {

struct Entry {
  std::string name;
  Id function = 0;
  bool is_alone = true;     ///< Whether the module has no other entry point, of any stage.
  std::set<Id> pointers{};  ///< All that it and the functions it calls reach memory through.
};

/// The compute entry point of that name, or the only one if `name` is empty.
Entry find_entry(const Binary& binary, std::string_view name);

}  // namespace isotach::user::spirv
