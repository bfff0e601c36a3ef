#include "expr/expression.hpp"

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach;
  const std::string_view text = fuzz::as_text(data, size);

  const expr::Value word = expr::parse_word(text);
  ensure(expr::parse_word(expr::to_text(word)) == word, "a word does not survive being printed");

  fuzz::may_refuse([&] {
    const expr::Expression expression(text);
    expr::Names names;
    for (const std::string& name : expression.names())
      names.emplace(name, expr::Value{static_cast<std::int64_t>(name.size() - 1)});
    expr::to_text(expression.evaluate(names));
  });
  return 0;
}
