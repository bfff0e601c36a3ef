#pragma once

#include <string>

#include "explain/inspection.hpp"
#include "user/frontend.hpp"

// The target's own driver compiles. Any tells a little, and NVIDIA's gives PTX, which tells the
// rest. All throw only if the kernel does not compile.
namespace isotach::explain {

/// A user's .cl file. The request need not say how many threads it has.
Inspection inspect_opencl(const user::CompileRequest& request, const Target& target);

/// One of our own kernels.
Inspection inspect_opencl(const Source& source, const Target& target);

/// What the driver makes of a user's kernel. Throws ErrorKind::unsupported unless that is PTX.
std::string opencl_ptx(const Module& module, const Target& target);

}  // namespace isotach::explain
