#include "explain/wgsl/tags.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "user/wgsl_declarations.hpp"

namespace isotach::explain {
namespace {

using user::wgsl::Declaration;
using user::wgsl::Declarations;
using user::wgsl::Edit;
using user::wgsl::Tokens;

class Tagger {
 public:
  explicit Tagger(const Declarations& module) : module_(module), tokens_(module.tokens) {}

  TaggedSource tag() && {
    for (const Declaration& function : module_.all) {
      if (function.kind != Declaration::Kind::function) continue;
      for (std::size_t at = function.value.begin; at < function.value.end; ++at)
        visit(at, function);
    }
    return {tokens_.edited(std::move(edits_)), std::move(sites_)};
  }

 private:
  void visit(std::size_t at, const Declaration& function) {
    const std::string_view token = tokens_[at];
    if (token == "(" || token == "[") openers_[tokens_.skip(at) - 1] = at;
    if (token == "[") {
      const std::string tag = add_site(name_before(at), at, function);
      replace(at, "[(");
      replace(tokens_.skip(at) - 1, fmt::format(") {}]", tag));
    } else if (token == "for" || token == "while" || token == "loop") {
      replace(tokens_.find({at, function.value.end}, "{"),
              fmt::format("{{ var isotach_loop: u32; isotach_loop = isotach_loop {};",
                          add_site("", at, function)));
    } else if (token == "all" && tokens_[at + 1] == "(" && module_.find("all") == nullptr) {
      replace(at, "!!all");
    }
  }

  void replace(std::size_t at, std::string text) {
    edits_.push_back({{at, at + 1}, std::move(text)});
  }

  std::string add_site(std::string array, std::size_t at, const Declaration& function) {
    // Counting from the last site on keeps a long file from taking quadratic time.
    line_ += narrow<std::size_t>(std::ranges::count(tokens_.text_of({counted_, at + 1}), '\n'));
    counted_ = at;
    sites_.push_back({std::move(array), tokens_.file(), line_, function.name == "isotach_zero"});
    return fmt::format("+ {0} - {0}", first_tag + sites_.size() - 1);
  }

  /// The variable and its members in the expression that ends before `end`.
  std::string name_before(std::size_t end) const {
    const std::size_t last = end - 1;
    if (tokens_[last] == "]") return name_before(openers_.at(last));
    if (tokens_[last] == ")")
      return tokens_[openers_.at(last) + 1] == "*" ? name_before(last) : "(...)";
    if (tokens_[last - 1] != ".") return std::string(tokens_[last]);
    return fmt::format("{}.{}", name_before(last - 1), tokens_[last]);
  }

  const Declarations& module_;
  const Tokens& tokens_;
  std::map<std::size_t, std::size_t> openers_;  // by their closers
  std::vector<Edit> edits_;
  std::vector<Site> sites_;
  std::size_t counted_ = 0;
  std::size_t line_ = tokens_.line_of(0);  // of the token `counted_`
};

}  // namespace

TaggedSource tag_source(const Module& module) {
  const Declarations declarations = user::wgsl::parse_declarations(module.code, module.name);
  return Tagger(declarations).tag();
}

}  // namespace isotach::explain
