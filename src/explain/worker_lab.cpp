#include "explain/worker_lab.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "backends/registry.hpp"
#include "base/system.hpp"
#include "tune/messages.hpp"
#include "tune/worker_link.hpp"

namespace isotach::explain {

void WorkerLab::start_worker() {
  Command command{tuning::worker_program(), {}, {}};
  if (open_device(kernel_.device)->target().dialect == Dialect::wgsl) {
    tap_ = std::make_unique<TapFolder>();
    command.environment = tap_->environment();
  }
  worker_ = std::make_unique<ChildProcess>(command);
}

Json WorkerLab::ask(Json request) {
  if (!worker_) start_worker();
  request["kernel"] = encode(kernel_);
  if (rival_) request["rival"] = encode(*rival_);
  Channel& channel = worker_->channel();
  channel.send(json_line(request));
  // A request may compile for a minute, and then run each of six setups a dozen times.
  const double patience = 120 + 200 * run_seconds_;
  if (const auto line = channel.receive(host_seconds() + patience)) {
    Json answer = parse_json(*line, "the worker's answer");
    if (!answer.contains("error")) return answer;
    const Error error = tuning::decode_error(answer.at("error"));
    if (error.kind() == ErrorKind::device) worker_.reset();  // its device may run nothing more
    throw Error(error);
  }
  const std::string problem =
      channel.is_closed() ? fmt::format("the worker died ({})", worker_->stop())
                          : fmt::format("the worker did not answer within {:.0f} s", patience);
  worker_.reset();
  throw Error(ErrorKind::device, problem, "check that the kernel runs with `isotach run`");
}

Spirv WorkerLab::capture() { return ask({{"lab", "capture"}}).at("words").get<Spirv>(); }

Roofline WorkerLab::roofline() {
  const Json found = ask({{"lab", "roofline"}}).at("roofline");
  return {.type = found.at("type"),
          .flops = found.at("flops"),
          .bytes = found.at("bytes"),
          .seconds = found.at("seconds"),
          .peak_flops = found.at("peak_flops"),
          .peak_bytes = found.at("peak_bytes"),
          .notes = found.at("notes"),
          .has_flops = found.at("has_flops")};
}

Prospect WorkerLab::assess(Change change) {
  const Json answer = ask({{"lab", "assess"}, {"change", change}});
  return {answer.at("open"), answer.at("text")};
}

void WorkerLab::verify(const Changes& changes) { ask({{"lab", "verify"}, {"changes", changes}}); }

std::vector<std::vector<double>> WorkerLab::time(std::span<const Setup> setups) {
  Json list = Json::array();
  for (const Setup& setup : setups)
    list.push_back(
        {{"changes", setup.changes}, {"timing", setup.timing}, {"rival", setup.is_rival}});
  return ask({{"lab", "time"}, {"setups", list}}).at("samples");
}

}  // namespace isotach::explain
