// The readers of PTX and SASS.

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "explain/cuda/code.hpp"
#include "user/ptx_tokens.hpp"

namespace isotach::explain::nvidia {
namespace {

/// What is listed whole or not at all: a function of PTX, or a section of a cubin.
struct Part {
  std::string text{};
  std::vector<Routine> routines{};
};

using Parts = std::map<std::string, Part, std::less<>>;
using Labels = std::multimap<std::string, std::size_t, std::less<>>;

/// nvdisasm writes a name as `(name).
std::string_view name_in(std::string_view operand) {
  const std::size_t at = operand.find("`(");
  if (at != std::string_view::npos) operand = operand.substr(at + 2, operand.rfind(')') - at - 2);
  return operand;
}

void link_branches(Routine& routine, const Labels& labels) {
  for (std::size_t i = 0; i < routine.instructions.size(); ++i) {
    Instruction& branch = routine.instructions[i];
    if (!is_one_of(branch.operation(), "bra BRA") || branch.operands.empty()) continue;
    // Inline assembly repeats its labels, each time in a scope of its own.
    const auto [first, end] = labels.equal_range(name_in(branch.operands.back()));
    const auto nearest = std::ranges::min_element(first, end, {}, [&](const auto& label) {
      return std::max(label.second, i) - std::min(label.second, i);
    });
    if (nearest != end) branch.target = nearest->second;
  }
  find_cycles(routine);
}

Code reachable(Parts parts, const std::string& entry, std::string kind) {
  Code code{.listing = {.kind = std::move(kind), .text = ""}};
  const auto add = [&](std::string_view name) {
    const auto found = parts.find(name);
    if (found == parts.end()) return;
    code.listing.text += (code.routines.empty() ? "" : "\n") + found->second.text;
    std::ranges::move(found->second.routines, std::back_inserter(code.routines));
    parts.erase(found);
  };
  add(entry);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows as the loop runs
  for (std::size_t i = 0; i < code.routines.size(); ++i) {
    std::vector<std::string> names;
    for (const Instruction& instruction : code.routines[i].instructions) {
      if (!is_one_of(instruction.operation(), "call mov CALL")) continue;
      for (const std::string& operand : instruction.operands) names.emplace_back(name_in(operand));
    }
    for (const std::string& name : names) add(name);
  }
  return code;
}

/// What stands between the first two quotes, with its escapes undone.
std::string quoted_in(std::string_view text) {
  std::string name;
  for (std::size_t at = text.find('"') + 1; at < text.size() && text[at] != '"'; ++at) {
    const auto octal =
        text[at] == '\\' ? parse_whole<unsigned char>(text.substr(at + 1, 3), 8) : std::nullopt;
    name += octal ? static_cast<char>(*octal) : text[at];
    if (octal) at += 3;
  }
  return name;
}

class PtxReader {
 public:
  PtxReader(std::string_view module, std::string_view origin, const Sources* sources)
      : lines_(split(module, '\n')), tokens_(module, origin), sources_(sources) {
    // The table of files comes after the code.
    for (user::PtxTokens table(module, origin); sources != nullptr && !table.peek().empty();) {
      if (table.take() != ".file") continue;
      const u64 number = table.take_number();
      if (const auto file = sources->find(quoted_in(table.take()))) files_[number] = *file;
    }
  }

  Parts functions() {
    Parts parts;
    while (!tokens_.peek().empty()) {
      const std::size_t first_line = tokens_.line();
      if (!is_one_of(tokens_.take(), ".entry .func")) continue;
      if (tokens_.take_if("(")) {
        while (!tokens_.take_if(")")) tokens_.take();  // what it returns
      }
      Routine routine{.name = std::string(tokens_.take())};
      while (tokens_.peek() != "{" && tokens_.peek() != ";") {
        if (tokens_.take() == ".pragma") operands();
      }
      if (tokens_.take() == ";") continue;
      const std::size_t last_line = read_body(routine);
      Part& part = parts[routine.name];
      part.text = listed(first_line, last_line);
      part.routines = {std::move(routine)};
    }
    return parts;
  }

