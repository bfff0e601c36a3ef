#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "explain/amd/gcn.hpp"

namespace isotach::explain::amd {
namespace {

using nvidia::is_one_of;
using nvidia::weight_of;
using Instructions = std::vector<const Instruction*>;

bool is_in(const Instruction& instruction, std::string_view space) {
  return instruction.known_access && instruction.known_access->space == space;
}

/// "At k.hip:12, each", or "Each" if none has a line.
std::string each_at(const Instructions& instructions, const Sources& sources) {
  const Instruction* worst = nullptr;
  for (const Instruction* instruction : instructions) {
    if (!instruction->places.empty() && (worst == nullptr || instruction->depth > worst->depth))
      worst = instruction;
  }
  return worst == nullptr ? "Each"
                          : fmt::format("At {}, each", sources.name_of(worst->places.front()));
}

/// A spill's address is a constant, which leaves the data as its only vector register.
bool is_indexed(const Instruction& access) {
  return std::ranges::count_if(access.operands, [](const std::string& operand) {
           return operand.starts_with('v') || operand.starts_with('a');
         }) > 1;
}

std::optional<Cause> find_local_memory(const Code& code, const Resources& resources,
                                       const Sources& sources) {
  const u64 spill_bytes = resources.spill_bytes.value_or(0);
  Instructions of_arrays;
  Instructions of_spills;
  for (const Routine& routine : code.routines) {
    // A function that is called also saves registers there, which is no one's fault.
    const bool is_kernel = &routine == &code.routines.front();
    for (const Instruction& instruction : routine.instructions) {
      if (!is_in(instruction, "local")) continue;
      if (is_indexed(instruction) || (is_kernel && spill_bytes == 0)) {
        if (!instruction.known_access.value_or(MemoryAccess{}).is_store || is_indexed(instruction))
          of_arrays.push_back(&instruction);
      } else if (is_kernel) {
        of_spills.push_back(&instruction);
      }
    }
  }

  std::vector<std::string> advice;
  if (!of_arrays.empty()) {
    advice.push_back(fmt::format(
        "{} thread indexes an array that lives in scratch memory, of which it has {} bytes. Index "
        "it only by constants, unrolling the loops over it, or move it to __shared__ memory.",
        each_at(of_arrays, sources), resources.local_bytes.value_or(0)));
  }
  constexpr u64 harmless_bytes = 32;
  const bool spills_in_loop =
      std::ranges::any_of(of_spills, [](const Instruction* spill) { return spill->depth > 0; });
  if (spills_in_loop || (!of_spills.empty() && spill_bytes > harmless_bytes)) {
    advice.push_back(fmt::format(
        "{} thread spills {} bytes of its VGPRs to scratch memory, having only {}. The compiler "
        "leaves room for the largest group, of 1024 threads unless __launch_bounds__ names a "
        "smaller one; lower that bound, or keep fewer values live at once.",
        each_at(of_spills, sources), spill_bytes, resources.registers.value_or(0)));
  }
  if (advice.empty()) return std::nullopt;
  return Cause{.name = "local-memory", .advice = fmt::to_string(fmt::join(advice, " "))};
}

/// "v4" and "v5" for "v[4:5]".
std::vector<std::string> registers_in(const std::string& operand) {
  const std::size_t colon = operand.find(':');
  if (operand.find('[') != 1 || colon == std::string::npos) return {operand};
  const u64 first = parse_whole<u64>(operand.substr(2, colon - 2)).value_or(0);
  const u64 last =
      parse_whole<u64>(operand.substr(colon + 1, operand.size() - colon - 2)).value_or(0);
  std::vector<std::string> registers;
  for (u64 i = first; i <= last; ++i) registers.push_back(fmt::format("{}{}", operand.front(), i));
  return registers;
}

/// One-word loads that differ only by their constant offset.
using Neighbours = std::map<std::int64_t, const Instruction*>;

std::vector<Neighbours> neighbours_in(const Routine& routine) {
  // An address is its two operands, and the last time that either could have changed.
  std::map<std::tuple<std::string, std::string, std::size_t>, Neighbours> by_address;
  std::map<std::string, std::size_t> written_at;
  std::size_t block = 0;
  for (std::size_t i = 0; i < routine.instructions.size(); ++i) {
    const Instruction& instruction = routine.instructions[i];
    const std::vector<std::string>& operands = instruction.operands;
    if (!instruction.label.empty() || instruction.known_kind == "branch") block = i;
    // Any modifier but an offset is for caches, and marks the load as volatile or atomic.
    const bool has_offset = operands.size() == 4 && operands[3].starts_with("offset:");
    if (is_one_of(instruction.opcode, "global_load_dword global_load_b32") &&
        (operands.size() == 3 || has_offset)) {
      std::size_t since = block;
      for (const std::string& operand : {operands[1], operands[2]}) {
        for (const std::string& name : registers_in(operand))
          since = std::max(since, written_at[name]);
      }
      const auto offset = has_offset ? parse_whole<std::int64_t>(operands[3].substr(7)) : 0;
      by_address[{operands[1], operands[2], since}][offset.value_or(0)] = &instruction;
    }
    if (operands.empty() || instruction.known_kind == "store") continue;
    for (const std::string& name : registers_in(operands.front())) written_at[name] = i + 1;
  }
  std::vector<Neighbours> found;
  for (auto& [address, loads] : by_address) found.push_back(std::move(loads));
  return found;
}

/// These chips need no alignment, so the compiler joins neighbours by itself wherever it may.
std::optional<Cause> find_scalar_loads(const Code& code, const Sources& sources) {
  Instructions separate;
  double weight = 0;
  double global_weight = 0;
  for (const Routine& routine : code.routines) {
    for (const Instruction& instruction : routine.instructions) {
      if (is_in(instruction, "global")) global_weight += weight_of(instruction);
    }
    for (const Neighbours& loads : neighbours_in(routine)) {
      for (const auto& [offset, load] : loads) {
        if (!loads.contains(offset - 4) && !loads.contains(offset + 4)) continue;
        separate.push_back(load);
        weight += weight_of(*load);
      }
    }
  }
  constexpr double least_share = 0.05;
  if (separate.empty() || weight < least_share * global_weight) return std::nullopt;
  return Cause{
      .name = "scalar-loads",
      .advice = fmt::format(
          "{} thread loads adjacent 4-byte words of global memory one by one, where one "
          "wider load would do. The compiler joins them unless a store in between may "
          "change them: mark the pointers __restrict__, or load them as one float2 or float4.",
          each_at(separate, sources))};
}

}  // namespace

std::vector<Cause> causes_in(const Code& code, const Resources& resources, const Sources& sources) {
  std::vector<Cause> causes;
  if (auto local = find_local_memory(code, resources, sources)) causes.push_back(std::move(*local));
  if (auto scalar = find_scalar_loads(code, sources)) causes.push_back(std::move(*scalar));
  return causes;
}

}  // namespace isotach::explain::amd
