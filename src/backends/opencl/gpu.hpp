#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <isotach/device_info.hpp>

#include "backends/opencl/api.hpp"
#include "base/pinned.hpp"
#include "runtime/target.hpp"

namespace isotach::opencl {

/// A device that has been found, and not yet opened.
struct Description {
  cl_device_id device = nullptr;
  DeviceInfo info;  ///< All but the id.
  Target target;
};

/// The devices of every driver, hardware first, so that the Nth is opencl:N. There is at least one.
const std::vector<Description>& find_devices();

/// An open device.
class Gpu : Pinned {
 public:
  explicit Gpu(Description description);

  const Description& description() const { return description_; }
  cl_device_id device() const { return description_.device; }
  cl_context context() const { return context_.get(); }

 private:
  Description description_;
  Owned<cl_context> context_;
};

}  // namespace isotach::opencl
