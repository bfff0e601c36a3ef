#include "conformance/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <new>

// Null unless a sanitizer's runtime is linked.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace isotach::test {
namespace {

thread_local std::uint64_t allocations = 0;

void* allocate_or_null(std::size_t bytes, std::align_val_t alignment = {}) noexcept {
  ++allocations;
  const std::size_t boundary =
      std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  void* memory = nullptr;
  return ::posix_memalign(&memory, boundary, std::max<std::size_t>(bytes, 1)) == 0 ? memory
                                                                                   : nullptr;
}

void* allocate(std::size_t bytes, std::align_val_t alignment = {}) {
  if (void* memory = allocate_or_null(bytes, alignment)) return memory;
  throw std::bad_alloc();
}

}  // namespace

std::uint64_t heap_allocations() { return allocations; }

std::uint64_t held_bytes() {
  // AddressSanitizer keeps freed memory in quarantine, where it stays resident.
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace isotach::test

// Every form is replaced. A sanitizer has its own of each, and objects to a mixture.

using isotach::test::allocate;
using isotach::test::allocate_or_null;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// clang-format off
void* operator new(size_t n) { return allocate(n); }
void* operator new[](size_t n) { return allocate(n); }
void* operator new(size_t n, align_val_t a) { return allocate(n, a); }
void* operator new[](size_t n, align_val_t a) { return allocate(n, a); }
void* operator new(size_t n, const nothrow_t&) noexcept { return allocate_or_null(n); }
void* operator new[](size_t n, const nothrow_t&) noexcept { return allocate_or_null(n); }
void* operator new(size_t n, align_val_t a, const nothrow_t&) noexcept { return allocate_or_null(n, a); }
void* operator new[](size_t n, align_val_t a, const nothrow_t&) noexcept { return allocate_or_null(n, a); }

void operator delete(void* p) noexcept { std::free(p); }
void operator delete[](void* p) noexcept { std::free(p); }
void operator delete(void* p, size_t) noexcept { std::free(p); }
void operator delete[](void* p, size_t) noexcept { std::free(p); }
void operator delete(void* p, align_val_t) noexcept { std::free(p); }
void operator delete[](void* p, align_val_t) noexcept { std::free(p); }
void operator delete(void* p, size_t, align_val_t) noexcept { std::free(p); }
void operator delete[](void* p, size_t, align_val_t) noexcept { std::free(p); }
void operator delete(void* p, const nothrow_t&) noexcept { std::free(p); }
void operator delete[](void* p, const nothrow_t&) noexcept { std::free(p); }
void operator delete(void* p, align_val_t, const nothrow_t&) noexcept { std::free(p); }
void operator delete[](void* p, align_val_t, const nothrow_t&) noexcept { std::free(p); }
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
