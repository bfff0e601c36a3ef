#include "cli/study_tables.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/study_records.hpp"
#include "cli/tables.hpp"

namespace isotach::cli {
namespace {

using explain::Cause;
using explain::Inspection;
using explain::Study;

constexpr std::string_view unavailable = "unavailable";

std::string count_text(const std::optional<u64>& count) {
  return count ? fmt::to_string(*count) : std::string(unavailable);
}

std::string threads_text(const Study& study) {
  const std::optional<Dim3>& threads = study.inspection.threads;
  if (!threads) return std::string(unavailable);
  return fmt::format("{}x{}x{}", threads->x, threads->y, threads->z);
}

std::string occupancy_text(const Study& study) {
  if (!study.occupancy) return std::string(unavailable);
  return fmt::format("{:.1f}% ({})", 100 * study.occupancy->fraction(),
                     fmt::join(study.occupancy->limiters, ", "));
}

std::string instructions_text(const Study& study) {
  std::vector<std::string> totals;
  for (const explain::InstructionMix& mix : study.inspection.mixes)
    totals.push_back(fmt::format("{} {}", total_of(mix), mix.listing));
  return totals.empty() ? std::string(unavailable) : fmt::to_string(fmt::join(totals, ", "));
}

/// Of the listing nearest to the hardware.
std::span<const explain::InstructionCount> kinds_of(const Study& study) {
  if (study.inspection.mixes.empty()) return {};
  return study.inspection.mixes.back().kinds;
}

std::string name_of(const explain::MemoryAccess& access) {
  return fmt::format("{} {}s", access.space, access.is_store ? "store" : "load");
}

std::string count_text(const Study& study, const std::string& kind) {
  const std::span kinds = kinds_of(study);
  const auto found = std::ranges::find(kinds, kind, &explain::InstructionCount::kind);
  return found != kinds.end() ? fmt::to_string(found->count) : "";
}

std::string widths_text(const Study& study, const std::string& name) {
  std::vector<std::string> widths;
  for (const explain::MemoryAccess& access : study.inspection.accesses) {
    if (name_of(access) == name)
      widths.push_back(fmt::format("{} of {} bytes", access.count, access.bytes));
  }
  return fmt::to_string(fmt::join(widths, ", "));
}

/// Lines of at most 100 characters, each after `indent`.
std::string wrapped(std::string_view text, std::string_view indent) {
  constexpr std::size_t width = 100;
  std::string lines;
  std::string line;
  for (const std::string_view word : split(text, ' ')) {
    if (!line.empty() && indent.size() + line.size() + word.size() >= width)
      lines += fmt::format("{}{}\n", indent, std::exchange(line, {}));
    line += fmt::format("{}{}", line.empty() ? "" : " ", word);
  }
  return fmt::format("{}{}{}\n", lines, indent, line);
}

}  // namespace

std::string format_ratio(const Ratio& ratio) {
  return fmt::format("{:#.3g} ({:#.3g}-{:#.3g})", ratio.value, ratio.low, ratio.high);
}

std::string code_table(std::span<const TitledStudy> studies) {
  Rows rows{{""}};
  for (const TitledStudy& column : studies) rows.front().push_back(column.title);
  const auto add = [&](const std::string& label,
                       const std::function<std::string(const Study&)>& cell_of) {
    if (std::ranges::any_of(rows, [&](const auto& row) { return row.front() == label; })) return;
    std::vector<std::string>& row = rows.emplace_back(1, label);
    for (const TitledStudy& column : studies) row.push_back(cell_of(*column.study));
  };
  const auto add_count = [&](const char* label, std::optional<u64> explain::Resources::* count) {
    add(label, [&](const Study& study) { return count_text(study.inspection.resources.*count); });
  };
  const auto add_amd_count = [&](const char* label, u64 explain::AmdResources::* count) {
    const auto cell_of = [&](const Study& study) {
      const std::optional<explain::AmdResources>& amd = study.inspection.resources.amd;
      return amd && (*amd).*count != 0 ? fmt::to_string((*amd).*count) : "";
    };
    if (std::ranges::any_of(studies, [&](const auto& one) { return !cell_of(*one.study).empty(); }))
      add(label, cell_of);
  };
  const bool is_all_amd = std::ranges::all_of(studies, [](const TitledStudy& column) {
    return column.study->inspection.resources.amd.has_value();
  });
  add("threads", threads_text);
  add_amd_count("wave size", &explain::AmdResources::wave_size);
  add_count(is_all_amd ? "VGPRs" : "registers", &explain::Resources::registers);
  add_amd_count("AGPRs", &explain::AmdResources::agprs);
  add_amd_count("SGPRs", &explain::AmdResources::sgprs);
  add_count(is_all_amd ? "LDS bytes" : "shared bytes", &explain::Resources::shared_bytes);
  add_count("spilled bytes", &explain::Resources::spill_bytes);
  add_count("local bytes", &explain::Resources::local_bytes);
  add_count("parameters", &explain::Resources::parameters);
  add("occupancy", occupancy_text);
  add("instructions", instructions_text);
  for (const TitledStudy& column : studies) {
    for (const explain::InstructionCount& wanted : kinds_of(*column.study)) {
      add("  " + wanted.kind, [&](const Study& study) { return count_text(study, wanted.kind); });
    }
  }
  for (const TitledStudy& column : studies) {
    for (const explain::MemoryAccess& wanted : column.study->inspection.accesses) {
      add(name_of(wanted), [&](const Study& study) { return widths_text(study, name_of(wanted)); });
    }
  }
  return format_table(rows, std::string(studies.size() + 1, 'l'));
}

std::string source_tables(const Inspection& inspection) {
  Rows arrays{{"local array", "bytes"}};
  for (const auto& [name, bytes] : inspection.local_arrays)
    arrays.push_back({name.empty() ? "unnamed" : name, fmt::to_string(bytes)});
  Rows loops{{"loop", "unrolled", ""}};
  for (const explain::Loop& loop : inspection.loops) {
    loops.push_back(
        {loop.line != 0 ? fmt::format("{}:{}", loop.file, loop.line) : "somewhere",
         std::string(loop.unrolling == explain::Unrolling::unknown ? unavailable
                                                                   : cli::name_of(loop.unrolling)),
         loop.text});
  }
  return (arrays.size() > 1 ? '\n' + format_table(arrays, "lr") : "") +
         (loops.size() > 1 ? '\n' + format_table(loops, "lll") : "");
}

std::string roofline_text(const Study& study) {
  if (!study.roofline) return "";
  const explain::Roofline& roofline = *study.roofline;
  const auto row = [&](std::string label, double amount, double peak, std::string_view unit) {
    const double rate = amount / roofline.seconds;
    return std::vector{std::move(label), format_rate(rate, unit), format_rate(peak, unit),
                       fmt::format("{:.1f}%", 100 * rate / peak)};
  };
  Rows rows{{"roofline", "reached", "ceiling", "share"},
            row(fmt::format("{} arithmetic", isotach::name_of(roofline.type)), roofline.flops,
                roofline.peak_flops, "flop/s"),
            row("memory", roofline.bytes, roofline.peak_bytes, "byte/s")};
  std::string limit = fmt::format("With {:.3g} flops a byte it is bound by {}, which",
                                  roofline.bytes > 0 ? roofline.flops / roofline.bytes : 0,
                                  roofline.is_memory_bound() ? "memory" : "arithmetic");
  if (!roofline.has_flops) {
    rows[1][1] = rows[1][3] = unavailable;
    limit = "Memory alone";
  }
  return fmt::format("\n{}{} allows {}. It takes {}.\n", format_table(rows, "lrrr"), limit,
                     trim(format_seconds(roofline.floor_seconds())),
                     trim(format_seconds(roofline.seconds)));
}

std::string causes_text(const Study& study, const std::string& rival) {
  std::string text;
  int rank = 0;
  for (const Cause& cause : study.causes()) {
    text += fmt::format("{}. {}: ", ++rank, cause.name);
    text += cause.speedup ? fmt::format("speed-up {}", format_ratio(*cause.speedup))
                          : "read from the listing, not measured";
    if (cause.remaining)
      text += fmt::format(", to {} of the speed of {}", format_ratio(*cause.remaining), rival);
    text += '\n' + wrapped(cause.advice, "   ");
  }
  if (text.empty()) text = "None was found.\n";
  for (const Cause& tried : study.findings.cleared) {
    text += fmt::format("Not a cause: {}, speed-up {}\n", tried.name,
                        format_ratio(tried.speedup.value_or(Ratio{})));
  }
  return text;
}

std::string caveats_text(std::span<const TitledStudy> studies) {
  std::set<std::string> seen;
  std::string text;
  for (const TitledStudy& column : studies) {
    for (const std::string& caveat : column.study->caveats()) {
      if (seen.insert(caveat).second) text += wrapped(caveat, "  ").replace(0, 1, "-");
    }
  }
  return text.empty() ? "" : "\nNotes:\n" + text;
}

std::string side_by_side(std::span<const explain::Listing> columns) {
  constexpr std::size_t widest = 100;
  Rows rows(1);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    rows.front().push_back(columns[column].kind);
    const std::vector<std::string_view> lines = split(trim(columns[column].text), '\n');
    rows.resize(std::max(rows.size(), lines.size() + 1), std::vector<std::string>(columns.size()));
    for (std::size_t i = 0; i < lines.size(); ++i) {
      std::string line(trim(lines[i]).substr(0, widest));
      std::ranges::replace(line, '\t', ' ');
      rows[i + 1][column] = std::move(line);
    }
  }
  return format_table(rows, std::string(columns.size(), 'l'));
}

}  // namespace isotach::cli
