#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "measure/contest.hpp"
#include "measure/hardware.hpp"

namespace isotach {

struct BenchSettings {
  Preference preference{};
  /// Whether the user named the devices. If so, work that one cannot do is an error, not a skip.
  bool devices_are_named = false;
  u64 seed = 0;
  /// Told the title of each workload as it starts.
  std::function<void(const std::string&)> on_start = [](const std::string&) {};
};

/// Runs the built-in workloads on one piece of hardware, under each of its APIs.
class Bench {
 public:
  Bench(Hardware hardware, BenchSettings settings);

  std::vector<Result> gemm(DType type, const GemmShape& shape);
  std::vector<Result> stream(DType type, u64 size);
  std::vector<Result> launch();

 private:
  using Prepare = std::function<void(Entrant&, const std::shared_ptr<Context>&)>;

  /// An entrant that `prepare` has filled in, or one that says why it could not.
  Entrant enter(const Workload& workload, const DeviceInfo& device, bool is_required,
                const Prepare& prepare);
  std::vector<Entrant> enter_all(const Workload& workload, const Prepare& prepare);

  Hardware hardware_;
  BenchSettings settings_;
  Sampling sampling_;
  std::map<std::string, std::shared_ptr<Context>> open_;  ///< Kept open between workloads.
};

}  // namespace isotach
