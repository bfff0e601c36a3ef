#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "backends/sycl/compiler.hpp"

namespace isotach::sycl {

/// A folder of shared objects that were compiled ahead of time. Its file `contents` is:
///
///   isotach-sycl-bundle 1      the version of this format
///   COMPILER                   for people
///   IDENTITY                   a hash of the compiler and its flags
///   SYMBOL CHECKSUM.so         for each unit
class Bundle {
 public:
  /// Throws ErrorKind::file if `folder` holds no bundle of this format.
  explicit Bundle(std::filesystem::path folder);

  /// Compiles those of `units` that the bundle in `folder` lacks, at one go, and returns how many.
  /// A bundle from another compiler or other flags is replaced.
  static std::size_t extend(const std::filesystem::path& folder, const Compiler& compiler,
                            std::span<const Unit> units);

  const std::filesystem::path& folder() const { return folder_; }
  const std::string& compiler_version() const { return compiler_version_; }
  bool is_from(const Compiler& compiler) const;
  bool has(const Unit& unit) const { return files_.contains(unit.symbol); }

  /// The object that holds `unit`. Throws if there is none, or if it is damaged.
  std::filesystem::path object_of(const Unit& unit) const;

 private:
  Bundle(std::filesystem::path folder, const Compiler& compiler);
  void save() const;

  std::filesystem::path folder_;
  std::string compiler_version_;
  std::string identity_;
  std::map<std::string, std::string> files_;  ///< By symbol.
};

}  // namespace isotach::sycl
