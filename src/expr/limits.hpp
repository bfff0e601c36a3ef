#pragma once

#include <cstddef>

#include "expr/value.hpp"

namespace isotach::expr {

inline constexpr std::size_t max_text_bytes = 65'536;
inline constexpr std::size_t max_nesting = 64;
inline constexpr std::size_t max_elements = 100'000;
inline constexpr std::size_t max_steps = 2'000'000;

/// Throws ErrorKind::invalid_argument. Expression adds its own text to the problem.
[[noreturn]] void refuse(std::string_view problem,
                         std::string_view remedy = "correct the expression");

/// Throws if a list or string may not be this long.
void check_length(std::size_t elements);

/// What one evaluation may still do. Every element that is made, copied or compared costs a step,
/// so this bounds memory as well as time.
class Budget {
 public:
  void spend(std::size_t steps) {
    if (steps > left_) run_out();
    left_ -= steps;
  }

  /// Pays for going through all of a value, `times` times.
  void spend_on(const Value& value, std::size_t times = 1);

  Value copy(const Value& value) {
    spend_on(value);
    return value;
  }

 private:
  [[noreturn]] static void run_out();

  std::size_t left_ = max_steps;
};

}  // namespace isotach::expr
