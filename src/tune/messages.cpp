#include "tune/messages.hpp"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

namespace isotach::tuning {
namespace {

constexpr std::array<std::string_view, 5> verdict_names{"ok", "compile", "correctness", "runtime",
                                                        "timeout"};

Json encode(const user::KernelName& kernel, const user::Launch& launch) {
  return {{"file", kernel.file.string()},
          {"entry", kernel.entry},
          {"device", kernel.device},
          {"launch", to_json(launch)}};
}

std::pair<user::KernelName, user::Launch> decode_kernel(const Json& json) {
  const user::KernelName kernel{json.at("file").get<std::string>(), json.at("entry"),
                                json.at("device")};
  return {kernel, user::launch_from_json(json.at("launch"), kernel, "")};
}

Json encode_work(const GemmTask& task) {
  const GemmShape& s = task.shape;
  Json json{{"gemm", {s.m, s.n, s.k, s.batch, s.transpose_a, s.transpose_b, s.row_major}},
            {"dtype", name_of(task.type)}};
  // This text names a run's journal, so a task without these must read as it always has.
  if (s.wide_result) json["wide_result"] = true;
  if (s.precision != Precision::exact) json["precision"] = name_of(s.precision);
  return json;
}

Json encode_work(const StreamTask& task) {
  return {{"stream", task.op}, {"size", task.size}, {"dtype", name_of(task.type)}};
}

Json encode_work(const KernelTask& task) {
  Json json{{"kernel", encode(task.kernel, task.launch)},
            {"conditions", task.conditions},
            {"parameters", Json::object()},
            {"defaults", Json::object()},
            {"expected", Json::object()}};
  for (const auto& [name, values] : task.parameters)
    json["parameters"][name] = expr::to_json({values});
  for (const auto& [name, value] : task.defaults) json["defaults"][name] = expr::to_json(value);
  for (const auto& [name, file] : task.expected) json["expected"][name] = file.string();
  if (task.reference) json["reference"] = encode(*task.reference, task.reference_launch);
  if (task.tolerance.relative) json["rtol"] = *task.tolerance.relative;
  if (task.tolerance.absolute) json["atol"] = *task.tolerance.absolute;
  return json;
}

KernelTask decode_kernel_task(const Json& json) {
  KernelTask task;
  std::tie(task.kernel, task.launch) = decode_kernel(json.at("kernel"));
  json.at("conditions").get_to(task.conditions);
  for (const auto& item : json.at("parameters").items()) {
    task.parameters.push_back(
        {item.key(), std::get<expr::Value::List>(expr::from_json(item.value()).data)});
  }
  for (const auto& item : json.at("defaults").items())
    task.defaults[item.key()] = expr::from_json(item.value());
  for (const auto& item : json.at("expected").items())
    task.expected[item.key()] = item.value().get<std::string>();
  if (json.contains("reference"))
    std::tie(task.reference, task.reference_launch) = decode_kernel(json.at("reference"));
  if (json.contains("rtol")) task.tolerance.relative = json.at("rtol").get<double>();
  if (json.contains("atol")) task.tolerance.absolute = json.at("atol").get<double>();
  return task;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return verdict_names.at(static_cast<std::size_t>(verdict));
}

Json encode(const Task& task) {
  Json json = std::visit([](const auto& work) { return encode_work(work); }, task.work);
  json.update({{"device", task.device},
               {"variant", task.preference.variant},
               {"config", task.preference.config},
               {"from_scratch", task.from_scratch}});
  return json;
}

Task decode_task(const Json& json) {
  Task task{.device = json.at("device"),
            .preference = {json.at("variant"), json.at("config").get<Config>()},
            .from_scratch = json.at("from_scratch")};
  if (json.contains("kernel")) {
    task.work = decode_kernel_task(json);
    return task;
  }
  const DType type = parse_dtype(json.at("dtype").get<std::string>());
  if (json.contains("stream")) {
    task.work = StreamTask{type, json.at("stream").get<StreamOp>(), json.at("size")};
  } else {
    const Json& s = json.at("gemm");
    task.work = GemmTask{
        type,
        {s.at(0), s.at(1), s.at(2), s.at(3), s.at(4), s.at(5), s.at(6),
         json.value("wide_result", false), parse_precision(json.value("precision", "exact"))}};
  }
  return task;
}

Json encode(const Evaluation& evaluation) {
  return {{"point", evaluation.point},
          {"verdict", name_of(evaluation.verdict)},
          {"note", evaluation.note},
          {"samples", evaluation.samples},
          {"compile_seconds", evaluation.compile_seconds},
          {"verify_seconds", evaluation.verify_seconds},
          {"unix_time", evaluation.unix_time}};
}

Evaluation decode_evaluation(const Json& json) {
  const auto* verdict = std::ranges::find(verdict_names, json.at("verdict").get<std::string>());
  ensure(verdict != verdict_names.end(), "an evaluation has an unknown verdict");
  return {.point = json.at("point").get<Point>(),
          .verdict = static_cast<Verdict>(verdict - verdict_names.begin()),
          .note = json.value("note", ""),
          .samples = json.value("samples", std::vector<double>()),
          .compile_seconds = json.value("compile_seconds", 0.0),
          .verify_seconds = json.value("verify_seconds", 0.0),
          .unix_time = json.value("unix_time", 0.0)};
}

Json encode(const Error& error) {
  return {{"kind", error.kind()}, {"problem", error.problem()}, {"remedy", error.remedy()}};
}

Error decode_error(const Json& json) {
  return {json.at("kind").get<ErrorKind>(), json.at("problem").get<std::string>(),
          json.at("remedy").get<std::string>()};
}

}  // namespace isotach::tuning