 private:
  using Position = std::array<u64, 3>;  // file, line and column

  /// Returns the line on which it ends.
  std::size_t read_body(Routine& routine) {
    Labels labels;
    Instruction next;
    places_.clear();
    std::size_t line = 0;
    for (std::size_t depth = 1; depth > 0;) {
      line = tokens_.line();
      const std::string_view word = tokens_.take();
      if (word == "{" || word == "}") {
        depth = word == "{" ? depth + 1 : depth - 1;
      } else if (word == ".loc") {
        read_location(line);
      } else if (word == ".local") {
        routine.locals.push_back(read_local());
      } else if (word.starts_with('.')) {
        operands();
      } else if (word == "@") {
        next.guard = tokens_.take_if("!") ? "!" : "";
        next.guard += tokens_.take();
      } else if (tokens_.take_if(":")) {
        next.label = word;
        labels.emplace(word, routine.instructions.size());
      } else if (word != ";") {
        next.opcode = word;
        next.operands = operands();
        next.places = sources_ != nullptr ? places_ : std::vector<Place>{{.line = line}};
        routine.instructions.push_back(std::exchange(next, {}));
      }
    }
    link_branches(routine, labels);
    return line;
  }

  std::vector<std::string> operands() {
    std::vector<std::string> found;
    for (std::ptrdiff_t depth = 0; !tokens_.take_if(";");) {
      const std::string_view token = tokens_.take();
      depth += (is_one_of(token, "( [ {") ? 1 : 0) - (is_one_of(token, ") ] }") ? 1 : 0);
      const bool separates = token == "," && depth == 0;
      if (found.empty() || separates) found.emplace_back();
      if (!separates) found.back() += token;
    }
    return found;
  }

  LocalVariable read_local() {
    u64 bytes = 1;
    while (tokens_.peek().starts_with('.')) {
      const std::string_view word = tokens_.take();
      const u64 number =
          parse_whole<u64>(word.substr(std::min<std::size_t>(2, word.size()))).value_or(8);
      if (word == ".align") tokens_.take();
      bytes = saturating_multiply(bytes, word.starts_with(".v") ? number : number / 8);
    }
    LocalVariable variable{std::string(tokens_.take()), bytes};
    while (tokens_.take_if("[")) {
      variable.bytes = saturating_multiply(variable.bytes, tokens_.take_number());
      tokens_.expect("]");
    }
    operands();
    return variable;
  }

  Position read_position() {
    return {tokens_.take_number(), tokens_.take_number(), tokens_.take_number()};
  }

  /// .loc FILE LINE COLUMN [, function_name LABEL, inlined_at FILE LINE COLUMN]
  void read_location(std::size_t line) {
    const Position position = read_position();
    places_.clear();
    if (tokens_.take_if(",")) {
      while (tokens_.take() != "inlined_at") continue;
      places_ = callers_[read_position()];
    }
    if (const auto file = files_.find(position[0]); file != files_.end() && position[1] != 0)
      places_.insert(places_.begin(), {file->second, position[1]});
    callers_[position] = places_;
    locations_[line] = places_;
  }

  std::string listed(std::size_t first_line, std::size_t last_line) const {
    std::string text;
    Annotator annotator;
    const std::vector<Place>* pending = nullptr;
    for (std::size_t line = first_line; line <= last_line; ++line) {
      const std::string_view own = lines_[line - 1];
      if (const auto location = locations_.find(line);
          location != locations_.end() && sources_ != nullptr) {
        pending = &location->second;
      } else if (!trim(own).empty()) {
        if (pending != nullptr) annotator.note(text, *pending, *sources_);
        text += fmt::format("{}{}\n", own.find_first_of(" \t") == 0 ? "    " : "", trim(own));
      }
    }
    std::ranges::replace(text, '\t', ' ');
    return text;
  }

