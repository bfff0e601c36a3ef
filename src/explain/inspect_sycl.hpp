#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "emit/source.hpp"
#include "explain/inspection.hpp"

namespace isotach::explain {

/// What DPC++ makes of our SYCL kernels for an NVIDIA architecture such as "sm_90". One run of the
/// compiler takes them all, and needs no GPU. Throws ErrorKind::device without DPC++ or the CUDA
/// toolkit.
std::vector<Inspection> inspect_sycl_for_nvidia(
    std::span<const std::shared_ptr<const Source>> sources, std::string_view architecture);

/// That for one kernel where it can be had, and else what the kernel's text tells.
Inspection inspect_sycl(const std::shared_ptr<const Source>& source, std::string_view architecture);

}  // namespace isotach::explain
