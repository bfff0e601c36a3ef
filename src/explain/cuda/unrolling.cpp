// What became of the source's loops. NVVM unrolls on the way to PTX, and ptxas may unroll again.

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "explain/cuda/findings.hpp"
#include "explain/cuda/values.hpp"
#include "explain/source_loops.hpp"

namespace isotach::explain::nvidia {
namespace {

struct FileLoop {
  std::size_t file = 0;
  SourceLoop source;
  bool forbids_unrolling = false;

  bool holds(Place place) const { return place.file == file && source.holds(place.line); }

  /// Whether its condition may stand there.
  bool tests_at(Place place) const {
    return place.line == (source.loop.text.starts_with("do") ? source.last_line : source.loop.line);
  }
};

using Loops = std::vector<FileLoop>;

/// The loops that an instruction came from, the innermost first, each with its line in that loop.
std::vector<std::pair<const FileLoop*, Place>> loops_around(const Instruction& instruction,
                                                            const Loops& loops) {
  std::vector<std::pair<const FileLoop*, Place>> around;
  for (const Place place : instruction.places) {
    for (std::size_t i = loops.size(); i-- > 0;) {
      if (loops[i].holds(place)) around.emplace_back(&loops[i], place);
    }
  }
  return around;
}

/// What one listing has left of a loop.
struct Remains {
  const Routine* routine = nullptr;
  const Cycle* cycle = nullptr;  ///< The longest, since another may take the remainder.
  bool is_in_doubt = false;      ///< A cycle may be its or another's.

  bool is_nothing() const { return cycle == nullptr && !is_in_doubt; }
};

/// The loops that a cycle may be, by the line of its back edge.
std::vector<const FileLoop*> owners_of(const Routine& routine, const Cycle& cycle,
                                       const Loops& loops) {
  const auto last =
      std::ranges::find_if(cycle.body.rbegin(), cycle.body.rend(), [&](std::size_t i) {
        return i <= cycle.back_edge && !routine.instructions[i].places.empty();
      });
  if (last == cycle.body.rend()) return {};
  const Instruction& back_edge = routine.instructions[*last];
  const auto around = loops_around(back_edge, loops);
  std::vector<const FileLoop*> owners;
  for (const auto& [loop, place] : around) {
    if (place == back_edge.places.front() && loop->tests_at(place)) owners.push_back(loop);
  }
  // A cycle within one line that is no loop's heading is a macro's, or a library's.
  const bool is_on_one_line = std::ranges::all_of(cycle.body, [&](std::size_t i) {
    return routine.instructions[i].places == back_edge.places;
  });
  if (!owners.empty() || is_on_one_line) return owners;
  for (const auto& [loop, place] : around) owners.push_back(loop);
  return owners;
}

/// The loop in which sin and cos go through their table has the line of the call.
bool is_library_cycle(const Routine& routine, const Cycle& cycle, const Values& values) {
  const u64 depth = routine.instructions[cycle.head].depth;
  return std::ranges::any_of(cycle.body, [&](std::size_t i) {
    const auto address = values.address_of(routine.instructions[i]);
    return address && address->is_in_library_table() && routine.instructions[i].depth == depth;
  });
}

std::map<const FileLoop*, Remains> remains_in(const Code& code, const Loops& loops) {
  std::map<const FileLoop*, Remains> all;
  for (const Routine& routine : code.routines) {
    std::optional<Values> values;
    if (!routine.locals.empty()) values.emplace(routine, std::set<std::string>{});
    for (const Cycle& cycle : routine.cycles) {
      if (values && is_library_cycle(routine, cycle, *values)) continue;
      const std::vector<const FileLoop*> owners = owners_of(routine, cycle, loops);
      for (const FileLoop* owner : owners) {
        Remains& remains = all[owner];
        if (owners.size() > 1) {
          remains.is_in_doubt = true;
        } else if (remains.cycle == nullptr || cycle.body.size() > remains.cycle->body.size()) {
          remains.routine = &routine;
          remains.cycle = &cycle;
        }
      }
    }
  }
  return all;
}

using Instructions = std::vector<const Instruction*>;

/// Those of the cycle that are from no inner loop.
Instructions own_instructions(const Remains& remains, const FileLoop& loop, const Loops& loops) {
  Instructions own;
  for (const std::size_t i : remains.cycle->body) {
    const Instruction& instruction = remains.routine->instructions[i];
    const auto around = loops_around(instruction, loops);
    if (!around.empty() && around.front().first == &loop) own.push_back(&instruction);
  }
  return own;
}

/// The greatest common divisor of how often each line has each operation, or 0 for no work.
/// Integers count only where there is nothing else, since copies of a body share their indexing.
u64 repeats_among(const Instructions& instructions) {
  using Counts = std::map<std::pair<std::string_view, std::vector<Place>>, u64>;
  Counts work;
  Counts integer_work;
  for (const Instruction* instruction : instructions) {
    const std::string_view kind = kind_of(*instruction);
    if (is_one_of(kind, "move convert branch other") || instruction->operation() == "setp")
      continue;
    const std::pair key{std::string_view(instruction->opcode), instruction->places};
    if (kind != "integer") {
      ++work[key];
    } else if (!is_one_of(instruction->operation(), "add sub")) {
      ++integer_work[key];
    }
  }
  u64 repeats = 0;
  for (const auto& [key, count] : work.empty() ? integer_work : work)
    repeats = std::gcd(repeats, count);
  return repeats == 1 && work.empty() ? 0 : repeats;
}

/// The constant that is added in each pass to what the cycle's last comparison tests.
std::optional<std::string> step_of(const Remains& remains) {
  const std::vector<Instruction>& all = remains.routine->instructions;
  const std::vector<std::size_t>& body = remains.cycle->body;
  const auto test = std::ranges::find_if(body.rbegin(), body.rend(), [&](std::size_t i) {
    return all[i].operation() == "setp" || all[i].opcode.starts_with("s_cmp");
  });
  if (test == body.rend()) return std::nullopt;
  for (const std::size_t i : body) {
    const std::vector<std::string>& operands = all[i].operands;
    if (is_one_of(all[i].operation(), "add s_add_i32 s_add_u32 s_add_co_i32") &&
        operands.size() == 3 && operands[0] == operands[1] && !operands[2].starts_with('%') &&
        std::ranges::count(all[*test].operands, operands[0]) > 0) {
      return operands[2];
    }
  }
  return std::nullopt;
}

Unrolling unrolling_in_ptx(const Remains& remains, const FileLoop& loop, const Loops& loops) {
  const std::optional<std::string> step = step_of(remains);
  const u64 repeats = repeats_among(own_instructions(remains, loop, loops));
  if (step == "1" || step == "-1" || repeats == 1) return Unrolling::none;
  return repeats > 1 ? Unrolling::partial : Unrolling::unknown;
}

/// AMD's compiler joins the copies of a body into wider instructions, and often counts bytes
/// instead of passes. So neither the step nor the repeats can be trusted alone.
Unrolling unrolling_in_gcn(const Remains& remains, const FileLoop& loop, const Loops& loops) {
  const std::string step = step_of(remains).value_or("");
  const auto size = parse_whole<u64>(std::string_view(step).substr(step.starts_with('-') ? 1 : 0));
  if (size == 1U) return Unrolling::none;
  const u64 repeats = repeats_among(own_instructions(remains, loop, loops));
  return repeats > 1 && size == repeats ? Unrolling::partial : Unrolling::unknown;
}

/// A measure that ptxas keeps unless it unrolls: the bytes moved, or else the multiply-adds.
std::pair<u64, u64> work_of(const Instructions& instructions) {
  std::pair<u64, u64> work;
  for (const Instruction* instruction : instructions) {
    const auto access = access_of(*instruction);
    if (access && access->space != "local") work.first += access->bytes;
    if (kind_of(*instruction) == "fma") ++work.second;
    if (kind_of(*instruction) == "special") return {work.first, 0};  // which becomes many
  }
  return work;
}

class Judge {
 public:
  Judge(const Evidence& evidence, const Loops& loops)
      : loops_(loops),
        is_gcn_(evidence.ptx.listing.kind == "gcn"),
        in_ptx_(remains_in(evidence.ptx, loops)),
        in_nearest_(remains_in(evidence.nearest(), loops)) {}

