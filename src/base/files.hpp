#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/pinned.hpp"

namespace isotach {

struct FileCloser {
  void operator()(std::FILE* file) const;
};

/// A file or pipe, read from start to end.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Fills as much of `bytes` as the file still holds, and returns how much that was.
  std::size_t read(std::span<std::byte> bytes);

  /// The file's whole size, or nothing for a pipe.
  std::optional<std::uint64_t> size() const;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, FileCloser> file_;
};

/// A file that appears whole or not at all: it is written beside its place and renamed into it
/// by `commit`. Pipes and devices, which cannot be replaced, are written directly.
class OutputFile : Pinned {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile() override;

  /// Throws now what the constructor would throw later, before there is a result to lose.
  static void check_writable(const std::filesystem::path& path);

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;  // empty when writing directly, and once committed
  std::unique_ptr<std::FILE, FileCloser> file_;
};

/// A new folder that is removed, with all that it holds, when this goes.
class TemporaryFolder : Pinned {
 public:
  TemporaryFolder();
  ~TemporaryFolder() override;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Throws as soon as it proves longer than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::uint64_t most_bytes = UINT64_MAX);

}  // namespace isotach
