#pragma once

#include "backends/cuda/objects.hpp"

// What a caller lends is checked first, since a kernel's fault ends CUDA for the whole process.
namespace isotach::cuda {

/// Throws unless `stream` belongs to `context`, which is current.
void check_stream(const PrimaryContext& context, Handle stream);

/// Throws unless these bytes lie within one allocation that the device can use.
void check_memory(const PrimaryContext& context, Handle stream, Pointer first, u64 bytes);

/// Whether its work is going into a graph. Its context must be current.
bool is_captured(Handle stream);

}  // namespace isotach::cuda
