#include "expr/limits.hpp"

#include <fmt/format.h>

#include "base/arithmetic.hpp"

namespace isotach::expr {

void refuse(std::string_view problem, std::string_view remedy) {
  throw Error(ErrorKind::invalid_argument, problem, remedy);
}

void check_length(std::size_t elements) {
  if (elements > max_elements)
    refuse(fmt::format("a list or string would have more than {} elements", max_elements),
           "make it shorter");
}

void Budget::spend_on(const Value& value, std::size_t times) {
  if (const auto* text = std::get_if<std::string>(&value.data)) {
    spend(saturating_multiply(text->size(), times));
  } else if (const auto* list = std::get_if<Value::List>(&value.data)) {
    spend(saturating_multiply(list->size(), times));
    for (const Value& element : *list) spend_on(element, times);
  }
}

void Budget::run_out() {
  refuse(fmt::format("it takes more than {} steps", max_steps), "make it simpler");
}

}  // namespace isotach::expr
