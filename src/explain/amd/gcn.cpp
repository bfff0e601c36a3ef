#include "explain/amd/gcn.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "base/text.hpp"
#include "explain/amd/disassembler.hpp"

namespace isotach::explain::amd {
namespace {

using nvidia::is_one_of;

/// An opcode is its unit, its operation and its types, with '_' between them.
using Words = std::vector<std::string_view>;

struct Kind {
  std::string_view name;
  std::string_view words;
};

/// The first that has a word of the opcode is its kind.
constexpr std::array kinds{
    Kind{"matrix", "mfma smfmac wmma swmmac"},
    Kind{"other", "waitcnt wait nop delay clause sendmsg sleep setprio inst unknown"},
    Kind{"atomic", "atomic"},
    Kind{"move",
         "accvgpr mov movk cmov cndmask cselect readlane readfirstlane writelane swap perm "
         "permute bpermute swizzle permlane16 permlanex16 permlane64 pack getpc movrels "
         "movreld movrelsd"},
    Kind{"load", "load read read2 read2st64 sample"},
    Kind{"store", "store write write2 write2st64"},
    Kind{"atomic", "ds"},
    Kind{"barrier", "barrier inv wb wbl2 wbinvl1 invl2"},
    Kind{"branch", "branch cbranch setpc swappc call endpgm"},
    Kind{"convert", "cvt trunc floor ceil rndne"},
    Kind{"special", "rcp rsq sqrt exp log sin cos"},
};

constexpr std::string_view multiply_adds =
    "fma fmac fmaak fmamk mad mac madak madmk dot2 dot2c dot2acc";

bool has_any(const Words& words, std::string_view wanted) {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_one_of(word, wanted); });
}

std::string_view kind_of(const Words& words) {
  // A wave loads its arguments and constants once for all its threads, as SASS's LDC does.
  if (words.front() == "s" && has_any(words, "load") && !has_any(words, "wait")) return "move";
  for (const Kind& kind : kinds) {
    if (has_any(words, kind.words)) return kind.name;
  }
  if (has_any(words, "f16 bf16 f32 f64 mix mixlo mixhi"))
    return has_any(words, multiply_adds) ? "fma" : "float";
  return has_any(words, "i16 u16 b16 i24 u24 i32 u32 b32 i64 u64 b64") ? "integer" : "other";
}

/// gfx9 spells a width "dwordx4" and gfx11 "b128". The LDS can take two addresses at once.
u64 width_of(const Words& words) {
  const u64 addresses = has_any(words, "read2 read2st64 write2 write2st64 2addr") ? 2 : 1;
  for (const std::string_view word : words) {
    if (word.ends_with("byte")) return 1;
    if (word.ends_with("short")) return 2;
    if (word.starts_with("dwordx")) return 4 * parse_whole<u64>(word.substr(6)).value_or(1);
    if (word.find_first_of("biu") != 0) continue;
    if (const auto bits = parse_whole<u64>(word.substr(1))) return addresses * *bits / 8;
  }
  return 4;
}

class Reader {
 public:
  Reader(const hip::CodeObject& object, const hip::KernelRecord& kernel, const Sources& sources)
      : sources_(sources) {
    const auto is_for = [&](std::string_view chips) {
      return object.target.find(chips) != std::string::npos;
    };
    // Later chips have instructions of their own for it.
    buffers_are_scratch_ = (kernel.scratch_bytes != 0 || kernel.has_dynamic_stack) &&
                           (is_for("gfx8") || is_for("gfx90") || is_for("gfx10"));
  }

  void add(const std::string& name, std::span<const Decoded> function) {
    std::map<u64, std::size_t> index_at;
    std::set<u64> targets;
    for (const Decoded& decoded : function) {
      if (decoded.target) targets.insert(*decoded.target);
    }
    Routine& routine = code_.routines.emplace_back(Routine{.name = name});
    code_.listing.text += fmt::format("{}{}:\n", code_.routines.size() > 1 ? "\n" : "", name);
    for (const Decoded& decoded : function) {
      const bool is_target = targets.contains(decoded.address);
      index_at[decoded.address] = routine.instructions.size();
      add(routine, decoded, is_target ? label_of(decoded.address) : "");
    }
    for (const Decoded& decoded : function) {
      const auto found = decoded.target ? index_at.find(*decoded.target) : index_at.end();
      if (found != index_at.end())
        routine.instructions[index_at[decoded.address]].target = found->second;
    }
    nvidia::find_cycles(routine);
  }

