#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "explain/assembly.hpp"
#include "explain/rig.hpp"

// A user's arithmetic is counted, not estimated. In a copy of the kernel each basic block adds its
// operations to the thread's 64-bit counts, and the thread adds those to a Tally as it ends.
namespace isotach::explain {

class WgslExperiments;

/// The first four are flops: adds, multiplies and divides, in each lane. The others are
/// instructions whose worth in flops is not known.
enum class Work : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  special,  ///< sqrt, exp, sin and their like.
  matrix,   ///< Those of tensor cores and cooperative matrices.
};

inline constexpr std::array kinds_of_work{Work::f16, Work::bf16,    Work::f32,
                                          Work::f64, Work::special, Work::matrix};

constexpr std::uint32_t index_of(Work kind) { return static_cast<std::uint32_t>(kind); }

/// What one instruction does.
struct Cost {
  Work kind = Work::f32;
  u64 amount = 0;
};

class WorkCounts {
 public:
  u64& operator[](Work kind) { return counts_.at(index_of(kind)); }
  u64 operator[](Work kind) const { return counts_.at(index_of(kind)); }

 private:
  std::array<u64, kinds_of_work.size()> counts_{};
};

/// What one run of a user's kernel does. `wgsl` is null unless it is WGSL.
WorkCounts count_work(const Rig& rig, WgslExperiments* wgsl);

/// A tally holds, for each kind of work in turn, so many 64-bit parts of its count.
constexpr std::uint32_t tally_words(std::uint32_t parts) {
  return 2 * parts * std::uint32_t{kinds_of_work.size()};
}

/// In PTX every call adds to the tally too, so threads spread their additions over many parts.
inline constexpr std::uint32_t ptx_tally_parts = 1024;

/// The module with `entry` and all device functions counting. The tally is a new last parameter,
/// and the entry still fits a group of `threads`.
std::string instrument_ptx(std::string_view ptx, std::string_view entry, Dim3 threads);

/// Makes every entry point count. `tally` is what Assembly::add_tally returned, for one part.
void instrument_spirv(Assembly& assembly, const std::vector<std::string>& tally);

}  // namespace isotach::explain
