#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"
#include "measure/statistics.hpp"

namespace isotach {

enum class Status : std::uint8_t { ok, wrong, skipped, failed };

std::string_view name_of(Status status);

/// The work that one run does, the same for whoever does it.
struct Workload {
  std::string name;  ///< "gemm", "triad", "launch"
  std::optional<DType> type{};
  std::optional<GemmShape> shape{};
  std::optional<u64> size{};
  double amount = 0;
  std::string unit{};   ///< Of `amount` a second: "flop/s"
  std::string label{};  ///< The user's own words for it, which are no part of its title.

  /// "gemm f32 4096x4096x4096 NN row"
  std::string title() const;
};

Workload gemm_workload(DType type, const GemmShape& shape);
Workload stream_workload(const StreamProblem& problem);

/// "NT"
std::string transposes_of(const GemmShape& shape);

struct Baseline {
  std::string name;
  std::string device;
  double rate = 0;
  Ratio ratio;            ///< Our speed over its.
  std::string library{};  ///< Which one ran, where `name` stands for the better of several.
  std::optional<double> relative_error{};
};

/// One variant on one workload and device. It has samples only if its status is ok.
struct Result {
  Workload workload;
  std::string device;
  std::string variant{};
  Config config{};
  bool device_clock = false;
  Status status = Status::ok;
  std::string note{};             ///< Why it is not ok.
  std::vector<double> samples{};  ///< Seconds per run.
  std::optional<Baseline> baseline{};
  std::string baseline_note{};             ///< Why there is none, where one would be expected.
  std::optional<double> relative_error{};  ///< Of a GEMM: |error| / |true result|, on a sample.
  bool is_peer = false;                    ///< It is another's library, shown beside ours.
  bool is_users = false;                   ///< It is a kernel of the user's own, shown beside ours.
  bool is_bad_input = false;               ///< It failed by the fault of a user's file or flags.

  double seconds() const { return median(samples); }
  double rate() const { return workload.amount / seconds(); }

  /// Names the row, to find it again in another run.
  std::string key() const;
};

}  // namespace isotach
