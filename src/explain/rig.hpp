#pragma once

#include <memory>

#include "explain/specimen.hpp"

namespace isotach::explain {

/// A loaded kernel with the operands to run it on.
struct Prepared {
  std::shared_ptr<Fixture> fixture;
  std::shared_ptr<const Executable> executable;
};

/// A specimen on its device, run once as it is. That result is what every experiment must give.
class Rig : Pinned {
 public:
  /// Throws if the kernel does not compile, cannot run, or is wrong.
  explicit Rig(const tuning::Task& task);

  const Specimen& specimen() const { return specimen_; }
  Context& context() const { return *context_; }
  const Prepared& unchanged() const { return unchanged_; }

  /// The same operands and right answer, on the same GPU opened in another way.
  std::shared_ptr<Fixture> fixture_on(const std::shared_ptr<Context>& context) const;

 private:
  std::shared_ptr<Context> context_;
  Specimen specimen_;
  Prepared unchanged_;
};

}  // namespace isotach::explain
