#include "explain/source_loops.hpp"

#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace isotach::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> spans(const std::string& file, std::string_view text) {
  std::vector<std::string> lines;
  for (const explain::SourceLoop& own : explain::loops_in(file, text))
    lines.push_back(
        fmt::format("{}-{} {} {}", own.loop.line, own.last_line, own.depth, own.loop.text));
  return lines;
}

TEST(SourceLoops, AreFoundInC) {
  EXPECT_THAT(spans("k.cu", R"c(// for (;;)
#define EACH \
  for (;;)
void f() { puts("for (\" while"); int n = 1'000; /* do
  */ for (int i = 0;  // "
          i < n; ++i)
    if (i) g('}');
    else
      while (h()) {
      }
  do {
  } while (n--);
})c"),
              ElementsAre("5-10 0 for (int i = 0; i < n; ++i)", "9-10 1 while (h())",
                          "11-12 0 do ... while (n--)"));
}

TEST(SourceLoops, AreFoundInWgsl) {
  EXPECT_THAT(spans("k.wgsl",
                    "fn f() { /* /* */ loop { */\r\n while (a) && b < 4 {\r\n loop {\r\n"
                    " continuing { break if c; }\r\n }\r\n }\r\n}"),
              ElementsAre("2-6 0 while (a) && b < 4", "3-5 1 loop"));
}

TEST(SourceLoops, EndWithTheTextWhereverItIsCut) {
  const std::string_view text =
      "f() { do for (a; R\"x(\n)x\"; '\\'') if (b) { /* c */ } while (d); }";
  for (std::size_t size = 0; size <= text.size(); ++size) {
    for (const explain::SourceLoop& loop : explain::loops_in("k.cu", text.substr(0, size)))
      EXPECT_TRUE(loop.loop.line <= loop.last_line && loop.last_line <= 2) << size;
  }
}

}  // namespace
}  // namespace isotach::test
