#include "cli/side_by_side.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/output.hpp"
#include "cli/tables.hpp"

namespace isotach::cli {
namespace {

/// A device, with the variant if that device runs some kernel in more than one way.
std::string model_of(const Result& result, std::span<const Result> all) {
  const auto is_rival = [&](const Result& one, const Result& other) {
    return one.device == result.device && other.device == result.device &&
           one.variant != other.variant && one.workload.title() == other.workload.title();
  };
  const bool has_rivals = std::ranges::any_of(all, [&](const Result& one) {
    return std::ranges::any_of(all, [&](const Result& other) { return is_rival(one, other); });
  });
  return has_rivals ? fmt::format("{} {}", result.device, result.variant) : result.device;
}

std::string cell_of(const Result& result, double peak) {
  if (result.status != Status::ok) return std::string(name_of(result.status));
  std::string text = format_rate(result.rate(), result.workload.unit);
  text.erase(text.find(' '));  // the caption has the unit
  return peak == 0 ? text : fmt::format("{} {:.1f}%", text, 100 * result.rate() / peak);
}

/// Where `name` is in `names`, which gains it if it is new.
std::size_t place_of(const std::string& name, std::vector<std::string>& names) {
  const auto place = narrow<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (place == names.size()) names.push_back(name);
  return place;
}

}  // namespace

std::string side_by_side(std::string_view hardware, std::span<const Result> results, double peak) {
  if (std::ranges::count(results, Status::ok, &Result::status) == 0) return "";
  std::vector<std::string> header{"kernel"};
  std::vector<std::string> kernels;
  Rows rows;
  for (const Result& result : results) {
    if (result.status == Status::skipped) continue;
    const std::size_t row = place_of(result.workload.title(), kernels);
    const std::size_t column = place_of(model_of(result, results), header);
    if (row == rows.size()) rows.push_back({kernels[row]});
    for (std::vector<std::string>& cells : rows) cells.resize(header.size(), "-");
    rows[row][column] = cell_of(result, peak);
  }
  rows.insert(rows.begin(), header);
  const std::string share = peak == 0 ? "whose peak no API tells"
                                      : "and the share of its peak, " + format_rate(peak, "byte/s");
  return fmt::format("\nGB/s on {}, {}\n{}", hardware, share,
                     format_table(rows, "l" + std::string(header.size() - 1, 'r')));
}

}  // namespace isotach::cli
