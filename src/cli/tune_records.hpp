#pragma once

#include <span>
#include <string>

#include "cli/output.hpp"
#include "tune/tuner.hpp"

// What `tune` found, for people and for programs. docs/tuning.md describes each field.
namespace isotach::cli {

std::string to_text(const tuning::Tuned& tuned);
std::string progress_bar(const tuning::Progress& progress);

/// Each search in "results", under the first one's best and the totals of all.
Json to_json(std::span<const tuning::Tuned> searches);

/// One row for each evaluation.
Rows to_csv(std::span<const tuning::Tuned> searches);

}  // namespace isotach::cli
