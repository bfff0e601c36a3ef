#include <gtest/gtest.h>

#include <isotach/error.hpp>

namespace isotach {
namespace {

TEST(Error, GivesItsProblemAndRemedyApartAndTogether) {
  const Error error(ErrorKind::file, "it is cut off", "save it again");
  EXPECT_EQ(error.problem(), "it is cut off");
  EXPECT_EQ(error.remedy(), "save it again");
  EXPECT_STREQ(error.what(), "it is cut off; save it again");
}

TEST(Error, PutsTheRemedyBelowACompilersLog) {
  EXPECT_STREQ(Error(ErrorKind::compile, "line 1\nline 2", "mend it").what(),
               "line 1\nline 2\nmend it");
}

}  // namespace
}  // namespace isotach
