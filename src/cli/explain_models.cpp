#include "cli/explain_models.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/study_records.hpp"
#include "cli/study_tables.hpp"
#include "explain/inspect_sycl.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/stream/variants.hpp"

namespace isotach::cli {
namespace {

Target as_sycl(Target gpu) {
  gpu.dialect = Dialect::sycl;
  gpu.features = portable_features(Dialect::sycl);
  return gpu;
}

/// Only the default variants are printed in SYCL's styles.
bool has_styles(const explain::Specimen& specimen) {
  const std::string& variant = specimen.row().variant;
  return specimen.target().dialect == Dialect::cuda && !specimen.request() &&
         (variant == kernels::tiled_gemm().name() || variant == kernels::vector_stream().name() ||
          variant == kernels::tree_dot().name());
}

std::vector<Model> study_styles(const explain::Specimen& cuda, const std::string& architecture) {
  std::vector<Model> models;
  std::vector<std::shared_ptr<const Source>> sources;
  for (const char* variant : {"usm", "accessor"}) {
    for (const int bits : {32, 64}) {
      tuning::Task task = cuda.task();
      task.preference = {variant, cuda.row().config};
      task.preference.config["index_bits"] = bits;
      const explain::Specimen styled(std::move(task), as_sycl(cuda.target()));
      models.push_back({fmt::format("sycl {}, {}-bit", variant, bits),
                        Dialect::sycl,
                        variant,
                        styled.row().config,
                        {}});
      sources.push_back(styled.source());
    }
  }
  std::vector<explain::Inspection> inspections =
      explain::inspect_sycl_for_nvidia(sources, architecture);
  for (std::size_t i = 0; i < models.size(); ++i)
    models[i].study = explain::study_of(std::move(inspections[i]), architecture);
  return models;
}

}  // namespace

Target target_for_variant(const Target& gpu, const std::string& variant) {
  // Dot has all the names that the others have.
  const bool is_sycl =
      std::ranges::count(kernels::sycl_streams(StreamOp::dot), variant, &StreamVariant::name) != 0;
  return is_sycl && gpu.vendor == Vendor::nvidia ? as_sycl(gpu) : gpu;
}

bool wants_models(const ExplainFlags& flags, const explain::Specimen& specimen) {
  if (has_styles(specimen))
    return flags.models || (flags.subject == "triad" && specimen.task().preference.empty());
  if (!flags.models) return false;
  throw Error(
      ErrorKind::invalid_argument,
      fmt::format("--models sets one of our CUDA kernels beside its SYCL, and {} for {} has "
                  "no such twins",
                  specimen.title(), specimen.target().name),
      "name gemm or a STREAM kernel, with --arch sm_90 or --device cuda, and no --variant");
}

std::vector<Model> study_models(const ExplainFlags& flags, const explain::Specimen& specimen,
                                explain::Study& study) {
  std::vector<Model> models;
  try {
    models = study_styles(specimen, study.architecture);
  } catch (const Error& error) {
    if (flags.models && error.kind() != ErrorKind::device) throw;
    if (flags.models)
      study.inspection.notes.push_back(fmt::format("SYCL's columns are missing: {}", error.what()));
  }
  std::vector<std::string>& notes = study.inspection.notes;
  for (const Model& model : models) {
    for (const std::string& note : model.study.notes()) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  const Result& row = specimen.row();
  models.insert(models.begin(), {"cuda", Dialect::cuda, row.variant, row.config, study});
  return models;
}

std::string models_table(std::span<const Model> models) {
  std::vector<TitledStudy> columns;
  for (const Model& model : models) columns.push_back({model.title, &model.study});
  return code_table(columns);
}

std::string other_listings(std::span<const Model> models, std::span<const std::string> kinds) {
  std::string text;
  for (const Model& model : models) {
    for (const auto& [kind, listing] : model.study.inspection.listings) {
      if (&model != &models.front() && std::ranges::count(kinds, kind) != 0)
        text += fmt::format("\n{} of {}:\n{}", kind, model.title, listing);
    }
  }
  return text;
}

Json to_json(std::span<const Model> models, std::span<const std::string> listings) {
  Json records = Json::array();
  for (const Model& model : models) {
    Json record{{"model", isotach::name_of(model.dialect)},
                {"variant", model.variant},
                {"config", model.config}};
    record.update(to_json(model.study, listings));
    records.push_back(record);
  }
  return records;
}

}  // namespace isotach::cli
