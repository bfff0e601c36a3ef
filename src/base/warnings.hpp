#pragma once

#include <string_view>

#include <isotach/warnings.hpp>

namespace isotach {

void warn(std::string_view message);

}  // namespace isotach
