#include "runtime/compile_cache.hpp"

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include <gtest/gtest.h>

#include "base/files.hpp"
#include "support/errors.hpp"

namespace isotach {
namespace {

class FakeCompiler final : public Compiler {
 public:
  explicit FakeCompiler(std::string name) : name_(std::move(name)) {}

  std::string identity() const override { return name_; }

  std::string compile(const Source& source) const override {
    ++calls_;
    if (source.text == "nonsense") throw compile_error(source, "line 1: nonsense");
    return binary_of(source.text);
  }

  /// With the bytes that would trip up a format meant for text.
  std::string binary_of(const std::string& text) const { return name_ + '\0' + "\r\n\xFF" + text; }
  int calls() const { return calls_; }

 private:
  std::string name_;
  mutable int calls_ = 0;
};

void overwrite(const std::filesystem::path& path, const std::string& contents) {
  std::ofstream(path, std::ios::binary) << contents;
}

class CompileCacheTest : public testing::Test {
 protected:
  /// Through a new CompileCache each time, as another process would.
  std::string compile(const FakeCompiler& with, const std::string& text) const {
    return CompileCache(folder.path()).compile(with, {.text = text});
  }

  /// Whether `compiler` is asked for "kernel". Either way the binary must be right.
  bool misses() const {
    const int calls = compiler.calls();
    EXPECT_EQ(compile(compiler, "kernel"), compiler.binary_of("kernel"));
    return compiler.calls() != calls;
  }

  std::filesystem::path only_entry() const {
    return std::filesystem::directory_iterator(folder.path() / "kernels")->path();
  }

  TemporaryFolder folder;
  FakeCompiler compiler{"fake 1.0"};
};

TEST_F(CompileCacheTest, CompilesOnlyOnce) {
  EXPECT_TRUE(misses());
  EXPECT_FALSE(misses());
}

TEST_F(CompileCacheTest, KeepsCompilersAndSourcesApart) {
  const FakeCompiler newer("fake 1.1");
  EXPECT_TRUE(misses());
  EXPECT_EQ(compile(newer, "kernel"), newer.binary_of("kernel"));
  EXPECT_EQ(compile(compiler, "kernel 2"), compiler.binary_of("kernel 2"));
  EXPECT_FALSE(misses());
}

TEST_F(CompileCacheTest, AnEntryCutAtAnyByteIsAMissAndIsReplaced) {
  ASSERT_TRUE(misses());
  const std::string entry = read_file(only_entry());
  for (std::size_t length = 0; length < entry.size(); ++length) {
    overwrite(only_entry(), entry.substr(0, length));
    EXPECT_TRUE(misses()) << "cut to " << length;
    EXPECT_FALSE(misses()) << "cut to " << length;
  }
}

TEST_F(CompileCacheTest, AnEntryWithAnyByteChangedOrAddedIsAMiss) {
  ASSERT_TRUE(misses());
  const std::string entry = read_file(only_entry());
  for (std::size_t at = 0; at <= entry.size(); ++at) {
    const char other = entry[at] == '\n' ? '?' : '\n';
    overwrite(only_entry(), std::string(entry).replace(at, 1, 1, other));
    EXPECT_TRUE(misses()) << "changed at " << at;
  }
}

TEST_F(CompileCacheTest, AnotherKeysEntryUnderTheSameNameIsAMiss) {
  compile(compiler, "kernel 2");
  const std::string colliding = read_file(only_entry());
  std::filesystem::remove(only_entry());
  ASSERT_TRUE(misses());
  overwrite(only_entry(), colliding);
  EXPECT_TRUE(misses());
}

TEST_F(CompileCacheTest, WorksWithoutAUsableFolder) {
  // A file in its way stops even root, which a read-only folder would not.
  overwrite(folder.path() / "kernels", "in the way");
  EXPECT_TRUE(misses());
  EXPECT_TRUE(misses());
  EXPECT_EQ(read_file(folder.path() / "kernels"), "in the way");
  EXPECT_EQ(CompileCache(std::nullopt).compile(compiler, {.text = "kernel"}),
            compiler.binary_of("kernel"));
}

TEST_F(CompileCacheTest, DoesNotRememberAFailure) {
  for (const int attempt : {1, 2}) {
    EXPECT_TRUE(test::fails_with([&] { compile(compiler, "nonsense"); }, ErrorKind::compile,
                                 {"line 1: nonsense"}));
    EXPECT_EQ(compiler.calls(), attempt);
  }
}

}  // namespace
}  // namespace isotach
