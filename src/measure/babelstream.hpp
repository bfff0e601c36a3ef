#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/stream/problem.hpp"
#include "runtime/context.hpp"

// BabelStream's method, with our kernels: its arrays, its order of work, its clock and its check.
namespace isotach::babelstream {

/// The order in which they run. All but the last are the classic five.
inline constexpr std::array all_ops{StreamOp::copy,  StreamOp::mul, StreamOp::add,
                                    StreamOp::triad, StreamOp::dot, StreamOp::nstream};

struct Settings {
  DType type = DType::f64;
  u64 size = u64{1} << 25U;
  u64 rounds = 100;
  std::vector<StreamOp> ops{all_ops.begin(), all_ops.end() - 1};
  /// Each kernel runs all its rounds before the next starts, and they are timed as one.
  bool is_isolated = false;
  bool times_driver_copy = false;
  /// Each kernel takes the part that applies to it. A part that applies to none is an error.
  Preference preference{};
  u64 seed = 0;
};

/// Seconds for one run by the host's clock, over the rounds after the first.
struct Times {
  double least = 0;
  double most = 0;
  double mean = 0;
};

struct Kernel {
  StreamOp op = StreamOp::copy;
  std::string variant{};
  Config config{};
  u64 groups = 0;  ///< In its largest launch.
  Times times{};
};

/// An array that the rounds left wrong, or the last sum.
struct Mismatch {
  std::string name;            ///< "a", "b", "c" or "sum"
  std::optional<u64> index{};  ///< Of an array's first wrong element.
  double actual = 0;
  double expected = 0;
  double allowed = 0;     ///< The most that those two may differ.
  double mean_error = 0;  ///< Over all of an array.
};

struct Outcome {
  std::vector<Kernel> kernels{};
  double init_seconds = 0;  ///< To fill the three arrays, and to read them back.
  double read_seconds = 0;
  std::optional<Times> driver_copy{};
  /// The same by the device's clock, if it has one, with copies queued back to back.
  std::optional<double> driver_copy_device_seconds{};

  std::vector<Mismatch> mismatches{};
  /// What BabelStream's check cannot see: faults on varied data, and writes outside an array.
  std::vector<std::string> other_faults{};

  bool is_right() const { return mismatches.empty() && other_faults.empty(); }
};

Outcome run(const std::shared_ptr<Context>& context, const Settings& settings);

}  // namespace isotach::babelstream
