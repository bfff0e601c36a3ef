#include "explain/spirv/origin.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::explain::spirv {
namespace {

/// The preprocessor's lines, with those that continue them.
std::string directives_in(std::string_view source) {
  std::string directives;
  for (const std::string_view line : split(source, '\n')) {
    if (trim(line).starts_with('#') || directives.ends_with('\\')) directives += trim(line);
  }
  return directives;
}

}  // namespace

Origin::Origin(const SpirvKernel& kernel, const Code& code, std::string_view entry)
    : kernel_(kernel),
      code_(code),
      tokens_(tokens_in(kernel.source_name, kernel.source)),
      directives_(directives_in(kernel.source)) {
  find_unused(entry);
}

/// A function is a name, a list in parentheses and a body, with attributes anywhere between.
std::vector<Origin::Function> Origin::functions() const {
  std::vector<Function> found;
  std::string_view name;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 1; i < tokens_.size(); ++i) {
    const std::string_view text = tokens_[i].text;
    if (depth == 0 && text == "(" && (i < 2 || tokens_[i - 2].text != "@"))
      name = tokens_[i - 1].text;
    if (depth == 0 && text == "{") start = i;
    if (text == "(" || text == "{") ++depth;
    if (text == ")" || text == "}") --depth;
    if (depth != 0 || (text != "}" && text != ";")) continue;
    if (text == "}" && !name.empty() && name != "layout")
      found.push_back({name, std::span(tokens_).subspan(start, i + 1 - start)});
    name = {};
  }
  return found;
}

void Origin::find_unused(std::string_view entry) {
  unused_ = functions();
  const bool knows_entry = std::ranges::count(unused_, entry, &Function::name) != 0;
  used_words_.insert(entry);
  if (!knows_entry) {
    for (const SourceToken& token : tokens_) used_words_.insert(token.text);
  }
  const auto is_called = [&](const Function& function) {
    return used_words_.contains(function.name) ||
           directives_.find(function.name) != std::string::npos;
  };
  for (auto called = std::ranges::find_if(unused_, is_called); called != unused_.end();
       called = std::ranges::find_if(unused_, is_called)) {
    for (const SourceToken& token : called->body) used_words_.insert(token.text);
    unused_.erase(called);
  }
}

bool Origin::is_used(u64 line) const {
  return std::ranges::none_of(unused_, [&](const Function& function) {
    return function.body.front().line <= line && line <= function.body.back().line;
  });
}

namespace {

bool is_of_one_thread(std::string_view space) { return space == "function" || space == "private"; }

}  // namespace

/// WGSL's storage buffers, or else its arrays of one thread's, as far as the entry uses them.
std::vector<Origin::Declaration> Origin::declarations(Space wanted) const {
  const auto text = [&](std::size_t i) { return i < tokens_.size() ? tokens_[i].text : ";"; };
  const auto closing = [&](std::size_t i) {
    for (int depth = 1; depth != 0 && text(i) != ";";) {
      ++i;
      depth += (text(i) == "<" ? 1 : 0) - (text(i) == ">" ? 1 : 0);
    }
    return i;
  };
  const auto length_of = [&](std::size_t array) -> std::optional<u64> {
    if (text(array + 1) != "<" || text(closing(array + 1) - 2) != ",") return std::nullopt;
    const std::string_view count = text(closing(array + 1) - 1);
    return parse_whole<u64>(count.substr(0, count.find_first_of("ui")));
  };

  std::vector<Declaration> found;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (text(i) != "var" || !is_used(tokens_[i].line)) continue;
    const bool has_space = text(i + 1) == "<";
    const std::string_view space = has_space ? text(i + 2) : "function";
    const std::size_t name = (has_space ? closing(i + 1) : i) + 1;
    if (!used_words_.contains(text(name))) continue;
    if (wanted == Space::global && space == "storage") found.push_back({text(name)});
    if (wanted == Space::local && is_of_one_thread(space) && text(name + 2) == "array")
      found.push_back({text(name), length_of(name + 2)});
  }
  return found;
}

/// The entry's variables of the same space and kind, in the order of the module.
std::vector<const Statement*> Origin::peers_of(const Statement& variable) const {
  std::set<const Statement*> peers;
  for (const Statement* statement : code_.body()) {
    const std::string* pointer =
        is_access_chain(*statement) ? &statement->result : pointer_of(*statement);
    if (pointer == nullptr) continue;
    const Statement* root = code_.path_of(*pointer).root;
    if (root->op == "OpVariable" &&
        code_.space_of(root->result) == code_.space_of(variable.result) &&
        code_.pointee(root->result).op == code_.pointee(variable.result).op) {
      peers.insert(root);
    }
  }
  return {peers.begin(), peers.end()};
}

std::string Origin::name_by_order(const Statement& variable) const {
  std::vector<Declaration> declared = declarations(code_.space_of(variable.result));
  std::vector<const Statement*> peers = peers_of(variable);
  const auto length_of = [&](const Statement* peer) { return code_.pointee(peer->result).length; };
  const auto may_be = [&](const Declaration& declaration, const Statement* peer) {
    return !declaration.length || *declaration.length == length_of(peer);
  };
  // Compilers add arrays of their own, and move functions about.
  if (!std::ranges::equal(declared, peers, may_be)) {
    std::erase_if(declared, [&](const Declaration& other) { return !may_be(other, &variable); });
    std::erase_if(peers,
                  [&](const Statement* peer) { return length_of(peer) != length_of(&variable); });
  }
  const auto place = std::ranges::find(peers, &variable);
  if (declared.size() != peers.size() || place == peers.end()) return {};
  return std::string(declared[narrow<std::size_t>(place - peers.begin())].name);
}

std::string Origin::name_of(user::spirv::Id variable) const {
  const user::spirv::Instruction* found = code_.binary().find(variable);
  if (found == nullptr || found->op != user::spirv::Op::variable) return {};
  const Statement& statement = code_.definition(fmt::format("%{}", variable));
  if (std::string name = name_by_order(statement); !name.empty()) return name;

  // A block without an instance goes by its only member, or else by its own name.
  const Type& type = code_.pointee(statement.result);
  const bool is_block = code_.space_of(statement.result) == Space::global;
  for (const std::string& name : {code_.binary().name(variable),
                                  is_block && type.members.size() == 1 ? type.members[0].name : "",
                                  is_block && type.text != "struct" ? type.text : ""}) {
    const bool is_authors = !kernel_.is_wgsl() || used_words_.contains(name);
    if (!name.empty() && is_authors) return name;
  }
  return {};
}

std::vector<Loop> Origin::loops() const {
  std::vector<Loop> remaining;
  for (const Statement* statement : code_.body()) {
    if (statement->op != "OpLoopMerge") continue;
    remaining.push_back({kernel_.source_name, code_.line_of(*statement),
                         fmt::format("OpLoopMerge {}", statement->operands.at(0))});
  }
  // Under a conditional a loop may never have been compiled, so its absence proves nothing.
  if (remaining.empty() && directives_.find("endif") != std::string::npos) return {};

  std::vector<Loop> written;
  for (SourceLoop& found : loops_in(kernel_.source_name, kernel_.source)) {
    if (remaining.empty()) found.loop.unrolling = Unrolling::full;
    if (is_used(found.loop.line)) written.push_back(found.loop);
  }
  // WGSL has no macros or includes, so a loop that it lacks is the compiler's own.
  return written.empty() && !kernel_.is_wgsl() ? remaining : written;
}

}  // namespace isotach::explain::spirv
