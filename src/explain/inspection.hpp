#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <isotach/dim3.hpp>

#include "base/arithmetic.hpp"
#include "explain/cause.hpp"

// What can be learnt of a kernel without running it. What no tool reveals is left empty.
namespace isotach::explain {

/// What only AMD's GPUs have.
struct AmdResources {
  u64 sgprs = 0;  ///< Of one wave.
  u64 agprs = 0;  ///< Of one thread. `Resources::registers` allows for them.
  u64 wave_size = 0;
  bool keeps_to_one_cu = false;  ///< A group cannot spread over a work-group processor.
};

struct Resources {
  std::optional<u64> registers{};     ///< Of one thread.
  std::optional<u64> shared_bytes{};  ///< Of one group, without CUDA's dynamic part.
  std::optional<u64> spill_bytes{};   ///< Of one thread: what it stores for want of registers.
  std::optional<u64> local_bytes{};   ///< Of one thread: all its memory, arrays and spills alike.
  std::optional<u64> parameters{};    ///< As the compiled kernel takes them.
  std::optional<AmdResources> amd{};
};

/// An array of one thread's that is indexed at run time, and so may live in memory.
struct LocalArray {
  std::string name;  ///< Empty if it is not known.
  u64 bytes = 0;
};

/// How often one kind of instruction stands in a listing. It says nothing of how often they run.
struct InstructionCount {
  /// fma, float, integer, matrix, special, convert, move, load, store, atomic, barrier, branch,
  /// other
  std::string kind;
  u64 count = 0;
};

struct InstructionMix {
  std::string listing;                    ///< "sass"
  std::vector<InstructionCount> kinds{};  ///< The commonest first.
};

inline u64 total_of(const InstructionMix& mix) {
  u64 total = 0;
  for (const InstructionCount& kind : mix.kinds) total += kind.count;
  return total;
}

/// The loads or stores of one width, in the listing nearest to the hardware.
struct MemoryAccess {
  std::string space;  ///< global, shared or local
  bool is_store = false;
  u64 bytes = 0;  ///< For one thread.
  u64 count = 0;
};

enum class Unrolling : std::uint8_t { unknown, none, partial, full };

/// A loop of the source, and what the compiler made of it.
struct Loop {
  std::string file;
  u64 line = 0;      ///< 0 if it is not known.
  std::string text;  ///< "for (int i = 0; i < 8; ++i)"
  Unrolling unrolling = Unrolling::unknown;
};

struct Listing {
  std::string kind;  ///< ptx, sass, spirv or gcn
  std::string text;
};

struct Inspection {
  std::string entry{};
  std::string compiler{};  ///< "NVRTC 13.0"
  std::optional<Dim3> threads{};
  Resources resources{};
  std::vector<LocalArray> local_arrays{};
  std::vector<InstructionMix> mixes{};  ///< One for each listing, as they are ordered.
  std::vector<MemoryAccess> accesses{};
  std::vector<Loop> loops{};
  std::vector<Listing> listings{};  ///< The one nearest to the hardware last.
  std::vector<Cause> causes{};      ///< "local-memory" and "scalar-loads", the likeliest first.
  // Why something is missing, each as "PROBLEM; REMEDY".
  std::vector<std::string> notes{};    ///< Because a tool is missing or failed.
  std::vector<std::string> caveats{};  ///< Because nothing reveals it.
};

}  // namespace isotach::explain
