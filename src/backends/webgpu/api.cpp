#include "backends/webgpu/api.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isotach::webgpu {
namespace {

thread_local std::optional<Failure> pending_error;

}  // namespace

WGPUInstance Api::create_instance() const {
  // The layout of wgpu's structures changes between releases. A build with no version says 0.
  const std::uint32_t major = GetVersion() >> 24U;
  if (major != 0 && major != 27) {
    throw Error(ErrorKind::device, fmt::format("the wgpu-native found is version {}", major),
                "install version 27");
  }
  const WGPUInstanceExtras extras{
      .chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
      .backends = WGPUInstanceBackend_Primary,
      .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  return CreateInstance(&descriptor);
}

const Api& wgpu() {
  static const Api& loaded = *new Api;  // never destroyed: a static Device may outlive it otherwise
  return loaded;
}

std::string to_string(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return text.length == WGPU_STRLEN ? std::string(text.data) : std::string(text.data, text.length);
}

void record_error(const WGPUDevice* /*device*/, WGPUErrorType type, WGPUStringView message,
                  void* /*unused*/, void* /*also_unused*/) {
  if (!pending_error) pending_error = Failure{type, to_string(message)};
}

std::optional<Failure> take_error() { return std::exchange(pending_error, std::nullopt); }

void check(std::string_view action) {
  const std::optional<Failure> failure = take_error();
  if (!failure) return;
  // wgpu-native 27 reports a buffer that does not fit as a validation error.
  if (failure->type == WGPUErrorType_OutOfMemory ||
      failure->message.find("Not enough memory") != std::string::npos) {
    throw Error(ErrorKind::out_of_memory, fmt::format("WebGPU has no memory left to {}", action),
                "free some arrays, or use smaller ones");
  }
  throw Error(ErrorKind::device,
              fmt::format("WebGPU failed to {}: {}", action, trim(failure->message)),
              "close the device and open it again");
}

}  // namespace isotach::webgpu
