#pragma once

#include <string_view>

#include "runtime/module.hpp"

// What CUDA and HIP can tell of a kernel only once it is loaded. Both throw ErrorKind::unsupported.
namespace isotach {

/// Its launch bounds and its `registers` a thread allow groups of `most` threads. 0 registers means
/// that they are not known.
void check_group_threads(const Module& module, u64 most, u64 registers = 0);

void check_shared_bytes(std::string_view kernel, u64 fixed, u64 dynamic, u64 most);

}  // namespace isotach
