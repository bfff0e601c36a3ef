#include "report/fleet.hpp"

#include <map>

#include <fmt/format.h>

#include "report/layout.hpp"
#include "report/units.hpp"

namespace isotach::report {
namespace {

Ratio beside_median(const Row& row) {
  const Field standing = row.record["fleet"];
  return standing["ratio"].within(standing["interval"]);
}

std::string work_and_device(const Row& row) { return row.title() + ", " + row.device; }

std::map<u64, const Row*> lowest_of_each_rank(const RowGroup& rows) {
  std::map<u64, const Row*> lowest;
  for (const Row* row : rows) {
    if (!row->timing || !row->record["fleet"]) continue;
    const Row*& known = lowest[row->record["rank"].count()];
    if (known == nullptr || beside_median(*row).value < beside_median(*known).value) known = row;
  }
  return lowest;
}

}  // namespace

Html fleet_section(const Field& document, const RowGroup& rows) {
  const Field fleet = document["fleet"];
  if (!fleet) return {};
  const std::map<u64, const Row*> lowest = lowest_of_each_rank(rows);
  std::vector<Bar> bars;
  std::vector<Cells> cells{{"rank", "host", "device", "verdict", "lowest on", "note"}};
  for (const Field& rank : document["ranks"].items()) {
    const u64 number = rank["rank"].count();
    const std::string verdict = rank["verdict"].text();
    const auto found = lowest.find(number);
    Bar& bar = bars.emplace_back(Bar{fmt::format("rank {} on {}", number, rank["host"].text()),
                                     verdict_badge(verdict == "ok" ? "" : verdict)});
    cells.push_back({std::to_string(number), rank["host"].text(), rank["device"].text_or_empty(),
                     verdict_badge(verdict),
                     found != lowest.end() ? work_and_device(*found->second) : "",
                     rank["note"].text_or_empty()});
    if (found == lowest.end() || verdict == "wrong" || verdict == "failed") continue;
    bar.end = beside_median(*found->second);
    // Not in its API's colour, which would make a sound rank stand out.
    bar.paint = verdict == "slow" ? Paint::fault : Paint::reference;
    bar.text += " " + tag("b", typeset_ratio(bar.end->value));
  }
  const double slow_by = fleet["slow_by"].amount();
  return section(
      "The fleet",
      fmt::format("A device is slow if the whole interval of its speed is under the dashed line, "
                  "{:g}% below the median of like devices. It is unclear if its interval "
                  "spans that line.",
                  100 * slow_by),
      gallery(figure("Each rank's lowest speed, as a share of the median", {},
                     bar_chart(bars, 1 - slow_by))) +
          table(cells, "rllltt") + bullets(fleet["notes"].texts()));
}

Html searchers_section(const Field& ranks) {
  std::vector<Cells> cells{{"rank", "host", "device", "evaluated", "speed", "verdict", "note"}};
  for (const Field& rank : ranks.items()) {
    cells.push_back({std::to_string(rank["rank"].count()), rank["host"].text(),
                     rank["device"].text_or_empty(), std::to_string(rank["evaluated"].count()),
                     rank["speed"] ? typeset_ratio(rank["speed"].amount()) : "",
                     verdict_badge(rank["verdict"].text()), rank["note"].text_or_empty()});
  }
  return section("The ranks that shared the search", {}, table(cells, "rllrrlt"));
}

}  // namespace isotach::report
