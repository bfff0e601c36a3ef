// Arrays and spilled registers in a thread's local memory.

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "explain/cuda/findings.hpp"
#include "explain/cuda/values.hpp"
#include "explain/source_loops.hpp"

namespace isotach::explain::nvidia {
namespace {

/// A part of a function's frame.
struct Array {
  std::string name{};
  u64 bytes = 0;  ///< Up to the next part.
  std::vector<const Instruction*> uses{};
  const Instruction* culprit = nullptr;  ///< The innermost use that keeps it out of registers.
  bool is_library = false;
};

/// Whether the arguments stored at `i` are for one of the user's functions, and not for printf.
bool is_for_user(const Routine& routine, std::size_t i) {
  while (i < routine.instructions.size() && routine.instructions[i].operation() != "call") ++i;
  return i < routine.instructions.size() && std::ranges::none_of(
                                                routine.instructions[i].operands,
                                                [](const std::string& operand) {
                                                  return operand == "vprintf" ||
                                                         operand.starts_with("__");
                                                });
}

void note_use(Array& array, const Instruction& use, bool is_culprit) {
  array.uses.push_back(&use);
  // The loop that only fills an array is seldom the one to change.
  const auto rank = [](const Instruction& own) {
    return std::tuple(!own.places.empty(), own.operation() == "ld", own.depth);
  };
  if (is_culprit && (array.culprit == nullptr || rank(use) > rank(*array.culprit)))
    array.culprit = &use;
}

std::map<Origin, Array> parts_of_frame(const Routine& routine, const Values& values) {
  std::map<Origin, Array> parts;
  // sin and cos fill an array from a table of their own, but only for huge arguments.
  bool follows_table = false;
  for (std::size_t i = 0; i < routine.instructions.size(); ++i) {
    const Instruction& use = routine.instructions[i];
    follows_table = follows_table && use.label.empty();
    if (use.operands.size() < 2) continue;
    if (const auto origin = values.facts_of(use.operands[0]).origin) parts.try_emplace(*origin);
    if (const auto passed = values.facts_of(use.operands[1]).origin;
        passed && use.opcode.starts_with("st.param")) {
      note_use(parts[*passed], use, is_for_user(routine, i));
    }
    const std::optional<Address> address = values.address_of(use);
    if (!address || !address->facts.origin) continue;
    const Origin& origin = *address->facts.origin;

    follows_table = follows_table || address->is_in_library_table();
    if (follows_table) parts[origin].is_library = true;
    note_use(parts[origin], use, address->base != origin.variable);
  }
  return parts;
}

std::vector<Array> arrays_in(const Evidence& evidence) {
  std::vector<Array> arrays;
  for (const Routine& routine : evidence.ptx.routines) {
    if (routine.locals.empty() || routine.name.starts_with("__internal")) continue;
    const std::map<Origin, Array> parts =
        parts_of_frame(routine, Values(routine, evidence.pointer_parameters));
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      const auto& [origin, array] = *part;
      const auto local = std::ranges::find(routine.locals, origin.variable, &LocalVariable::name);
      if (local == routine.locals.end() || array.culprit == nullptr || array.is_library) continue;
      const auto next = std::next(part);
      const bool is_last = next == parts.end() || next->first.variable != origin.variable;
      const u64 end = is_last ? local->bytes : next->first.offset;
      arrays.push_back(array);
      arrays.back().bytes = end - std::min(origin.offset, end);
    }
  }
  return arrays;
}

/// An array that a function of the source declares.
struct Declaration {
  std::string name;
  u64 bytes = 0;  ///< 0 unless its type and extents are plain to see.
  std::set<Place> mentions{};
};

u64 size_of_type(std::string_view name) {
  if (is_one_of(name, "char bool uint8_t int8_t")) return 1;
  if (is_one_of(name, "short half __half uint16_t int16_t")) return 2;
  if (is_one_of(name, "float int unsigned uint uint32_t int32_t")) return 4;
  if (is_one_of(name, "double long size_t uint64_t int64_t float2 int2")) return 8;
  return is_one_of(name, "float4 int4 double2") ? 16 : 0;
}

bool is_name(std::string_view token) {
  const char c = token.front();
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

Declaration declaration_at(const std::vector<SourceToken>& tokens, std::size_t i, std::size_t file,
                           std::string_view type) {
  Declaration array{std::string(tokens[i].text), size_of_type(type)};
  for (std::size_t at = i + 1; at + 2 < tokens.size() && tokens[at].text == "["; at += 3) {
    const auto extent =
        tokens[at + 2].text == "]" ? parse_whole<u64>(tokens[at + 1].text) : std::nullopt;
    array.bytes = saturating_multiply(array.bytes, extent.value_or(0));
  }
  for (std::size_t at = i;
       at < tokens.size() && tokens[at].function_line == tokens[i].function_line; ++at) {
    if (tokens[at].text == array.name) array.mentions.insert({file, tokens[at].line});
  }
  return array;
}

void add_declarations(std::vector<Declaration>& found, const SourceFile& source, std::size_t file) {
  const std::vector<SourceToken> tokens = tokens_in(source.name, source.text);
  std::string_view type;  // empty until the statement proves a declaration
  bool is_elsewhere = false;
  std::ptrdiff_t depth = 0;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1].text;
    if (before == ";") type = "";
    is_elsewhere = !is_one_of(before, "; {") &&
                   (is_elsewhere || is_one_of(before, "__shared__ static extern"));
    depth += (before == "(" ? 1 : 0) - (before == ")" ? 1 : 0);
    if (tokens[i].function_line == 0 || depth != 0 || is_elsewhere || !is_name(tokens[i].text))
      continue;
    const bool follows_type = is_name(before) && !is_one_of(before, "return else do");
    if (follows_type) type = before;
    if (tokens[i + 1].text == "[" && (follows_type || (before == "," && !type.empty())))
      found.push_back(declaration_at(tokens, i, file, type));
  }
}

