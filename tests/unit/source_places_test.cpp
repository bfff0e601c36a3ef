#include "runtime/source_places.hpp"

#include <gtest/gtest.h>

namespace isotach {
namespace {

TEST(SourcePlaces, NamesTheUsersFilesWhereTheCompilerDoesNot) {
  const char* source = "#define A\n#line 1 \"k.cl\"\none\n#line 7 \"a b.h\"\nseven\neight";
  EXPECT_EQ(with_source_places("<kernel>:3:1: error\n<kernel>:6:22: note\n  eight", source),
            "k.cl:1:1: error\na b.h:8:22: note\n  eight");
  for (const char* log : {"k.cl:3:1: error", "<kernel>:1:9: error", "<kernel>:99:1:", "<kernel>:"})
    EXPECT_EQ(with_source_places(log, source), log);
}

}  // namespace
}  // namespace isotach
