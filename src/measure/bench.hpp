#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "measure/contest.hpp"
#include "measure/hardware.hpp"
#include "measure/own_gemm.hpp"

namespace isotach {

struct BenchSettings {
  Preference preference{};
  /// Whether the user named the devices. If so, work that one cannot do is an error, not a skip.
  bool devices_are_named = false;
  /// Such an error marks its row as bad input, and does not end the run.
  bool keeps_going = false;
  u64 seed = 0;
  /// Timed beside our GEMMs, each on the device that it names.
  std::vector<OwnGemm> own_gemms{};
  /// Told the title of each workload as it starts.
  std::function<void(const std::string&)> on_start = [](const std::string&) {};
};

/// Runs the built-in workloads on one piece of hardware, under each of its APIs.
class Bench {
 public:
  Bench(Hardware hardware, BenchSettings settings);

  std::vector<Result> gemm(DType type, const GemmShape& shape);
  /// Compiles CUDA's kernels for these on all cores. One at a time, they would take longer than
  /// measuring does. Whatever goes wrong is left for `gemm` to report.
  void compile_gemms(DType type, std::span<const GemmShape> shapes);
  /// Each device's rungs from the lowest up, and then the vendor's library if there is one. A
  /// preferred variant is the only rung, and a preferred configuration alone is the top rung's.
  std::vector<Result> ladder(DType type, const GemmShape& shape);
  /// Every variant of each device, unless one is preferred.
  std::vector<Result> stream(DType type, u64 size);
  std::vector<Result> launch();

  /// Of the hardware's memory, from any API that has run so far and tells it, else 0.
  double peak_bytes_per_second() const;

 private:
  using Prepare = std::function<void(Entrant&, const std::shared_ptr<Context>&)>;

  /// An entrant that `prepare` has filled in, or one that says why it could not.
  Entrant enter(const Workload& workload, const DeviceInfo& device, bool is_required,
                const Prepare& prepare);
  std::vector<Entrant> enter_all(const Workload& workload, const Prepare& prepare);

  using FixtureOn = std::function<std::shared_ptr<Fixture>(const std::shared_ptr<Context>&)>;
  std::vector<Entrant> enter_stream(const StreamProblem& problem, const FixtureOn& fixture_on);

  /// One GEMM problem, and its operands on each device that has asked for them.
  struct Product;

  Entrant enter_gemm(Product& product, const DeviceInfo& device, const Preference& preference);
  Entrant enter_own(const Product& product, const DeviceInfo& device, const OwnGemm& own);
  Entrant enter_library(Product& product, const DeviceInfo& device, const GemmVariant& library);
  /// Times `entrants` and the user's own GEMMs against the vendor's, or else against CLBlast.
  std::vector<Result> hold_gemm_contest(Product& product, std::vector<Entrant> entrants,
                                        bool lists_vendor);

  Hardware hardware_;
  BenchSettings settings_;
  Sampling sampling_;
  std::map<std::string, std::shared_ptr<Context>> open_;  ///< Kept open between workloads.
};

}  // namespace isotach
