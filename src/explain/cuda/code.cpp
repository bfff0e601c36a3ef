#include "explain/cuda/code.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::explain::nvidia {
namespace {

/// PTX's operations are in lower case, and SASS's in upper case.
struct Kind {
  std::string_view name;
  std::string_view operations;
};

constexpr std::array kinds{
    Kind{"fma", "fma FFMA FFMA2 FFMA32I DFMA HFMA2 HFMA2_32I UFFMA"},
    Kind{
        "float",
        "copysign testp FADD FADD2 FADD32I FMUL FMUL2 FMUL32I FMNMX FMNMX3 FSET FSETP FCHK FSWZADD "
        "DADD DMUL DSETP HADD2 HADD2_32I HMUL2 HMUL2_32I HSET2 HSETP2 HMNMX2 UFADD UFMUL UFSETP"},
    Kind{
        "integer",
        "add addc sub subc mul mul24 mad madc mad24 div rem abs neg min max setp set sad and or "
        "xor not cnot lop3 shl shr shf popc clz bfe bfi bfind brev bmsk szext dp2a dp4a IADD "
        "IADD3 IADD32I VIADD VIADDMNMX IMAD IMUL IABS IMNMX VIMNMX VIMNMX3 ISETP ISCADD IDP LEA "
        "LOP LOP3 PLOP3 SHF SHL SHR SGXT BMSK BREV FLO POPC VABSDIFF VABSDIFF4 UIADD3 UIMAD UIABS "
        "UIMNMX UVIMNMX UISETP ULEA ULOP ULOP3 UPLOP3 USHF USHL USHR USGXT UBMSK UBREV UFLO UPOPC"},
    Kind{"matrix",
         "mma wmma wgmma tcgen05 HMMA IMMA DMMA BMMA QMMA OMMA HGMMA IGMMA QGMMA BGMMA UTCHMMA "
         "UTCIMMA UTCQMMA UTCOMMA"},
    Kind{"special", "rcp sqrt rsqrt sin cos lg2 ex2 tanh MUFU"},
    Kind{"convert", "cvt F2F F2FP F2I F2IP I2F I2FP I2I I2IP FRND UF2F UF2FP UF2I UI2F UI2FP"},
    Kind{
        "move",
        "mov cvta selp slct prmt shfl movmatrix MOV MOV32I MOVM UMOV SEL USEL FSEL PRMT UPRMT SHFL "
        "S2R S2UR CS2R CS2UR R2UR R2P P2R UP2UR UR2UP LDC ULDC LDCU"},
    Kind{"load",
         "ld ldu ldmatrix cp tex tld4 suld LD LDG LDS LDL LDSM LDGSTS UTMALDG UBLKCP TEX TLD TLD4 "
         "SULD"},
    Kind{"store", "st stmatrix sust ST STG STS STL STSM UTMASTG SUST"},
    Kind{"atomic", "atom red ATOM ATOMG ATOMS RED REDG"},
    Kind{"barrier",
         "bar barrier membar fence mbarrier BAR MEMBAR FENCE WARPSYNC DEPBAR LDGDEPBAR SYNCS "
         "WARPGROUP UCGABAR_ARV UCGABAR_WAIT"},
    Kind{"branch", "bra brx call ret exit BRA BRX BRXU JMP JMX CALL RET EXIT BSSY BSYNC BREAK"},
};

/// 4 for a part of an opcode such as "f32" or "U32", and 0 for one that names no type.
u64 bytes_of_type(std::string_view part) {
  if (part.find_first_of("bsufSU") != 0) return 0;
  return parse_whole<u64>(part.substr(1)).value_or(0) / 8;
}

u64 width_of(const Instruction& instruction) {
  if (instruction.known_access) return instruction.known_access->bytes;
  if (instruction.operation() == "cp")
    return parse_whole<u64>(instruction.operands.at(2)).value_or(0);
  const bool is_matrix = is_one_of(instruction.operation(), "ldmatrix stmatrix LDSM STSM");
  u64 lanes = 1;
  u64 bytes = 4;
  for (const std::string_view part : split(instruction.opcode, '.')) {
    if (is_one_of(part, "v2 v4 v8 x2 x4 2 4")) lanes = static_cast<u64>(part.back() - '0');
    if (is_one_of(part, "64 128 256")) bytes = parse_whole<u64>(part).value_or(0) / 8;
    if (!is_matrix && bytes_of_type(part) != 0) bytes = bytes_of_type(part);
  }
  return lanes * bytes;
}

std::vector<std::size_t> successors(const Routine& routine, std::size_t i) {
  const Instruction& instruction = routine.instructions[i];
  // In SASS a branch's condition may be an operand too.
  const bool leaves =
      instruction.guard.empty() &&
      (is_one_of(instruction.operation(), "ret exit trap RET EXIT s_endpgm s_setpc_b64") ||
       (instruction.target && instruction.operands.size() == 1));
  std::vector<std::size_t> next;
  if (!leaves) next.push_back(i + 1);
  if (instruction.target) next.push_back(*instruction.target);
  std::erase(next, routine.instructions.size());
  return next;
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view words_between_spaces) {
  for (std::string_view rest = words_between_spaces; !rest.empty();) {
    const std::string_view first = rest.substr(0, rest.find(' '));
    if (first == word) return true;
    rest.remove_prefix(std::min(first.size() + 1, rest.size()));
  }
  return false;
}

Sources::Sources(const std::vector<SourceFile>& files) : files_(files) {
  for (const SourceFile& file : files) lines_.push_back(split(file.text, '\n'));
}

std::optional<std::size_t> Sources::find(std::string_view path) const {
  const std::vector<std::string_view> wanted = split(path, '/');
  std::optional<std::size_t> best;
  std::ptrdiff_t most_in_common = 0;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    const std::vector<std::string_view> own = split(files_[i].name, '/');
    const std::ptrdiff_t in_common =
        std::ranges::mismatch(own.rbegin(), own.rend(), wanted.rbegin(), wanted.rend()).in1 -
        own.rbegin();
    if (in_common > most_in_common) best = i;
    most_in_common = std::max(most_in_common, in_common);
  }
  return best;
}

