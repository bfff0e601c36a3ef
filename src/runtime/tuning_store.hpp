#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/tuning.hpp"

namespace isotach {

struct StoredTuning {
  Tuning tuning;
  std::filesystem::path file;
};

/// The file name for a device and a class of problem, without ".json". It is the store's key.
std::string tuning_key(const TunedDevice& device, const TunedProblem& problem);

/// Tunings on disk, shared between processes.
///
/// Each is a file that appears by rename, so writers need no lock, and one that is killed harms
/// nothing. Reading never fails: a file that cannot be used gets a warning and is passed over.
/// What a newer isotach wrote is never replaced or removed.
class TuningStore {
 public:
  explicit TuningStore(const std::optional<std::filesystem::path>& root);

  std::optional<StoredTuning> find(const TunedDevice& device, const TunedProblem& problem) const;

  /// In the order of their keys.
  std::vector<StoredTuning> list() const;

  /// Replaces the entry with the same key, and returns its file. These three throw ErrorKind::file.
  std::filesystem::path put(const Tuning& tuning) const;

  static void remove(const std::filesystem::path& file);

  /// Removes the entries, damaged ones too, and returns how many there were.
  std::size_t clear() const;

 private:
  std::vector<std::filesystem::path> files() const;

  std::optional<std::filesystem::path> folder_;
};

}  // namespace isotach
