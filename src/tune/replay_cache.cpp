#include "tune/replay_cache.hpp"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tune/replay_scanner.hpp"

namespace isotach::tuning {
namespace {

constexpr std::size_t most_entries = 4'000'000;
constexpr double failure_milliseconds = 1e20;  // what early versions record in place of a word

std::string text_of(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

Verdict verdict_of(std::string_view word) {
  const auto has = [&](std::string_view part) { return word.find(part) != std::string_view::npos; };
  if (has("Compil") || has("Invalid")) return Verdict::compile;
  if (has("Correctness") || has("Verif")) return Verdict::correctness;
  return has("Timeout") ? Verdict::timeout : Verdict::runtime;
}

class CacheReader {
 public:
  explicit CacheReader(const std::filesystem::path& file) : scanner_(file) {}

  Cache read() && {
    read_header(scanner_.header());
    while (const std::optional<Json> entry = scanner_.entry()) {
      cache_.entries.insert_or_assign(point_of(*entry), result_of(*entry));
      if (cache_.entries.size() > most_entries)
        throw scanner_.error(fmt::format("there are over {} entries", most_entries));
    }
    if (cache_.entries.empty()) throw scanner_.error("no configuration is recorded");
    return std::move(cache_);
  }

 private:
  void read_header(const Json& header) {
    cache_.device_name = text_of(header, "device_name");
    objective_ = text_of(header, "objective");
    const auto lists = header.find("tune_params");
    if (lists == header.end() || !lists->is_object())
      throw scanner_.error(R"(no "tune_params" object comes before "cache")");
    for (const auto& list : lists->items()) {
      if (!list.value().is_array())
        throw scanner_.error(fmt::format("the values of '{}' are not a list", list.key()));
      cache_.parameters.push_back({list.key(), {}});
      places_.emplace_back();
      for (const Json& value : list.value()) place_of(places_.size() - 1, value);
    }
  }

  /// A value that the header lacks is added: a run with longer lists can extend an earlier cache.
  std::uint32_t place_of(std::size_t axis, const Json& value) {
    expr::Parameter& parameter = cache_.parameters[axis];
    const auto [entry, is_new] =
        places_[axis].try_emplace(value, narrow<std::uint32_t>(parameter.values.size()));
    try {
      if (is_new) parameter.values.push_back(expr::from_json(value));
    } catch (const Error& error) {
      throw scanner_.error(fmt::format("parameter '{}': {}", parameter.name, error.problem()));
    }
    return entry->second;
  }

  Point point_of(const Json& entry) {
    Point point;
    for (std::size_t axis = 0; axis < cache_.parameters.size(); ++axis) {
      const std::string& name = cache_.parameters[axis].name;
      const auto value = entry.find(name);
      if (value == entry.end()) throw scanner_.error(fmt::format("an entry lacks '{}'", name));
      point.push_back(place_of(axis, *value));
    }
    return point;
  }

  Cache::Entry result_of(const Json& entry) const {
    for (const std::string& key : {std::string("time"), std::string("__error__"), objective_}) {
      std::string word = text_of(entry, key);
      if (!word.empty()) return {.verdict = verdict_of(word), .note = std::move(word)};
    }
    const auto time = entry.find("time");
    if (time == entry.end()) throw scanner_.error("an entry lacks 'time'");
    const double milliseconds = time->is_number() ? time->get<double>() : 0;
    if (milliseconds > 0 && milliseconds < failure_milliseconds)
      return {.seconds = milliseconds / 1000};
    return {.verdict = Verdict::runtime, .note = "no time was recorded"};
  }

  CacheScanner scanner_;
  Cache cache_;
  std::string objective_;
  std::vector<std::map<Json, std::uint32_t>> places_;  // of each parameter's values
};

}  // namespace

Cache read_cache(const std::filesystem::path& file) { return CacheReader(file).read(); }

}  // namespace isotach::tuning
