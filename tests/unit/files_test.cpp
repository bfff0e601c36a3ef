#include "base/files.hpp"

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace isotach {
namespace {

namespace fs = std::filesystem;
using test::fails_with;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

void save(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

class OutputFileTest : public testing::Test {
 protected:
  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path()))
      found.push_back(entry.path().filename().string());
    return found;
  }

  TemporaryFolder folder;
  fs::path path = folder.path() / "out";
  fs::path link = folder.path() / "link";
};

TEST_F(OutputFileTest, ReplacesTheOldFileOnlyWhenCommitted) {
  save(path, "old and long");
  OutputFile file(path);
  file.write("ne");
  file.write("w");
  EXPECT_EQ(read_file(path), "old and long");
  file.commit();
  EXPECT_EQ(read_file(path), "new");
  EXPECT_THAT(names(), UnorderedElementsAre("out"));
}

TEST_F(OutputFileTest, LeavesTheOldFileWhenAbandoned) {
  save(path, "old");
  OutputFile(path).write("new");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_THAT(names(), UnorderedElementsAre("out"));
}

TEST_F(OutputFileTest, CreatesNothingWhenAbandonedOrOnlyChecked) {
  OutputFile(path).write("new");
  OutputFile::check_writable(path);
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(OutputFileTest, RemovesItsDraftWhenTheCommitFails) {
  const auto commit_onto_a_folder = [&] {
    OutputFile file(path);
    fs::create_directory(path);
    file.commit();
  };
  EXPECT_TRUE(fails_with(commit_onto_a_folder, ErrorKind::file, {path.string()}));
  EXPECT_THAT(names(), UnorderedElementsAre("out"));
}

TEST_F(OutputFileTest, DoesNotMixTwoWriters) {
  OutputFile first(path);
  OutputFile second(path);
  first.write("the first");
  second.write("second");
  first.commit();
  second.commit();
  EXPECT_EQ(read_file(path), "second");
}

TEST_F(OutputFileTest, KeepsTheOldFilesPermissions) {
  constexpr fs::perms unusual = fs::perms::owner_all | fs::perms::others_read;
  save(path, "old");
  fs::permissions(path, unusual);
  save(path, "new");
  EXPECT_EQ(fs::status(path).permissions(), unusual);
}

TEST_F(OutputFileTest, WritesThroughALinkWhetherOrNotItsTargetExists) {
  fs::create_symlink("out", link);
  for (const char* text : {"created", "replaced"}) {
    save(link, text);
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_EQ(read_file(path), text);
  }
}

TEST_F(OutputFileTest, RefusesWhereNoFileCanBe) {
  fs::create_symlink("link", link);
  for (const fs::path& place : {folder.path(), path / "in a missing folder", link}) {
    EXPECT_TRUE(fails_with([&] { OutputFile::check_writable(place); }, ErrorKind::file,
                           {"cannot write", place.string()}));
  }
}

TEST_F(OutputFileTest, ReportsAFullDiskAtTheWrite) {
  OutputFile file("/dev/full");
  EXPECT_TRUE(fails_with([&] { file.write("x"); }, ErrorKind::file, {"No space left"}));
}

TEST(ReadFile, NamesAFileThatItCannotRead) {
  const TemporaryFolder folder;
  for (const fs::path& path : {folder.path(), folder.path() / "missing"})
    EXPECT_TRUE(fails_with([&] { read_file(path); }, ErrorKind::file, {path.string()}));
}

TEST(TemporaryFolder, GoesWithAllThatItHolds) {
  fs::path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    save(path / "file", "text");
  }
  EXPECT_FALSE(fs::exists(path));
}

}  // namespace
}  // namespace isotach
