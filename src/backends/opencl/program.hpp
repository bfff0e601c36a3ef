#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/gpu.hpp"
#include "runtime/driver.hpp"

namespace isotach::opencl {

struct Build {
  Owned<cl_program> program;
  std::string log;  ///< Warnings, and what options such as -cl-nv-verbose ask for.
};

/// Compiles `source`, whose `name` is for messages. Each option is one word, such as "-DN=4".
/// Throws ErrorKind::compile with the compiler's whole log.
Build build_program(const Gpu& gpu, std::string_view name, std::string_view source,
                    std::span<const std::string> options);

/// The same, unless it has just been built, as a user's file has been to learn its signature.
/// `source` may also be PTX, for NVIDIA's driver.
std::shared_ptr<const Build> build_once(const Gpu& gpu, std::string_view name,
                                        std::string_view source,
                                        std::span<const std::string> options);

/// What one of our own kernels is built with.
std::vector<std::string> options_for(const Gpu& gpu, const Source& source);

/// Whether it is as NVIDIA's compiler writes PTX.
bool is_ptx(std::string_view code);

/// In the driver's own format, which on NVIDIA is PTX.
std::string binary_of(cl_program program);

Owned<cl_kernel> create_kernel(cl_program program, const std::string& entry);

/// A loaded kernel.
struct Kernel final : Program {
  struct BufferParameter {
    cl_uint index = 0;
    /// For one of ours, which takes each buffer's start, in elements, after all other parameters.
    /// A user's has 0, and is given sub-buffers.
    u64 element_bytes = 0;
  };

  Owned<cl_kernel> handle;
  Dim3 threads;
  std::vector<BufferParameter> buffers;
  std::vector<cl_uint> scalars;  ///< A user's kernel has none: its values are set as it loads.
};

std::unique_ptr<Kernel> load_kernel(const Gpu& gpu, const Source& source,
                                    const CompileCache& cache);

/// `module.code` is OpenCL C, and its slots are the parameters, in order. A `local` one gets as
/// many bytes as its `contents` has, or with none an equal share of `module.dynamic_shared_bytes`.
std::unique_ptr<Kernel> load_kernel(const Gpu& gpu, const Module& module,
                                    const CompileCache& cache);

}  // namespace isotach::opencl
