#include "backends/hip/api.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace isotach::hip {

const Api& api() {
  static const Api& loaded = *new Api;  // never destroyed: a static Device may outlive it otherwise
  return loaded;
}

std::string describe(Result result) {
  const char* text = api().error_string(result);
  return fmt::format("{} (error {})", text != nullptr ? text : "unknown error",
                     static_cast<int>(result));
}

void check(Result result, std::string_view action) {
  if (result == Result::success) return;
  throw Error(result == Result::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::device,
              fmt::format("HIP failed to {}: {}", action, describe(result)),
              fmt::format("check the GPU with {}; after a kernel's fault, HIP needs a new process",
                          api().platform == Platform::amd ? "rocminfo" : "nvidia-smi"));
}

}  // namespace isotach::hip
