#include "runtime/tuning_store.hpp"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/warnings.hpp"

namespace isotach {
namespace fs = std::filesystem;
namespace {

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

Json read_entry(const fs::path& file) { return parse_json(read_file(file, mib), file.string()); }

bool is_newer(const fs::path& file) {
  try {
    return is_file(file) && has_newer_schema(read_entry(file));
  } catch (const Error&) {
    return false;
  }
}

/// Where an entry goes. If a newer isotach has taken the usual name, ours lies beside it.
fs::path place_of(const fs::path& folder, const std::string& key) {
  const fs::path usual = folder / (key + ".json");
  return is_newer(usual) ? folder / fmt::format("{}.schema{}.json", key, tuning_schema) : usual;
}

std::optional<StoredTuning> load(const fs::path& file) {
  try {
    const std::string origin = fmt::format("'{}'", file.string());
    StoredTuning stored{parse_tuning(read_entry(file), origin), file};
    const std::string key = tuning_key(stored.tuning.device, stored.tuning.problem);
    if (file.filename().string().starts_with(key)) return stored;
    warn(
        printable(fmt::format("ignoring a tuning: {} is not named for what it holds; store it with "
                              "`isotach tunings import`, and remove this file",
                              origin)));
  } catch (const Error& error) {
    if (!is_file(file)) return std::nullopt;  // another process has just removed it
    warn(printable(
        fmt::format("ignoring a tuning: {}; {}", error.problem(),
                    is_newer(file) ? error.remedy() : "tune it again, or remove the file")));
  }
  return std::nullopt;
}

}  // namespace

std::string tuning_key(const TunedDevice& device, const TunedProblem& problem) {
  std::string words =
      fmt::format("{}-{}-{}", device.backend, problem.kind(), format_shape(problem.shape_class()));
  const u64 hash = stable_hash(fmt::format("{1}{0}{2}{0}{3}{0}{4}", '\0', words, device.name,
                                           device.driver, device.compiler));
  // The words are only for people. They may come from a file, and must not make a path.
  constexpr std::size_t longest = 100;
  words.resize(std::min(words.size(), longest));
  const auto is_unsafe = [](char c) {
    return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9');
  };
  std::ranges::replace_if(words, is_unsafe, '-');
  return fmt::format("{}-{:016x}", words, hash);
}

TuningStore::TuningStore(const std::optional<fs::path>& root) {
  if (root) folder_ = *root / "tunings";
}

std::optional<StoredTuning> TuningStore::find(const TunedDevice& device,
                                              const TunedProblem& problem) const {
  if (!folder_) return std::nullopt;
  const std::string key = tuning_key(device, problem);
  for (const fs::path& file : {place_of(*folder_, key), *folder_ / (key + ".json")}) {
    if (is_file(file)) return load(file);
  }
  return std::nullopt;
}

std::vector<StoredTuning> TuningStore::list() const {
  std::vector<StoredTuning> all;
  for (const fs::path& file : files()) {
    if (std::optional<StoredTuning> stored = load(file)) all.push_back(*std::move(stored));
  }
  return all;
}

fs::path TuningStore::put(const Tuning& tuning) const {
  if (!folder_) {
    throw Error(ErrorKind::file, "there is no folder to store tunings in, since HOME is not set",
                "set ISOTACH_CACHE to one");
  }
  std::error_code error;
  fs::create_directories(*folder_, error);
  if (error) {
    throw Error(ErrorKind::file,
                fmt::format("cannot make '{}': {}", folder_->string(), error.message()),
                "set ISOTACH_CACHE to a folder that you can write to");
  }
  fs::path path = place_of(*folder_, tuning_key(tuning.device, tuning.problem));
  if (is_newer(path)) {
    throw Error(ErrorKind::file, fmt::format("'{}' belongs to a newer isotach", path.string()),
                "use that one, or set ISOTACH_CACHE to another folder");
  }
  OutputFile file(path);
  file.write(json_document(to_json(tuning)));
  file.commit();
  return path;
}

void TuningStore::remove(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (!error) return;
  throw Error(ErrorKind::file,
              fmt::format("cannot remove '{}': {}", printable(file.string()), error.message()),
              "check the permissions of its folder");
}

std::size_t TuningStore::clear() const {
  std::size_t removed = 0;
  for (const fs::path& file : files()) {
    if (is_newer(file)) {
      warn(fmt::format("keeping '{}', which a newer isotach wrote; use that one to remove it",
                       printable(file.string())));
    } else {
      remove(file);
      ++removed;
    }
  }
  return removed;
}

std::vector<fs::path> TuningStore::files() const {
  std::vector<fs::path> found;
  std::error_code error;
  if (!folder_ || !fs::is_directory(*folder_, error)) return found;
  for (fs::directory_iterator entry(*folder_, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".json" && is_file(*entry)) found.push_back(*entry);
  }
  if (error) {
    warn(fmt::format("cannot read '{}': {}; check its permissions", folder_->string(),
                     error.message()));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace isotach
