#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "explain/study.hpp"

// `explain` for one of our kernels in CUDA and in each of SYCL's styles, side by side.
namespace isotach::cli {

/// What to compile `variant` for on the GPU that --arch names: SYCL, if only SYCL has it.
Target target_for_variant(const Target& gpu, const std::string& variant);

/// A kernel in one programming model and style.
struct Model {
  std::string title;  ///< "sycl usm, 32-bit"
  Dialect dialect;
  std::string variant;
  Config config;
  explain::Study study;
};

/// Whether to show the models: with --models, and unasked for the plain triad, which is what they
/// are judged by. Throws if --models is given for a kernel that has no others.
bool wants_models(const ExplainFlags& flags, const explain::Specimen& specimen);

/// `specimen` as CUDA, of which `study` is the study, and then in each of SYCL's styles with the
/// same configuration. `study` gains the others' notes. Without SYCL's compiler there is only the
/// first, and with --models a note says why.
std::vector<Model> study_models(const ExplainFlags& flags, const explain::Specimen& specimen,
                                explain::Study& study);

std::string models_table(std::span<const Model> models);

/// Those of all but the first model.
std::string other_listings(std::span<const Model> models, std::span<const std::string> kinds);

Json to_json(std::span<const Model> models, std::span<const std::string> listings);

}  // namespace isotach::cli
