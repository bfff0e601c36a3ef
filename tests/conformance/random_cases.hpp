#pragma once

#include <functional>
#include <initializer_list>
#include <random>

#include "runtime/variant.hpp"

namespace isotach::test {

/// Draws that depend on the seed alone, which those of the standard distributions do not.
class Random {
 public:
  explicit Random(u64 seed) : engine_(seed) {}

  u64 below(u64 limit) { return engine_() % limit; }
  bool one_in(u64 chances) { return below(chances) == 0; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  /// A point of `space` for which `is_wanted` holds.
  Config point_of(const Space& space, const std::function<bool(const Config&)>& is_wanted);

 private:
  std::mt19937_64 engine_;
};

/// Whether $ISOTACH_TEST_LONG asks for thoroughness over speed.
bool is_long_run();

/// A thread's products are unrolled, and compilers take many seconds over thousands of them.
bool compiles_quickly(const Config& config);

/// The same for any variant. Lavapipe takes a second over every few operations on fragments.
bool compiles_quickly(const Target& target, const Config& config);

/// Calls `check` `count` times, or four times as often in a long run, until one fails. A failure
/// names its seed. The seeds are the same in every run, unless $ISOTACH_TEST_SEED gives the first.
void for_random_cases(u64 count, const std::function<void(Random&)>& check);

}  // namespace isotach::test
