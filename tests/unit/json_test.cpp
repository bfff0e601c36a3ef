#include "base/json.hpp"

#include <string>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"

namespace isotach {
namespace {

std::string object_of(int keys) {
  std::string text = R"({"inner": {"a": 1})";
  for (int i = 1; i < keys; ++i) text += ",\"" + std::to_string(i) + "\": 0";
  return text + "}";
}

testing::AssertionResult is_refused(const std::string& text, std::string_view phrase) {
  return test::fails_with([&] { parse_json(text, "x.json"); }, ErrorKind::file, {"x.json", phrase});
}

TEST(JsonText, IsRefusedPastItsLimits) {
  EXPECT_EQ(parse_json(object_of(4096), "x.json").size(), 4096);
  EXPECT_TRUE(is_refused(object_of(4097), "4096 keys"));
  EXPECT_TRUE(is_refused(std::string(100'000, '['), "64 deep"));
}

TEST(JsonText, ASyntaxErrorNamesItsLine) {
  EXPECT_TRUE(is_refused("{\n\"a\": 1,\n oops}", "line 3"));
  EXPECT_TRUE(is_refused("{\"a\":", "ends too early"));
}

}  // namespace
}  // namespace isotach
