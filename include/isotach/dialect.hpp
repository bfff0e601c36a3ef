#pragma once

namespace isotach {

/// A language that kernels are printed in.
enum class Dialect { cuda, glsl, wgsl, opencl, hip, sycl };

}  // namespace isotach