std::string Sources::name_of(Place place) const {
  return fmt::format("{}:{}", split(files_[place.file].name, '/').back(), place.line);
}

std::string_view Sources::text_of(Place place) const {
  const std::vector<std::string_view>& lines = lines_[place.file];
  return place.line - 1 < lines.size() ? trim(lines[place.line - 1]) : "";
}

std::string Sources::comment_on(Place place) const {
  std::string text(text_of(place).substr(0, 120));
  std::ranges::replace_if(text, [](unsigned char c) { return c > '~'; }, '?');
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return fmt::format("// {}: {}", name_of(place), text);
}

void Annotator::note(std::string& text, const std::vector<Place>& places, const Sources& sources) {
  if (places.empty() || places.front() == last_) return;
  last_ = places.front();
  text += fmt::format("    {}\n", sources.comment_on(last_));
}

std::string_view Instruction::operation() const {
  return std::string_view(opcode).substr(0, opcode.find('.'));
}

bool Instruction::has(std::string_view part) const {
  const std::vector<std::string_view> parts = split(opcode, '.');
  return std::any_of(parts.begin() + 1, parts.end(),
                     [&](std::string_view own) { return own.substr(0, own.find(':')) == part; });
}

// Not every jump backwards closes a loop: only one to an instruction on the search's own path.
void find_cycles(Routine& routine) {
  const std::size_t count = routine.instructions.size();
  if (count == 0) return;
  std::vector<std::vector<std::size_t>> predecessors(count);
  std::map<std::size_t, std::set<std::size_t>> back_edges;
  std::vector<bool> is_on_path(count);
  std::vector<std::pair<std::size_t, std::vector<std::size_t>>> path{{0, successors(routine, 0)}};
  is_on_path[0] = true;
  while (!path.empty()) {
    const std::size_t from = path.back().first;
    if (path.back().second.empty()) {
      is_on_path[from] = false;
      path.pop_back();
      continue;
    }
    const std::size_t to = path.back().second.back();
    path.back().second.pop_back();
    if (is_on_path[to]) {
      back_edges[to].insert(from);
    } else if (predecessors[to].empty()) {
      is_on_path[to] = true;
      path.emplace_back(to, successors(routine, to));
    }
    predecessors[to].push_back(from);
  }

  for (const auto& [head, ends] : back_edges) {
    std::set<std::size_t> body{head};
    for (std::vector<std::size_t> work(ends.begin(), ends.end()); !work.empty();) {
      const std::size_t i = work.back();
      work.pop_back();
      if (body.insert(i).second)
        work.insert(work.end(), predecessors[i].begin(), predecessors[i].end());
    }
    for (const std::size_t i : body) ++routine.instructions[i].depth;
    routine.cycles.push_back({head, *ends.rbegin(), {body.begin(), body.end()}});
  }
}