  std::vector<std::string_view> lines_;
  user::PtxTokens tokens_;
  const Sources* sources_;
  std::map<u64, std::size_t> files_;
  std::vector<Place> places_;
  std::map<Position, std::vector<Place>> callers_;
  std::map<std::size_t, std::vector<Place>> locations_;  // by their line in the PTX
};

/// "@!P0 LDG.E R4, desc[UR6][R2.64+0xc]"
Instruction sass_instruction(std::string_view text) {
  const auto take_word = [&] {
    const std::string_view word = text.substr(0, text.find(' '));
    text = trim(text.substr(word.size()));
    return word;
  };
  Instruction instruction;
  if (text.starts_with('@')) instruction.guard = take_word().substr(1);
  instruction.opcode = take_word();
  if (text.empty()) return instruction;
  for (const std::string_view operand : split(text, ','))
    instruction.operands.emplace_back(trim(operand));
  return instruction;
}

/// The lines of one section, in which each of the entry's callees begins with a `.type`.
Part read_section(std::span<const std::string_view> lines, const Sources& sources) {
  Part part;
  Annotator annotator;
  std::vector<Labels> labels;
  std::vector<Place> places;
  bool follows_place = false;
  std::string label;
  std::string heading;  // the labels that are yet to be listed
  for (const std::string_view line : lines) {
    if (line.starts_with(".type") && line.ends_with("@function")) {
      part.routines.push_back({.name = std::string(trim(line.substr(5, line.find(',') - 5)))});
      labels.emplace_back();
      places.clear();
    }
    if (part.routines.empty()) continue;
    std::vector<Instruction>& instructions = part.routines.back().instructions;
    if (line.starts_with("//## File")) {
      if (!std::exchange(follows_place, true)) places.clear();
      const std::string_view rest =
          line.substr(std::min(line.find("\", line "), line.size() - 8) + 8);
      const auto number = parse_whole<u64>(rest.substr(0, rest.find(' ')));
      const auto file = sources.find(quoted_in(line));
      if (file && number) places.push_back({*file, *number});
    } else if (line.ends_with(':') && !line.starts_with(".text.")) {
      label = line.substr(0, line.size() - 1);
      heading += fmt::format("{}\n", line);
      labels.back().emplace(label, instructions.size());
    } else if (const std::size_t end = line.find("*/");
               line.starts_with("/*") && end < line.size()) {
      const std::string_view text = trim(line.substr(end + 2, line.find(';') - end - 2));
      Instruction instruction = sass_instruction(text);
      // The code is padded with a branch to itself, which nothing reaches, and then with NOPs.
      const bool is_padding = text == "NOP" || line.ends_with(fmt::format("BRA `({});", label));
      if (is_padding) continue;
      part.text += std::exchange(heading, "");
      annotator.note(part.text, places, sources);
      part.text += fmt::format("    {}  {}\n", line.substr(2, end - 2), text);
      instruction.label = std::exchange(label, "");
      instruction.places = places;
      instructions.push_back(std::move(instruction));
      follows_place = false;
    }
  }
  for (std::size_t i = 0; i < labels.size(); ++i) link_branches(part.routines[i], labels[i]);
  return part;
}

}  // namespace

Code read_ptx(std::string_view module, std::string_view origin, const std::string& entry,
              const Sources* line_sources) {
  return reachable(PtxReader(module, origin, line_sources).functions(), entry, "ptx");
}

Code read_sass(std::string_view disassembly, const std::string& entry, const Sources& sources) {
  std::vector<std::string_view> lines = split(disassembly, '\n');
  for (std::string_view& line : lines) line = trim(line);
  const auto begins_section = [](std::string_view line) { return line.starts_with(".section\t"); };
  Parts parts;
  for (auto first = std::ranges::find_if(lines, begins_section); first != lines.end();) {
    const auto end = std::find_if(first + 1, lines.end(), begins_section);
    constexpr std::string_view prefix = ".text.";
    if (const std::size_t at = first->find(prefix); at != std::string_view::npos) {
      const std::string_view name = first->substr(at + prefix.size());
      parts.emplace(name.substr(0, name.find(',')), read_section({first, end}, sources));
    }
    first = end;
  }
  return reachable(std::move(parts), entry, "sass");
}

}  // namespace isotach::explain::nvidia
