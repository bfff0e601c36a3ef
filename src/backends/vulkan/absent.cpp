// Built in place of the rest of this folder when its headers are missing.

#include "backends/vulkan/backend.hpp"

namespace isotach::vulkan {

std::vector<Adapter> adapters() {
  throw Error(ErrorKind::device, "this build has no Vulkan back end",
              "install the Vulkan and shaderc headers (libvulkan-dev and libshaderc-dev on Debian) "
              "or micromamba, and build again");
}

}  // namespace isotach::vulkan