std::string_view kind_of(const Instruction& instruction) {
  if (!instruction.known_kind.empty()) return instruction.known_kind;
  static const auto by_operation = [] {
    std::map<std::string_view, std::string_view> names;
    for (const Kind& kind : kinds) {
      for (const std::string_view operation : split(kind.operations, ' '))
        names[operation] = kind.name;
    }
    return names;
  }();
  const std::string_view operation = instruction.operation();
  const auto found = by_operation.find(operation);
  if (found == by_operation.end()) return "other";

  const bool is_real =
      is_one_of(split(instruction.opcode, '.').back(), "f16 f16x2 bf16 bf16x2 f32 f32x2 f64");
  if (found->second == "integer" && is_real)
    return operation == "mad" ? "fma" : operation == "div" ? "special" : "float";
  if (operation == "cp" && instruction.operands.size() < 3) return "barrier";
  // ptxas also moves with the multipliers, when they are idle.
  const bool is_move =
      instruction.has("MOV") ||
      (operation == "HFMA2" && instruction.operands.size() > 1 && instruction.operands[1] == "-RZ");
  return is_move || instruction.has("param") || instruction.has("const") ? "move" : found->second;
}

std::optional<MemoryAccess> access_of(const Instruction& instruction) {
  if (instruction.known_access) return instruction.known_access;
  const std::string_view operation = instruction.operation();
  if (!is_one_of(operation,
                 "ld ldu ldmatrix cp st stmatrix LD LDG LDS LDL LDSM LDGSTS ST STG STS STL STSM"))
    return std::nullopt;
  const std::string_view kind = kind_of(instruction);
  if ((kind != "load" && kind != "store") || instruction.has("bulk")) return std::nullopt;
  const bool is_local = instruction.has("local") || is_one_of(operation, "LDL STL");
  const bool is_shared = (instruction.has("shared") && operation != "cp") ||
                         is_one_of(operation, "ldmatrix stmatrix LDS STS LDSM STSM");
  return MemoryAccess{.space = is_local    ? "local"
                               : is_shared ? "shared"
                                           : "global",
                      .is_store = kind == "store",
                      .bytes = width_of(instruction),
                      .count = 1};
}

double weight_of(const Instruction& instruction) {
  constexpr double guessed_passes = 16;
  return static_cast<double>(width_of(instruction)) *
         std::pow(guessed_passes, static_cast<double>(instruction.depth));
}

InstructionMix mix_of(const Code& code) {
  std::map<std::string_view, u64> counts;
  for (const Routine& routine : code.routines) {
    for (const Instruction& instruction : routine.instructions) {
      if (instruction.opcode != "NOP") ++counts[kind_of(instruction)];
    }
  }
  InstructionMix mix{.listing = code.listing.kind};
  for (const auto& [kind, count] : counts) mix.kinds.push_back({std::string(kind), count});
  std::ranges::stable_sort(mix.kinds, std::greater{}, &InstructionCount::count);
  return mix;
}

std::vector<MemoryAccess> accesses_of(const Code& code) {
  std::map<std::tuple<std::string, bool, u64>, u64> counts;
  for (const Routine& routine : code.routines) {
    for (const Instruction& instruction : routine.instructions) {
      // ptxas pads with loads that never run.
      const auto access = instruction.guard == "!PT" ? std::nullopt : access_of(instruction);
      if (access) ++counts[{access->space, access->is_store, access->bytes}];
    }
  }
  std::vector<MemoryAccess> accesses;
  for (const auto& [key, count] : counts)
    accesses.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), count});
  return accesses;
}

}  // namespace isotach::explain::nvidia
