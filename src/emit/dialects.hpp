#pragma once

#include "emit/source.hpp"
#include "emit/usage.hpp"

namespace isotach::emit {

Source print_cuda(const ir::Kernel& kernel, const Usage& usage);
Source print_hip(const ir::Kernel& kernel, const Usage& usage);
Source print_opencl(const ir::Kernel& kernel, const Usage& usage);
Source print_sycl(const ir::Kernel& kernel, const Usage& usage, SyclStyle style);
Source print_glsl(const ir::Kernel& kernel, const Usage& usage);
Source print_wgsl(const ir::Kernel& kernel, const Usage& usage, WgslCompiler compiler);

}  // namespace isotach::emit
