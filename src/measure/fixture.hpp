#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "runtime/context.hpp"

namespace isotach {

/// One problem's operands on one device, and the knowledge of its right answer. Any Variant's plan
/// for that problem can be run on it.
class Fixture : Pinned {
 public:
  virtual Context& context() const = 0;
  virtual void run(const Executable& executable) = 0;

  /// What it gives for a plan's Inputs.
  virtual std::vector<Scalar> inputs() const { return {}; }

  /// Runs it on poisoned outputs, and says what is wrong with the result, if anything is.
  virtual std::optional<std::string> verify(const Executable& executable) = 0;

  /// Of the last result that it verified, where it measures that.
  virtual std::optional<double> relative_error() const { return std::nullopt; }

  /// Whether a run changes its own inputs, so that `restore` must come before each timed one.
  virtual bool works_in_place() const { return false; }
  virtual void restore() {}

  /// Whether its contenders have thread pools of their own, which would get in each other's way.
  virtual bool has_rival_threads() const { return false; }
};

}  // namespace isotach
