#include "worker/experimenter.hpp"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "backends/registry.hpp"
#include "explain/roofline.hpp"
#include "tune/messages.hpp"

namespace isotach::explain {
namespace {

Spirv capture(const tuning::Task& task) {
  const std::shared_ptr<Context> context = open_device(task.device);
  const Specimen specimen(task, context->target());
  if (const auto request = specimen.request())
    return capture_spirv(*context, user::compile(*request, specimen.target()).module);

  const std::shared_ptr<const Source> source = specimen.source();
  std::vector<Scalar> scalars;  // their values do not reach the compiler
  for (const Parameter& parameter : source->parameters) {
    if (!parameter.is_buffer) scalars.push_back({parameter.type.element});
  }
  return capture_spirv(*context, as_module(*source, scalars));
}

Json encode(const Roofline& roofline) {
  return {{"type", roofline.type},
          {"flops", roofline.flops},
          {"bytes", roofline.bytes},
          {"seconds", roofline.seconds},
          {"peak_flops", roofline.peak_flops},
          {"peak_bytes", roofline.peak_bytes},
          {"notes", roofline.notes},
          {"has_flops", roofline.has_flops}};
}

}  // namespace

Json Experimenter::answer(const Json& request) {
  try {
    task_ = tuning::decode_task(request.at("kernel"));
    return serve(request);
  } catch (const Error& error) {
    return {{"error", tuning::encode(error)}};
  }
}

Json Experimenter::serve(const Json& request) {
  const std::string wish = request.at("lab");
  if (wish == "capture") return {{"words", capture(task_)}};
  if (wish == "roofline") return {{"roofline", encode(place_on_roofline(rig(), wgsl()))}};
  if (wish == "time") return time(request);
  if (wish == "assess") {
    const Prospect& prospect = assess(request.at("change"));
    return {{"open", prospect.is_open}, {"text", prospect.text}};
  }
  verified(request.at("changes").get<Changes>());
  return Json::object();
}

const Rig& Experimenter::rig() {
  if (!rig_) rig_ = std::make_unique<Rig>(task_);
  return *rig_;
}

const Rig& Experimenter::rival(const Json& request) {
  if (!rival_) rival_ = std::make_unique<Rig>(tuning::decode_task(request.at("rival")));
  return *rival_;
}

WgslExperiments* Experimenter::wgsl() {
  if (!wgsl_ && rig().specimen().target().dialect == Dialect::wgsl)
    wgsl_ = std::make_unique<WgslExperiments>(rig());
  return wgsl_.get();
}

const Prospect& Experimenter::assess(Change change) {
  if (!prospects_.contains(change))
    prospects_[change] = wgsl() != nullptr ? wgsl()->assess(change) : Prospect{};
  return prospects_[change];
}

const Prepared& Experimenter::verified(const Changes& changes) {
  if (changes.empty()) return rig().unchanged();
  if (const auto known = verified_.find(changes); known != verified_.end()) return known->second;
  for (const Change change : changes)
    ensure(assess(change).is_open, "an experiment was asked for that must not be run");
  Prepared prepared = wgsl()->prepare(changes);
  // A kernel that relies on zeroed memory may find it so until it has run itself.
  for (int run = 0; run < 2; ++run) {
    if (const auto fault = prepared.fixture->verify(*prepared.executable)) {
      throw Error(ErrorKind::invalid_argument, fmt::format("it changes the output: {}", *fault),
                  "the kernel relies on what was taken out, or has a race");
    }
  }
  return verified_[changes] = std::move(prepared);
}

Json Experimenter::time(const Json& request) {
  std::vector<Entrant> entrants;
  for (const Json& setup : request.at("setups")) {
    const Prepared& prepared = setup.at("rival").get<bool>()
                                   ? rival(request).unchanged()
                                   : verified(setup.at("changes").get<Changes>());
    entrants.push_back({.timing = setup.at("timing"),
                        .fixture = prepared.fixture,
                        .executable = prepared.executable,
                        .is_verified = true});
  }
  Json samples = Json::array();
  for (const Result& result : hold_contest(std::move(entrants), nullptr, {.budget_seconds = 1})) {
    if (result.status != Status::ok)
      throw Error(ErrorKind::device, result.note, "check that the kernel runs with `isotach run`");
    samples.push_back(result.samples);
  }
  return {{"samples", samples}};
}

}  // namespace isotach::explain
