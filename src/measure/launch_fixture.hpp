#pragma once

#include "measure/fixture.hpp"

namespace isotach {

/// The least that a launch can do and still be checked: one thread adds 1 to a counter.
class LaunchFixture final : public Fixture {
 public:
  explicit LaunchFixture(std::shared_ptr<Context> context)
      : counter_(std::move(context), sizeof(u32)) {}

  static Plan plan(const Target& target);

  Context& context() const override { return counter_.context(); }
  void run(const Executable& executable) override;
  std::optional<std::string> verify(const Executable& executable) override;

 private:
  Buffer counter_;
};

}  // namespace isotach
