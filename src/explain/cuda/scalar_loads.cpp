// Adjacent words of global memory that a thread moves one by one. They are sought in the PTX,
// since ptxas cannot know a pointer's alignment, and so never joins them.

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "explain/cuda/findings.hpp"
#include "explain/cuda/values.hpp"

namespace isotach::explain::nvidia {
namespace {

struct Word {
  std::size_t index = 0;  ///< Of its instruction.
  Facts address;
};

/// The accesses of one block that differ only by a constant offset.
struct Group {
  MemoryAccess access{};
  std::map<std::int64_t, Word> words{};
};

/// Words that one access could move.
struct Run {
  const Instruction* first = nullptr;
  MemoryAccess word;
  u64 bytes = 0;
  bool needs_round_sizes = false;

  double weight() const {
    return weight_of(*first) * static_cast<double>(bytes) / static_cast<double>(word.bytes);
  }
};

std::vector<Group> groups_in(const Routine& routine, const Values& values) {
  std::map<std::tuple<std::size_t, std::string, std::string, bool, u64>, Group> groups;
  std::size_t block = 0;
  for (std::size_t i = 0; i < routine.instructions.size(); ++i) {
    const Instruction& instruction = routine.instructions[i];
    if (!instruction.label.empty() || instruction.target) ++block;
    const auto access = access_of(instruction);
    if (!access || access->space != "global" || (access->bytes != 4 && access->bytes != 8))
      continue;
    const auto address = values.address_of(instruction);
    const bool is_ordered = instruction.has("volatile") || instruction.has("relaxed") ||
                            instruction.has("acquire") || instruction.has("release");
    // A generic address that comes from a variable is one of shared or local memory.
    if (!address || is_ordered || (address->facts.origin && !instruction.has("global"))) continue;
    Group& group =
        groups[{block, instruction.guard, address->base, access->is_store, access->bytes}];
    group.access = *access;
    group.words.emplace(address->offset, Word{i, address->facts});
  }
  std::vector<Group> found;
  for (auto& [key, group] : groups) found.push_back(std::move(group));
  return found;
}

/// Words that all threads share, such as a filter's weights, are cheap to load. They count only
/// when each pass of a loop takes a whole vector of them.
bool is_taken_whole(const Routine& routine, const Group& group) {
  const std::size_t index = group.words.begin()->second.index;
  return std::ranges::any_of(routine.cycles, [&](const Cycle& cycle) {
    return routine.instructions[cycle.head].depth == routine.instructions[index].depth &&
           std::ranges::binary_search(cycle.body, index) &&
           group.words.size() * group.access.bytes == 16 * repeats_in(routine, cycle);
  });
}

std::optional<Run> run_at(std::int64_t offset, const Group& group, const Routine& routine) {
  const auto& [index, address] = group.words.at(offset);
  const Instruction& first = routine.instructions[index];
  // What is only hoped for is not worth a mention beside a loop that does the real work.
  const bool may_hope = address.by_step && (first.depth > 0 || routine.cycles.empty());
  for (u64 bytes = 16; bytes > group.access.bytes; bytes /= 2) {
    bool is_whole = true;
    for (u64 next = 0; next < bytes; next += group.access.bytes)
      is_whole = is_whole &&
                 group.words.contains(static_cast<std::int64_t>(static_cast<u64>(offset) + next));
    const bool is_aligned = address.residue.is_multiple_of(bytes);
    if (!is_whole || !(is_aligned || (may_hope && address.hoped.is_multiple_of(bytes)))) continue;
    if (address.by_thread || is_taken_whole(routine, group))
      return Run{&first, group.access, bytes, !is_aligned};
  }
  return std::nullopt;
}

std::vector<Run> runs_in(const Evidence& evidence) {
  std::vector<Run> runs;
  for (const Routine& routine : evidence.ptx.routines) {
    for (const Group& group : groups_in(routine, Values(routine, evidence.pointer_parameters))) {
      for (auto word = group.words.begin(); word != group.words.end();) {
        const std::optional<Run> run = run_at(word->first, group, routine);
        if (run) runs.push_back(*run);
        std::advance(word, run ? run->bytes / run->word.bytes : 1);
      }
    }
  }
  std::ranges::stable_sort(runs, std::greater{}, &Run::weight);
  return runs;
}

double global_weight_of(const Code& code) {
  double weight = 0;
  for (const Routine& routine : code.routines) {
    for (const Instruction& instruction : routine.instructions) {
      const auto access = access_of(instruction);
      if (access && access->space == "global") weight += weight_of(instruction);
    }
  }
  return weight;
}

std::string vector_type_for(const Run& run) {
  const std::string& opcode = run.first->opcode;
  if (opcode.ends_with("f64")) return "double2";
  if (opcode.ends_with("64")) return "double2 or longlong2";
  const u64 lanes = run.bytes / 4;
  return opcode.ends_with("f32") ? fmt::format("float{}", lanes)
                                 : fmt::format("float{0} or int{0}", lanes);
}

std::string advice_on(const std::vector<Run>& runs, const Sources& sources) {
  std::vector<std::string> places;
  for (const Run& run : runs) {
    if (run.first->places.empty()) continue;
    const std::string place = sources.name_of(run.first->places.front());
    if (places.size() < 4 && std::ranges::count(places, place) == 0) places.push_back(place);
  }
  const Run& worst = runs.front();
  const std::string_view verb = worst.word.is_store ? "store" : "load";
  std::string advice = fmt::format(
      "{0} thread {1}s {2} adjacent {3}-byte words of global memory one by one, where one {4}-byte "
      "{1} would do. Move them as one {5}, or declare their struct alignas({4}), and keep the "
      "array "
      "aligned to {4} bytes.",
      places.empty() ? "Each" : fmt::format("At {}, each", places.front()), verb,
      worst.bytes / worst.word.bytes, worst.word.bytes, worst.bytes, vector_type_for(worst));
  if (worst.needs_round_sizes)
    advice += " The offsets and row lengths in the index must keep that alignment too.";
  if (places.size() > 1)
    advice += fmt::format(" See also {}.", fmt::join(places.begin() + 1, places.end(), ", "));
  return advice;
}

}  // namespace

std::optional<Finding> find_scalar_loads(const Evidence& evidence) {
  const std::vector<Run> runs = runs_in(evidence);
  if (runs.empty()) return std::nullopt;
  Finding finding{.cause = {.name = "scalar-loads", .advice = advice_on(runs, evidence.sources)}};
  for (const Run& run : runs) finding.weight += run.weight();
  constexpr double least_share = 0.05;
  if (finding.weight < least_share * global_weight_of(evidence.ptx)) return std::nullopt;
  return finding;
}

}  // namespace isotach::explain::nvidia
