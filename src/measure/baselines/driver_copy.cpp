#include <array>

#include "measure/baselines.hpp"

namespace isotach::baselines {
namespace {

class DriverCopyVariant final : public StreamVariant {
 public:
  std::string_view name() const override { return "driver-copy"; }

  Plan build(const Target& /*target*/, const StreamProblem& problem,
             const Config& /*config*/) const override {
    ensure(problem.op == StreamOp::copy && problem.offsets == std::array<u64, 3>{},
           "the driver only copies whole arrays");
    const u64 bytes = problem.size * size_of(problem.type);
    return {{{.work = DriverCopy{},
              .buffers = {{StreamProblem::operand_out, 0, bytes},
                          {StreamProblem::operand_x, 0, bytes}}}}};
  }
};

}  // namespace

const StreamVariant& driver_copy() {
  static const DriverCopyVariant variant;
  return variant;
}

}  // namespace isotach::baselines
