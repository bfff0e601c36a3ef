#include "tune/space.hpp"

#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace isotach::tuning {
namespace {

using test::fails_with;

expr::Parameter integers(std::string name, std::int64_t from, std::int64_t to) {
  expr::Parameter parameter{std::move(name), {}};
  for (std::int64_t value = from; value <= to; ++value) parameter.values.push_back({value});
  return parameter;
}

/// p0, p1 and so on, each from 0 to 9.
std::vector<expr::Parameter> digits(int count) {
  std::vector<expr::Parameter> parameters;
  for (int i = 0; i < count; ++i) parameters.push_back(integers(fmt::format("p{}", i), 0, 9));
  return parameters;
}

TEST(SearchSpace, CountsWhatMeetsTheConditions) {
  const expr::Value::List sizes{{std::int64_t{1}}, {std::int64_t{2}}, {std::int64_t{4}}};
  const SearchSpace space({{"x", sizes}, {"y", sizes}}, {"(x*y) <= 4"});
  EXPECT_EQ(space.combinations(), 9U);
  EXPECT_EQ(space.count(), 6U);
  EXPECT_TRUE(space.contains({2, 0}));
  EXPECT_FALSE(space.contains({2, 1}));
  EXPECT_FALSE(space.contains({3, 0}));
  EXPECT_FALSE(space.contains({0}));
  EXPECT_EQ(space.values_at({2, 0}), (expr::Names{{"x", sizes[2]}, {"y", sizes[0]}}));
}

TEST(SearchSpace, ListsWhatBruteForceFinds) {
  std::vector<expr::Parameter> parameters = digits(4);
  parameters.push_back(integers("fixed", 3, 3));
  const SearchSpace space(parameters, {"p0 > p2 + fixed", "p3 * p1 == limit", "fixed < limit"},
                          {{"limit", {std::int64_t{12}}}});
  std::set<Point> expected;
  for (std::uint32_t n = 0; n < 10'000; ++n) {
    const Point point{n / 1000, n / 100 % 10, n / 10 % 10, n % 10, 0};
    const bool is_member = point[0] > point[2] + 3 && point[3] * point[1] == 12;
    ASSERT_EQ(space.contains(point), is_member) << n;
    if (is_member) expected.insert(point);
  }
  std::set<Point> listed;
  for (u64 index = 0; index < space.listed(); ++index) listed.insert(space.at(index));
  EXPECT_EQ(listed, expected);
  EXPECT_EQ(space.count(), expected.size());
  EXPECT_EQ(space.first(), *expected.begin());
}

TEST(SearchSpace, JoinsGroupsThatALaterConditionLinks) {
  EXPECT_EQ(SearchSpace(digits(4), {"p0 == p2", "p1 == p3", "p2 < p3"}).count(), 45U);
}

TEST(SearchSpace, WithNoParametersHasOnePoint) {
  const SearchSpace space({}, {});
  EXPECT_EQ(space.count(), 1U);
  EXPECT_EQ(space.first(), Point{});
}

TEST(SearchSpace, LeavesOutPointsThatDivideByZero) {
  for (const char* condition : {"p0 % p1 >= 0", "p0 // p1 >= 0", "p0 / p1 >= 0"}) {
    const SearchSpace space(digits(2), {condition});
    EXPECT_EQ(space.count(), 90U) << condition;
    EXPECT_FALSE(space.contains({4, 0})) << condition;
  }
}

TEST(SearchSpace, ReportsOtherErrorsInAConditionInsteadOfHidingThem) {
  const SearchSpace space(digits(1), {"p0 < 'wide'"});
  EXPECT_TRUE(fails_with([&] { space.count(); }, ErrorKind::invalid_argument, {"p0 < 'wide'"}));
}

TEST(SearchSpace, AsksIsLegalOnlyAboutPointsThatMeetTheConditions) {
  const SearchSpace space(digits(2), {"p0 >= 8"}, {}, [](const Point& point) {
    EXPECT_GE(point[0], 8U);
    return point[1] > point[0];
  });
  EXPECT_EQ(space.count(), 1U);
  EXPECT_EQ(space.first(), (Point{8, 9}));
  EXPECT_FALSE(space.contains({0, 1}));
  EXPECT_FALSE(space.contains({9, 9}));
}

TEST(SearchSpace, SaysWhyItIsEmpty) {
  const auto blames = [](const SearchSpace& space, std::string_view culprit) {
    EXPECT_EQ(space.count(), 0U);
    return fails_with([&] { space.first(); }, ErrorKind::invalid_argument, {"empty", culprit});
  };
  EXPECT_TRUE(blames({digits(3), {"p0 < 2", "p0 * p1 > 9", "p1 != p2"}}, "'p0 * p1 > 9'"));
  EXPECT_TRUE(blames({digits(12), {"p0 < 2", "p11 > 9"}}, "'p11 > 9'"));
  EXPECT_TRUE(blames({digits(2), {"1 > 2"}}, "'1 > 2'"));
  EXPECT_TRUE(blames({digits(2), {"p1 > 2"}, {}, [](const Point&) { return false; }}, "device"));
}

TEST(SearchSpace, RefusesBadDefinitions) {
  const auto refuses = [](const std::vector<expr::Parameter>& parameters,
                          const std::string& condition, std::string_view phrase) {
    return fails_with([&] { return SearchSpace(parameters, {condition}); },
                      ErrorKind::invalid_argument, {phrase});
  };
  EXPECT_TRUE(refuses(digits(2), "p0 < q", "unknown name 'q'"));
  EXPECT_TRUE(refuses({integers("x", 1, 2), integers("x", 1, 2)}, "x", "'x' is defined twice"));
  EXPECT_TRUE(refuses({integers("x", 1, 0)}, "x", "'x' has no values"));
  EXPECT_TRUE(refuses(digits(257), "p0", "at most 256"));
}

TEST(SearchSpace, CountsATrillionPointsByTheirGroups) {
  const SearchSpace space(digits(12), {"p0 < p11"});
  EXPECT_EQ(space.combinations(), 1'000'000'000'000U);
  EXPECT_EQ(space.count(), 450'000'000'000U);
  EXPECT_EQ(SearchSpace(digits(30), {}).combinations(), overflowed);
  EXPECT_EQ(SearchSpace(digits(30), {}).count(), std::nullopt);
}

TEST(SearchSpace, SamplesWhatItCannotWalk) {
  // A walk from the start never gets past the points that begin with 0, and none of them is legal.
  const SearchSpace space(digits(12), {}, {}, [](const Point& point) { return point[0] > 4; });
  EXPECT_EQ(space.count(), std::nullopt);
  EXPECT_TRUE(space.contains(space.first()));

  std::mt19937_64 random(space.combinations());
  std::set<std::uint32_t> leading_digits;
  for (int i = 0; i < 100; ++i)
    leading_digits.insert(space.sample(random, 100'000).value_or(Point{0}).front());
  EXPECT_EQ(leading_digits, (std::set<std::uint32_t>{5, 6, 7, 8, 9}));
}

TEST(SearchSpace, OfPointsHoldsJustThose) {
  const SearchSpace space = SearchSpace::of_points(digits(12), {Point(12, 9), Point(12, 7)});
  EXPECT_EQ(space.count(), 2U);
  EXPECT_EQ(space.first(), Point(12, 7));
  EXPECT_TRUE(space.contains(Point(12, 9)));
  EXPECT_FALSE(space.contains(Point(12, 8)));
}

}  // namespace
}  // namespace isotach::tuning
