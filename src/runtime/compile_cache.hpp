#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/compiler.hpp"

namespace isotach {

/// Compiled kernels on disk, shared between processes.
///
/// An entry holds its whole key and a checksum, and appears by rename, so a damaged or colliding
/// one is only a miss. Nothing here fails: without a usable folder, kernels are compiled again.
class CompileCache {
 public:
  explicit CompileCache(std::optional<std::filesystem::path> root);

  std::string compile(const Compiler& compiler, const Source& source) const;

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::optional<std::filesystem::path> folder_;
};

}  // namespace isotach
