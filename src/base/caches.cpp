#include "base/caches.hpp"

#include <unistd.h>

#include <fstream>
#include <string>

namespace isotach {
namespace {

/// glibc asks an x86 processor itself, which works in sandboxes that hide /sys.
Caches ask_c_library() {
  Caches caches;
#ifdef _SC_LEVEL1_DCACHE_SIZE
  const auto ask = [](int name, u64& bytes) {
    if (const long answer = ::sysconf(name); answer > 0) bytes = static_cast<u64>(answer);
  };
  ask(_SC_LEVEL1_DCACHE_SIZE, caches.l1);
  ask(_SC_LEVEL2_CACHE_SIZE, caches.l2);
#endif
  return caches;
}

}  // namespace

Caches read_caches(const std::filesystem::path& folder, Caches caches) {
  for (int index = 0;; ++index) {
    const std::filesystem::path cache = folder / ("index" + std::to_string(index));
    int level = 0;
    if (!(std::ifstream(cache / "level") >> level)) return caches;
    std::string type;
    std::uint32_t size = 0;
    char unit = 0;
    std::ifstream(cache / "type") >> type;
    std::ifstream(cache / "size") >> size >> unit;
    if (type == "Instruction" || size == 0 || unit != 'K') continue;
    if (level == 1) caches.l1 = size * kib;
    if (level == 2) caches.l2 = size * kib;
  }
}

const Caches& host_caches() {
  static const Caches caches = read_caches("/sys/devices/system/cpu/cpu0/cache", ask_c_library());
  return caches;
}

}  // namespace isotach
