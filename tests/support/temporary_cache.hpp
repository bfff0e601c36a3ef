#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "base/system.hpp"
#include "base/warnings.hpp"

namespace isotach::test {

// NOLINTBEGIN(concurrency-mt-unsafe): tests run one at a time

/// While it lives, the cache and the tuning store are an empty folder, and warnings are kept.
class TemporaryCache : Pinned {
 public:
  TemporaryCache() {
    ::setenv(variable, path().c_str(), 1);
    set_warning_handler([this](std::string_view message) { warnings_.emplace_back(message); });
  }

  ~TemporaryCache() override {
    set_warning_handler({});
    ::setenv(variable, before_.c_str(), 1);
  }

  const std::filesystem::path& path() const { return folder_.path(); }

  /// Those since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  static constexpr const char* variable = "ISOTACH_CACHE";

  std::string before_ = environment(variable).value_or("");
  TemporaryFolder folder_;
  std::vector<std::string> warnings_;
};

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace isotach::test
