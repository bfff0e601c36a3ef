#pragma once

#include <string>
#include <string_view>

namespace isotach {

/// NVIDIA's OpenCL ignores `#line`, and places each message at "<kernel>:N". This gives those the
/// file and line that the directives in `source` say. Other drivers' logs are left as they are.
std::string with_source_places(std::string_view log, std::string_view source);

}  // namespace isotach
