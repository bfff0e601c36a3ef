#include <isotach/version.hpp>

namespace isotach {

std::string_view version() noexcept { return ISOTACH_VERSION; }

}  // namespace isotach
