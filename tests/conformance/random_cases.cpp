#include "conformance/random_cases.hpp"

#include <stdexcept>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/system.hpp"
#include "base/text.hpp"

namespace isotach::test {

Config Random::point_of(const Space& space, const std::function<bool(const Config&)>& is_wanted) {
  for (int attempt = 0; attempt < 100'000; ++attempt) {
    Config config;
    for (const auto& [name, values] : space) config[name] = values[below(values.size())];
    if (is_wanted(config)) return config;
  }
  throw std::runtime_error("the space seems to have no point that can run");
}

bool is_long_run() { return environment("ISOTACH_TEST_LONG").has_value(); }

bool compiles_quickly(const Config& config) {
  return !config.contains("thread_m") ||
         config.at("thread_m") * config.at("thread_n") * config.at("block_k") <= 512;
}

bool compiles_quickly(const Target& target, const Config& config) {
  if (!target.software || !config.contains("warp_m")) return compiles_quickly(config);
  return config.at("warp_m") * config.at("warp_n") * config.at("tile_k") <= 2048;
}

void for_random_cases(u64 count, const std::function<void(Random&)>& check) {
  const u64 first = parse_size(environment("ISOTACH_TEST_SEED").value_or("1"));
  if (is_long_run()) count *= 4;
  for (u64 seed = first; seed - first < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("to start from this case, set ISOTACH_TEST_SEED={}", seed));
    Random random(seed);
    // Caught here, while the trace still names the seed.
    EXPECT_NO_THROW(check(random));
  }
}

}  // namespace isotach::test
