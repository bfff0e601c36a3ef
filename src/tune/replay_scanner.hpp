#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/json.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace isotach::tuning {

/// Cuts a Kernel Tuner cache file into pieces small enough to parse, so that it is never held whole
/// and need not be complete.
class CacheScanner {
 public:
  explicit CacheScanner(std::filesystem::path file);

  /// All that comes before the entries. Call it once, first.
  Json header();

  /// The next entry; nothing at the end of the entries or of the file.
  std::optional<Json> entry();

  /// Names the file, and the line that has been reached.
  Error error(std::string_view problem) const;

 private:
  struct Closer {
    void operator()(gzFile_s* stream) const;
  };

  bool refill();
  bool next_bracket();
  void append(char letter);
  Json parse(std::string_view text) const;

  std::filesystem::path file_;
  std::unique_ptr<gzFile_s, Closer> stream_;
  std::vector<char> buffer_;
  std::string_view unread_;
  u64 bytes_ = 0;
  u64 line_ = 1;

  std::string piece_;
  int depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace isotach::tuning