  /// Of a loop that has left some instructions.
  Unrolling unrolling_of(const FileLoop& loop) {
    const Remains& ptx = in_ptx_[&loop];
    const Remains& nearest = in_nearest_[&loop];
    if (ptx.is_nothing() || nearest.is_nothing()) return Unrolling::full;
    if (ptx.cycle == nullptr) return Unrolling::unknown;
    if (loop.forbids_unrolling) return Unrolling::none;
    if (is_gcn_) return unrolling_in_gcn(ptx, loop, loops_);
    if (nearest.cycle != nullptr) {
      const auto [bytes, fmas] = work_of(own_instructions(ptx, loop, loops_));
      const auto [final_bytes, final_fmas] = work_of(own_instructions(nearest, loop, loops_));
      if (bytes > 0 ? final_bytes >= 2 * bytes : fmas > 0 && final_fmas >= 2 * fmas)
        return Unrolling::partial;
    }
    return unrolling_in_ptx(ptx, loop, loops_);
  }

 private:
  const Loops& loops_;
  bool is_gcn_;
  std::map<const FileLoop*, Remains> in_ptx_;
  std::map<const FileLoop*, Remains> in_nearest_;
};

}  // namespace

u64 repeats_in(const Routine& routine, const Cycle& cycle) {
  Instructions body;
  for (const std::size_t i : cycle.body) body.push_back(&routine.instructions[i]);
  return repeats_among(body);
}

std::vector<Loop> loops_of(const Evidence& evidence) {
  std::set<Place> used;
  for (const Routine& routine : evidence.ptx.routines) {
    for (const Instruction& instruction : routine.instructions)
      used.insert(instruction.places.begin(), instruction.places.end());
  }
  const auto has_code = [&](std::size_t file, u64 first, u64 last) {
    return used.lower_bound({file, first}) != used.upper_bound({file, last});
  };

  Loops loops;
  const std::vector<SourceFile>& files = evidence.sources.files();
  for (std::size_t file = 0; file < files.size(); ++file) {
    if (!has_code(file, 0, UINT64_MAX)) continue;
    for (SourceLoop& loop : loops_in(files[file].name, files[file].text)) {
      if (!has_code(file, loop.function_line, loop.function_last_line)) continue;
      const bool forbids =
          evidence.sources.text_of({file, loop.loop.line - 1}) == "#pragma unroll 1";
      loops.push_back({file, std::move(loop), forbids});
    }
  }

  Judge judge(evidence, loops);
  std::vector<Loop> judged;
  for (const FileLoop& loop : loops) {
    judged.push_back(loop.source.loop);
    // One that left nothing may have been unrolled and folded away, or may never have been
    // compiled.
    if (has_code(loop.file, loop.source.loop.line, loop.source.last_line))
      judged.back().unrolling = judge.unrolling_of(loop);
  }
  return judged;
}

}  // namespace isotach::explain::nvidia