/// On how many of the lines that use the array the declaration's name stands. None unless their
/// sizes agree but for padding, and it stands where the array is indexed or on half of those lines.
std::size_t likeness(const Array& array, const Declaration& declared) {
  if (declared.bytes != 0 && (array.bytes < declared.bytes || array.bytes >= declared.bytes + 16))
    return 0;
  const auto mentions = [&](Place place) { return declared.mentions.contains(place); };
  std::set<Place> lines;
  for (const Instruction* use : array.uses) lines.insert(use->places.begin(), use->places.end());
  const auto count = static_cast<std::size_t>(std::ranges::count_if(lines, mentions));
  return 2 * count >= lines.size() || std::ranges::any_of(array.culprit->places, mentions) ? count
                                                                                           : 0;
}

/// PTX keeps no names. An array gets one only if no other fits as well.
void find_names(std::vector<Array>& arrays, const Sources& sources) {
  std::vector<Declaration> declarations;
  for (std::size_t i = 0; i < sources.files().size() && !arrays.empty(); ++i)
    add_declarations(declarations, sources.files()[i], i);
  // Each name that is taken may settle another.
  for (std::size_t round = 0; round < 3; ++round) {
    for (Array& array : arrays) {
      if (!array.name.empty()) continue;
      const auto score = [&](const Declaration& declared) { return likeness(array, declared); };
      const auto best = std::ranges::max_element(declarations, {}, score);
      if (best == declarations.end() || score(*best) == 0 ||
          std::ranges::count(declarations, score(*best), score) > 1) {
        continue;
      }
      array.name = best->name;
      if (best->bytes != 0) array.bytes = best->bytes;
      declarations.erase(best);
    }
  }
}

std::string advice_on_arrays(std::vector<Array> arrays, const Sources& sources) {
  std::ranges::stable_sort(arrays, std::greater{}, &Array::bytes);
  arrays.resize(std::min<std::size_t>(arrays.size(), 4));
  std::string advice;
  for (const Array& array : arrays) {
    const std::vector<Place>& places = array.culprit->places;
    advice += fmt::format(
        "{} ({} bytes a thread) is in local memory, not in registers, because it is {}{}. ",
        array.name.empty() ? "An array" : fmt::format("The array '{}'", array.name), array.bytes,
        array.culprit->has("param") ? "passed to a function that is not inlined"
                                    : "indexed at run time",
        places.empty() ? "" : " at " + sources.name_of(places.front()));
  }
  return advice +
         "Make every index a constant, by giving the loops fixed bounds and #pragma unroll, or "
         "move the data to shared memory.";
}

