#include "tune/replay.hpp"

#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/files.hpp"
#include "support/errors.hpp"

namespace isotach::tuning {
namespace {

using namespace std::string_view_literals;
using test::fails_with;

constexpr std::string_view header = R"({
"device_name": "Card \"{NaN\\",
"tune_params": {"x": [1, 2, 4], "cache": ["a", "b"]},
"objective": "GB/s",
"cache": {
)";

constexpr std::string_view entries =
    R"("1,a": {"x": 1, "cache": "a", "time": 4.0, "times": [4.0, 4.0], "GB/s": Infinity},
"2,a": {"x": 2, "cache": "a", "time": "CompilationFailedConfig"},
"4,a": {"x": 4, "cache": "a", "GB/s": "RuntimeFailedConfig"},
"1,b": {"x": 1, "cache": "b", "time": NaN},
"8,b": {"x": 8, "cache": "b", "time": 2})";

/// {"tune_params":{"x":[1]},"cache":{"1":{"x":1,"time":3}}}
constexpr std::string_view gzipped =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xab\x56\x2a\x29\xcd\x4b\x8d\x2f\x48\x2c\x4a\xcc"
    "\x2d\x56\xb2\xaa\x56\xaa\x50\xb2\x8a\x36\x8c\xad\xd5\x51\x4a\x4e\x4c\xce\x48\x05\x89\x18"
    "\x42\x85\x0d\x75\x94\x4a\x32\x73\x81\x42\xc6\xb5\xb5\xb5\x00\xec\x2b\xce\x91\x38\x00\x00"
    "\x00"sv;

class ReplayTest : public testing::Test {
 protected:
  Replay replay_text(std::string_view text, u64 evaluations = 100) const {
    const std::filesystem::path path = folder_.path() / "my cache.json";
    OutputFile file(path);
    file.write(text);
    file.commit();
    return replay(path, evaluations, 1);
  }

  testing::AssertionResult refuses(std::string_view text, std::string_view phrase) const {
    return fails_with([&] { replay_text(text); }, ErrorKind::file, {"my cache.json", phrase});
  }

  static std::string cache_of(std::string_view body) {
    return fmt::format("{}{}}}\n}}", header, body);
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(ReplayTest, FindsTheOptimumInSecondsAndNamesFailures) {
  const Replay result = replay_text(cache_of(entries));
  EXPECT_EQ(result.device_name, "Card \"{NaN\\");
  EXPECT_EQ(result.recorded, 5U);
  EXPECT_EQ(result.optimum_seconds, 0.002);
  EXPECT_EQ(result.outcome.best_seconds, 0.002);
  EXPECT_EQ(result.outcome.best, (Point{3, 1}));
  EXPECT_EQ(expr::to_text(result.outcome.parameters.at(0).values.at(3)), "8");
  EXPECT_TRUE(result.outcome.is_exhaustive);

  std::map<Point, Verdict> verdicts;
  for (const Evaluation& evaluation : result.outcome.evaluations)
    verdicts[evaluation.point] = evaluation.verdict;
  const std::map<Point, Verdict> expected{{{0, 0}, Verdict::ok},
                                          {{1, 0}, Verdict::compile},
                                          {{2, 0}, Verdict::runtime},
                                          {{0, 1}, Verdict::runtime},
                                          {{3, 1}, Verdict::ok}};
  EXPECT_EQ(verdicts, expected);
}

TEST_F(ReplayTest, CountsFailuresAsEvaluations) {
  const Replay result = replay_text(cache_of(entries), 4);
  EXPECT_EQ(result.outcome.evaluations.size(), 4U);
  EXPECT_FALSE(result.outcome.is_exhaustive);
}

TEST_F(ReplayTest, KeepsTheWholeEntriesOfAFileCutAnywhere) {
  const std::string text = cache_of(entries);
  u64 whole = 0;
  for (std::size_t size = header.size(); size <= text.size(); ++size) {
    if (text[size - 1] == '}' && whole < 5) ++whole;
    const std::string_view cut = std::string_view(text).substr(0, size);
    if (whole == 0)
      ASSERT_TRUE(refuses(cut, "no configuration"));
    else
      ASSERT_EQ(replay_text(cut).recorded, whole) << cut;
  }
}

TEST_F(ReplayTest, IgnoresAByteOrderMarkAndCarriageReturns) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : cache_of(entries)) {
    if (letter == '\n') text += '\r';
    text += letter;
  }
  EXPECT_EQ(replay_text(text).recorded, 5U);
}

TEST_F(ReplayTest, ReadsGzipAndChecksItsSum) {
  EXPECT_EQ(replay_text(gzipped).optimum_seconds, 0.003);
  EXPECT_EQ(replay_text(gzipped.substr(0, gzipped.size() - 8)).optimum_seconds, 0.003);
  std::string damaged(gzipped);
  ++damaged[damaged.size() - 6];
  EXPECT_TRUE(refuses(damaged, "cannot be read"));
}

TEST_F(ReplayTest, RefusesWhatIsNotACache) {
  EXPECT_TRUE(refuses("", "no \"cache\""));
  EXPECT_TRUE(refuses(R"({"results": []})", "no \"cache\""));
  EXPECT_TRUE(refuses(R"({"cache": {}})", "tune_params"));
  EXPECT_TRUE(refuses(R"({"tune_params": {"x": 1}, "cache": {}})", "'x' are not a list"));
  EXPECT_TRUE(refuses(R"({"tune_params": {"x": [null]}, "cache": {}})", "parameter 'x'"));
  EXPECT_TRUE(fails_with([] { replay("absent.json", 1, 1); }, ErrorKind::file, {"absent.json"}));
}

TEST_F(ReplayTest, RefusesBadEntriesByLine) {
  EXPECT_TRUE(refuses(cache_of(R"("k": {"x": 1,, "time": 1})"), "line 6"));
  EXPECT_TRUE(refuses(cache_of(R"("k": [1])"), "not an object"));
  EXPECT_TRUE(refuses(cache_of(R"("k": {"x": 1, "time": 1})"), "lacks 'cache'"));
  EXPECT_TRUE(refuses(cache_of(R"("k": {"x": 1, "cache": "a"})"), "lacks 'time'"));
  EXPECT_TRUE(refuses(cache_of(R"("k": {"x": 1, "cache": "a", "time": 1e20})"), "failed"));
}

TEST_F(ReplayTest, RefusesWhatIsPastItsLimits) {
  EXPECT_TRUE(refuses(cache_of("\"k\": " + std::string(100, '[')), "64 deep"));
  EXPECT_TRUE(refuses(cache_of('"' + std::string(2 * mib, 'k')), "longer than"));
}

}  // namespace
}  // namespace isotach::tuning
