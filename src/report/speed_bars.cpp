#include "report/speed_bars.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "report/layout.hpp"
#include "report/sizes.hpp"
#include "report/units.hpp"

namespace isotach::report {
namespace {

using LabelOf = std::function<std::string(const Row&)>;

std::string runner_and_variant(const Row& row) { return row.runner() + ' ' + row.variant; }

bool has_speed_unit(const Row& row) { return !format_rate(1, row.unit).empty(); }

Html speed_words(const Row& row) {
  if (!row.timing) return row.remarks();
  const Row::Rival* baseline = row.baseline();
  return row.remarks() + " " + format_rate(row.timing->rate.value, row.unit) + " " +
         tag("b", baseline != nullptr ? typeset_ratio(baseline->ratio.value) : "");
}

/// Speeds on one problem. A baseline that is not itself a row gets a bar too.
Html speeds_chart(const RowGroup& rows, const LabelOf& label_of) {
  std::vector<Bar> bars;
  std::map<double, Bar> rivals;
  for (const Row* row : rows) {
    bars.push_back({label_of(*row), speed_words(*row), row->paint(),
                    row->timing ? std::optional(row->timing->rate) : std::nullopt});
    // In a fleet each rank has its own, and its ratio says enough.
    if (const Row::Rival* rival = row->baseline(); rival != nullptr && !row->record["rank"]) {
      rivals[rival->rate] = {rival->name,
                             Html(format_rate(rival->rate, row->unit) + " ") + tag("b", {}),
                             Paint::reference, exactly(rival->rate)};
    }
  }
  for (const auto& [rate, bar] : rivals) {
    const auto is_it = [&, rate = rate](const Row* row) {
      return row->is_peer && row->timing && row->timing->rate.value == rate;
    };
    if (std::ranges::none_of(rows, is_it)) bars.push_back(bar);
  }
  return bar_chart(bars, rivals.size() == 1 ? std::optional(rivals.begin()->first) : std::nullopt);
}

std::string problem_label(const Row& row) {
  const std::string label = row.record["label"].text_or_empty();
  return fmt::format("{}{}{}", row.workload == "gemm" ? "" : row.workload + ' ', row.extent,
                     label.empty() ? "" : " (" + label + ")");
}

/// One contender on many problems, whose speeds may be far apart.
Html ratios_figure(const RowGroup& rows) {
  std::vector<Bar> bars;
  std::set<std::string> rivals;
  for (const Row* row : rows) {
    const Row::Rival* rival = row->baseline();
    bars.push_back({problem_label(*row), speed_words(*row), row->paint(),
                    rival != nullptr ? std::optional(rival->ratio) : std::nullopt});
    if (rival != nullptr) rivals.insert(row->record["baseline"]["name"].text());
  }
  if (rivals.empty()) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (const auto& timing = rows[i]->timing) bars[i].end = timing->rate;
    }
  }
  const Row& first = *rows.front();
  return figure(fmt::format("{} {} on {}{}", first.part, first.arithmetic, first.contender(),
                            rivals.empty() ? "" : ", over " + *rivals.begin()),
                hardware_caption(first),
                bar_chart(bars, rivals.empty() ? std::nullopt : std::optional(1.0)));
}

Html problem_figure(const RowGroup& rows) {
  const Row& first = *rows.front();
  const std::string label = first.record["label"].text_or_empty();
  return figure(first.title() + (label.empty() ? "" : " (" + label + ")"), hardware_caption(first),
                speeds_chart(rows, runner_and_variant));
}

/// Of one kind of work on one piece of hardware.
Html family_figures(RowGroup rows) {
  // The smaller sizes of a sweep are in its plot.
  const double largest = std::ranges::max(rows, {}, &Row::size)->size;
  if (is_sweep(rows)) std::erase_if(rows, [&](const Row* row) { return row->size < largest; });
  const auto problems = grouped(rows, [](const Row* row) { return row->title(); });
  const auto contenders = grouped(rows, [](const Row* row) { return row->contender(); });
  Html figures;
  if (problems.size() > 1 && contenders.size() <= 2 && problems.size() > contenders.size()) {
    for (const RowGroup& contender : contenders) figures += ratios_figure(contender);
  } else {
    for (const RowGroup& problem : problems) figures += problem_figure(problem);
  }
  return figures;
}

/// A chart of rows that were all skipped would show nothing that the table does not.
bool has_any_run(const RowGroup& rows) {
  return std::ranges::any_of(rows, [](const Row* row) { return row->status != "skipped"; });
}

}  // namespace

Html vendor_section(const RowGroup& rows) {
  RowGroup wanted = rows;
  std::erase_if(wanted,
                [](const Row* row) { return !has_speed_unit(*row) || row->part == "ladder"; });
  Html figures;
  for (const RowGroup& family : grouped(wanted, [](const Row* row) {
         return std::tuple(row->place.hardware, row->part, row->unit, row->arithmetic);
       })) {
    if (has_any_run(family)) figures += family_figures(family);
  }
  return section("APIs against the vendor",
                 "Longer is faster. Ratios in bold are to the baseline, timed in the same rounds: "
                 "the vendor's library for GEMM, the driver's copy for STREAM, and float4 for "
                 "vector maths. A dashed line marks it where the bars share one, and a whisker is "
                 "a 99% interval.",
                 gallery(figures));
}

Html ladder_section(const RowGroup& rows) {
  RowGroup rungs = rows;
  std::erase_if(rungs, [](const Row* row) { return row->part != "ladder"; });
  Html figures;
  for (const RowGroup& ladder :
       grouped(rungs, [](const Row* row) { return std::pair(row->title(), row->runner()); })) {
    const Row& first = *ladder.front();
    if (!has_any_run(ladder) || std::ranges::all_of(ladder, &Row::is_peer)) continue;
    figures += figure(fmt::format("{} on {}", first.title(), first.runner()),
                      hardware_caption(first), speeds_chart(ladder, &Row::variant));
  }
  return section("The ladder",
                 "Each rung adds one idea to the rung before it. Longer is faster, and the dashed "
                 "line is the vendor's library, where there is one.",
                 gallery(figures));
}

Html latency_section(const RowGroup& rows) {
  RowGroup wanted = rows;
  std::erase_if(wanted, [](const Row* row) { return has_speed_unit(*row); });
  Html figures;
  for (const RowGroup& problem : grouped(
           wanted, [](const Row* row) { return std::pair(row->place.hardware, row->title()); })) {
    if (!has_any_run(problem)) continue;
    std::vector<Bar> bars;
    for (const Row* row : problem) {
      Bar& bar = bars.emplace_back(Bar{runner_and_variant(*row), row->remarks(), row->paint()});
      if (!row->timing) continue;
      bar.end = row->timing->seconds;
      bar.text += " " + typeset_seconds(row->timing->seconds.value);
    }
    figures +=
        figure(problem.front()->title(), hardware_caption(*problem.front()), bar_chart(bars));
  }
  return section("Times", "Shorter is faster.", gallery(figures));
}

}  // namespace isotach::report
