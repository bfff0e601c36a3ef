#include "explain/spirv_source.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "explain/source_loops.hpp"

namespace isotach::explain::spirv {
namespace {

bool is_letter(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Of the comment, the word or the one other character that `text` starts with.
std::size_t piece_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return std::max<std::size_t>(
      narrow<std::size_t>(std::ranges::find_if_not(text, is_letter) - text.begin()), 1);
}

}  // namespace

Origin::Origin(const SpirvKernel& kernel, const Code& code, std::string_view entry)
    : kernel_(kernel), code_(code) {
  read_tokens();
  find_unused(entry);
}

void Origin::read_tokens() {
  u64 line = 1;
  bool is_in_directive = false;
  for (std::string_view rest = kernel_.source; !rest.empty();) {
    const std::string_view piece = rest.substr(0, piece_length(rest));
    rest.remove_prefix(piece.size());
    if (piece == "#") is_in_directive = true;
    if (piece == "\n" && is_in_directive) is_in_directive = tokens_.back().text == "\\";
    if (!trim(piece).empty() && !piece.starts_with("//") && !piece.starts_with("/*"))
      tokens_.push_back({piece, line, is_in_directive});
    line += narrow<u64>(std::ranges::count(piece, '\n'));
  }
}

/// A function is a name, a list in parentheses and a body, with attributes anywhere between.
std::vector<Origin::Function> Origin::functions() const {
  std::vector<Function> found;
  std::string_view name;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 2; i < tokens_.size(); ++i) {
    if (tokens_[i].is_in_directive) continue;
    const std::string_view text = tokens_[i].text;
    if (depth == 0 && text == "(" && tokens_[i - 2].text != "@") name = tokens_[i - 1].text;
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
  for (const Token& token : tokens_) {
    if (token.is_in_directive || !knows_entry) used_words_.insert(token.text);
  }
  const auto is_called = [&](const Function& function) {
    return used_words_.contains(function.name);
  };
  for (auto called = std::ranges::find_if(unused_, is_called); called != unused_.end();
       called = std::ranges::find_if(unused_, is_called)) {
    for (const Token& token : called->body) used_words_.insert(token.text);
    unused_.erase(called);
  }
}

bool Origin::is_used(u64 line) const {
  return std::ranges::none_of(unused_, [&](const Function& function) {
    return function.body.front().line <= line && line <= function.body.back().line;
  });
}

/// WGSL's storage buffers that the entry uses, or its arrays that may be as long as `variable`.
std::vector<std::string_view> Origin::declared_like(const Statement& variable) const {
  const bool is_buffer = code_.space_of(variable.result) == Space::global;
  const u64 length = code_.pointee(variable.result).length;
  const auto text = [&](std::size_t i) { return i < tokens_.size() ? tokens_[i].text : ";"; };
  const auto closing = [&](std::size_t i) {
    for (int depth = 1; depth != 0 && text(i) != ";";) {
      ++i;
      depth += (text(i) == "<" ? 1 : 0) - (text(i) == ">" ? 1 : 0);
    }
    return i;
  };
  const auto may_be_as_long = [&](std::size_t type) {
    if (text(type) != "array") return false;
    if (text(type + 1) != "<" || text(closing(type + 1) - 2) != ",") return true;
    const std::string_view count = text(closing(type + 1) - 1);
    return parse_whole<u64>(count.substr(0, count.find_first_of("ui"))).value_or(length) == length;
  };

  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (text(i) != "var" || !is_used(tokens_[i].line)) continue;
    const bool has_space = text(i + 1) == "<";
    const std::string_view space = has_space ? text(i + 2) : "function";
    const std::size_t name = (has_space ? closing(i + 1) : i) + 1;
    const bool is_alike =
        is_buffer ? space == "storage"
                  : (space == "function" || space == "private") && may_be_as_long(name + 2);
    if (is_alike && used_words_.contains(text(name))) names.push_back(text(name));
  }
  return names;
}

std::string Origin::name_by_order(const Statement& variable) const {
  std::set<const Statement*> peers;
  for (const Statement* statement : code_.body()) {
    const std::string* pointer =
        is_access_chain(*statement) ? &statement->result : pointer_of(*statement);
    if (pointer == nullptr) continue;
    const Statement* root = code_.path_of(*pointer).root;
    const Type& type = code_.pointee(root->result);
    if (root->op == "OpVariable" &&
        code_.space_of(root->result) == code_.space_of(variable.result) &&
        type.op == code_.pointee(variable.result).op &&
        type.length == code_.pointee(variable.result).length) {
      peers.insert(root);
    }
  }
  const std::vector<std::string_view> names = declared_like(variable);
  if (names.size() != peers.size() || !peers.contains(&variable)) return {};
  return std::string(
      names[narrow<std::size_t>(std::distance(peers.begin(), peers.find(&variable)))]);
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
  const bool has_conditionals = std::ranges::any_of(
      tokens_, [](const Token& token) { return token.is_in_directive && token.text == "endif"; });
  if (remaining.empty() && has_conditionals) return {};

  std::vector<Loop> written;
  for (SourceLoop& found : loops_in(kernel_.source_name, kernel_.source)) {
    if (remaining.empty()) found.loop.unrolling = Unrolling::full;
    if (is_used(found.loop.line)) written.push_back(found.loop);
  }
  // WGSL has no macros or includes, so a loop that it lacks is the compiler's own.
  return written.empty() && !kernel_.is_wgsl() ? remaining : written;
}

}  // namespace isotach::explain::spirv
