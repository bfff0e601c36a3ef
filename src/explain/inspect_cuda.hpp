#pragma once

#include "explain/inspection.hpp"
#include "user/frontend.hpp"

// Both compile for `target.architecture`, need no GPU, and throw only if the kernel does not
// compile. A missing tool costs a note and what only that tool could tell.
namespace isotach::explain {

/// A user's .cu or .ptx file. The request need not say how many threads it has.
Inspection inspect_cuda(const user::CompileRequest& request, const Target& target);

/// One of our own kernels.
Inspection inspect_cuda(const Source& source, const Target& target);

}  // namespace isotach::explain
