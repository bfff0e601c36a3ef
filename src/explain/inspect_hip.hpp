#pragma once

#include "explain/inspection.hpp"
#include "user/frontend.hpp"

// Both compile for `target.amd_chip`, or else through PTX for `target.architecture`. They need no
// GPU, and throw only if hiprtc is missing or the kernel does not compile.
namespace isotach::explain {

/// A user's .hip file, or a .cu file that is also HIP.
Inspection inspect_hip(const user::CompileRequest& request, const Target& target);

/// One of our own kernels.
Inspection inspect_hip(const Source& source, const Target& target);

}  // namespace isotach::explain
