#pragma once

#include <filesystem>

#include "base/arithmetic.hpp"

namespace isotach {

/// The bytes in a core's two nearest caches of data. The defaults suit most processors.
struct Caches {
  u64 l1 = 32 * kib;
  u64 l2 = 512 * kib;
};

/// `caches`, with each size that a folder laid out as Linux's cpu0/cache gives in its place.
Caches read_caches(const std::filesystem::path& folder, Caches caches = {});

/// This machine's, as far as the operating system tells.
const Caches& host_caches();

}  // namespace isotach
