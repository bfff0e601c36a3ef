#pragma once

#include <cstdint>

namespace isotach::test {

/// How often the calling thread has called any form of `operator new`.
std::uint64_t heap_allocations();

/// The host memory that the process holds, its drivers' included.
std::uint64_t held_bytes();

}  // namespace isotach::test