std::string advice_on_spills(const Resources& resources, const std::string& place) {
  constexpr u64 most_registers = 255;
  const u64 registers = resources.registers.value_or(most_registers);
  return fmt::format(
      "The kernel needs more than its {} registers, and each thread spills {} bytes to local "
      "memory{}. {} fewer values alive at once, with smaller tiles or less unrolling.",
      registers, resources.spill_bytes.value_or(0),
      place.empty() ? "" : ", most of all at " + place,
      registers < most_registers ? "Allow it more, with fewer threads or blocks in "
                                   "__launch_bounds__ or a higher --maxrregcount, or keep"
                                 : "Keep");
}

/// The local loads and stores of the listing nearest to the hardware.
struct Traffic {
  explicit Traffic(const Code& code) {
    for (const Routine& routine : code.routines) {
      has_loops = has_loops || !routine.cycles.empty();
      for (const Instruction& instruction : routine.instructions) {
        const auto access = access_of(instruction);
        if (!access || access->space != "local") continue;
        weight += weight_of(instruction);
        is_in_loop = is_in_loop || instruction.depth > 0;
        if (!instruction.places.empty())
          weights[instruction.places.front()] += weight_of(instruction);
      }
    }
  }

  double weight = 0;
  std::map<Place, double> weights;
  bool has_loops = false;
  bool is_in_loop = false;
};

/// ptxas may yet find registers for a small array that the PTX has in memory.
void drop_promoted(std::vector<Array>& arrays, u64 frame_bytes, const Traffic& traffic) {
  std::erase_if(arrays, [&](const Array& array) { return array.bytes > frame_bytes; });
  u64 total = 0;
  for (const Array& array : arrays) total += array.bytes;
  if (total <= frame_bytes || traffic.weights.empty()) return;
  std::erase_if(arrays, [&](const Array& array) {
    return std::ranges::none_of(array.uses, [&](const Instruction* use) {
      return !use->places.empty() && traffic.weights.contains(use->places.front());
    });
  });
}

}  // namespace

LocalMemory find_local_memory(const Evidence& evidence) {
  const Traffic traffic(evidence.nearest());
  std::vector<Array> arrays = arrays_in(evidence);
  find_names(arrays, evidence.sources);
  drop_promoted(arrays, evidence.resources.local_bytes.value_or(UINT64_MAX), traffic);

  std::vector<std::string> advice;
  if (!arrays.empty()) advice.push_back(advice_on_arrays(arrays, evidence.sources));
  // Only SASS shows spills. A few words that are put aside for the length of a loop cost nothing.
  const bool has_sass = evidence.sass != nullptr;
  const u64 spill_bytes = evidence.resources.spill_bytes.value_or(0);
  const u64 harmless_bytes = has_sass && traffic.has_loops && !traffic.is_in_loop ? 32 : 0;
  if (spill_bytes > harmless_bytes) {
    const auto worst =
        std::ranges::max_element(traffic.weights, {}, [](const auto& own) { return own.second; });
    const bool has_place = has_sass && arrays.empty() && worst != traffic.weights.end();
    advice.push_back(advice_on_spills(evidence.resources,
                                      has_place ? evidence.sources.name_of(worst->first) : ""));
  }
  if (advice.empty()) return {};

  LocalMemory found{
      .finding = Finding{
          .cause = {.name = "local-memory", .advice = fmt::to_string(fmt::join(advice, " "))},
          .weight = traffic.weight + static_cast<double>(has_sass ? 0 : spill_bytes)}};
  for (const Array& array : arrays) found.arrays.push_back({array.name, array.bytes});
  return found;
}

}  // namespace isotach::explain::nvidia
