#include "tune/journal.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "base/system.hpp"
#include "tune/messages.hpp"

namespace isotach::tuning {
namespace {

bool is_sound(const Evaluation& evaluation, const SearchSpace& space) {
  const auto is_within = [](std::uint32_t place, const expr::Parameter& parameter) {
    return place < parameter.values.size();
  };
  const auto is_time = [](double seconds) { return seconds > 0; };
  return std::ranges::equal(evaluation.point, space.parameters(), is_within) &&
         space.contains(evaluation.point) && std::ranges::all_of(evaluation.samples, is_time) &&
         (evaluation.verdict != Verdict::ok || !evaluation.samples.empty());
}

std::vector<Evaluation> read_evaluations(std::istream& file, const SearchSpace& space) {
  std::vector<Evaluation> evaluations;
  std::set<Point> seen;  // two runs of one command may have shared the file
  for (std::string line; std::getline(file, line);) {
    try {
      Evaluation evaluation = decode_evaluation(parse_json(line, "a journal"));
      if (is_sound(evaluation, space) && seen.insert(evaluation.point).second)
        evaluations.push_back(std::move(evaluation));
    } catch (const std::exception&) {
      // Its candidate is simply evaluated again.
    }
  }
  return evaluations;
}

}  // namespace

Journal::Journal(const std::string& identity, const SearchSpace& space, bool resume) {
  const std::optional<std::filesystem::path> cache = cache_folder();
  if (!cache) return;
  const std::string header = json_line({{"schema", 1}, {"run", identity}});
  path_ = *cache / "runs" / fmt::format("{:016x}.jsonl", stable_hash(header));

  std::ifstream old(path_);
  std::string first_line;
  const bool continues = resume && std::getline(old, first_line) && first_line + '\n' == header;
  if (continues) earlier_ = read_evaluations(old, space);

  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  file_.open(path_, continues ? std::ios::app : std::ios::trunc);
  file_ << (continues ? "\n" : header) << std::flush;
}

void Journal::append(const Evaluation& evaluation) {
  file_ << json_line(encode(evaluation)) << std::flush;
}

void Journal::finish() {
  file_.close();
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove(path_, ignored);
}

}  // namespace isotach::tuning
