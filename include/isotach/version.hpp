#pragma once

#include <string_view>

namespace isotach {

/// The version of the library in use, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace isotach
