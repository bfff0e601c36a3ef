#pragma once

#include <span>
#include <string>

#include "explain/study.hpp"

// What `explain` and `compare` found, as people read it.
namespace isotach::cli {

struct TitledStudy {
  std::string title;
  const explain::Study* study;
};

/// Resources, occupancy, instructions and the widths of accesses, with a column for each kernel.
std::string code_table(std::span<const TitledStudy> studies);

/// Its local arrays and its loops. Each of these three is empty if there is nothing to say.
std::string source_tables(const explain::Inspection& inspection);
std::string roofline_text(const explain::Study& study);
/// `rival` is empty if there is none.
std::string causes_text(const explain::Study& study, const std::string& rival);

/// The caveats of all of them, each once.
std::string caveats_text(std::span<const TitledStudy> studies);

/// Texts in columns, each under its title.
std::string side_by_side(std::span<const explain::Listing> columns);

/// "1.84 (1.83-1.86)"
std::string format_ratio(const Ratio& ratio);

}  // namespace isotach::cli