  const Code& code() const { return code_; }

 private:
  static std::string label_of(u64 address) { return fmt::format(".L{:x}", address); }

  void add(Routine& routine, const Decoded& decoded, const std::string& label) {
    std::vector<nvidia::Place> places;
    for (const auto& [path, line] : decoded.from) {
      if (const auto file = sources_.find(path)) places.push_back({*file, line});
    }
    std::string text = decoded.text;
    if (decoded.target) text = text.substr(0, text.rfind(' ') + 1) + label_of(*decoded.target);

    std::string& listing = code_.listing.text;
    if (!label.empty()) listing += label + ":\n";
    annotator_.note(listing, places, sources_);
    listing += fmt::format("    {}\n", text);

    // RDNA 3 issues two operations as one, with "::" between them.
    std::vector<Instruction> parts{{.places = places, .label = label}};
    for (std::string_view word : split(text, ' ')) {
      if (word.ends_with(',')) word.remove_suffix(1);
      if (word == "::") {
        parts.push_back({.places = places});
      } else if (parts.back().opcode.empty()) {
        parts.back().opcode = word;
      } else {
        parts.back().operands.emplace_back(word);
      }
    }
    for (Instruction& part : parts) routine.instructions.push_back(classified(std::move(part)));
  }

  Instruction classified(Instruction instruction) const {
    const Words words = split(instruction.opcode, '_');
    instruction.known_kind = kind_of(words);
    if (has_any(words, "cbranch")) instruction.guard = words.back();
    if (!is_one_of(instruction.known_kind, "load store") || words.front() == "image")
      return instruction;
    const std::string_view unit = words.front();
    const bool is_local = unit == "scratch" || (unit == "buffer" && buffers_are_scratch_);
    instruction.known_access = {.space = is_local       ? "local"
                                         : unit == "ds" ? "shared"
                                                        : "global",
                                .is_store = instruction.known_kind == "store",
                                .bytes = width_of(words),
                                .count = 1};
    return instruction;
  }

  const Sources& sources_;
  bool buffers_are_scratch_ = false;
  nvidia::Annotator annotator_;
  Code code_{.listing = {.kind = "gcn", .text = ""}};
};

/// A function's address is made by adding a literal to the address after an s_getpc_b64.
std::vector<u64> addresses_taken(std::span<const Decoded> function) {
  std::vector<u64> addresses;
  std::optional<u64> counter;
  for (const Decoded& decoded : function) {
    const std::string_view text = decoded.text;
    if (text.starts_with("s_getpc_b64")) counter = decoded.address + 4;
    if (!counter || !is_one_of(text.substr(0, text.find(' ')), "s_add_u32 s_add_co_u32")) continue;
    const std::string_view literal = text.substr(text.rfind(' ') + 1);
    const auto distance = literal.starts_with("0x")
                              ? parse_whole<std::int64_t>(literal.substr(2), 16)
                              : parse_whole<std::int64_t>(literal);
    // The literal is the low half of a sum that wraps.
    if (distance)
      addresses.push_back(static_cast<std::uint32_t>(*counter + static_cast<u64>(*distance)));
    counter.reset();
  }
  return addresses;
}

}  // namespace

Code read_gcn(std::string_view binary, const hip::CodeObject& object,
              const hip::KernelRecord& kernel, const Sources& sources) {
  const auto entry = std::ranges::find(object.symbols, kernel.name, &hip::CodeSymbol::name);
  ensure(entry != object.symbols.end(), "a code object lacks a kernel that it describes");

  const Disassembler disassembler(binary, object.target);
  Reader reader(object, kernel, sources);
  std::vector<const hip::CodeSymbol*> functions{&*entry};
  for (std::size_t next = 0; next < functions.size();) {
    const hip::CodeSymbol& function = *functions[next++];
    const std::vector<Decoded> decoded = disassembler.decode(function);
    reader.add(function.name, decoded);
    for (const u64 address : addresses_taken(decoded)) {
      const auto callee = std::ranges::find(object.symbols, address, &hip::CodeSymbol::address);
      const bool is_function = callee != object.symbols.end() && !callee->code.empty();
      if (is_function && std::ranges::count(functions, &*callee) == 0)
        functions.push_back(&*callee);
    }
  }
  return reader.code();
}

}  // namespace isotach::explain::amd
