#include "measure/launch_fixture.hpp"

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang.hpp>

#include "kernels/printed.hpp"

namespace isotach {
namespace {

struct CountKernel {
  static std::shared_ptr<const ir::Kernel> trace() {
    return detail::trace("count", {"counter"}, std::function([](lang::InOut<u32> counter) {
                           lang::group_size(1);
                           counter[0] += 1;
                         }));
  }

  friend auto operator<=>(const CountKernel&, const CountKernel&) = default;
};

}  // namespace

Plan LaunchFixture::plan(const Target& target) {
  Step step{.work = [](const RoutineCall& call) { ++*static_cast<u32*>(call.buffers[0]); },
            .buffers = {{0, 0, sizeof(u32)}}};
  if (target.dialect) step.work = kernels::printed(CountKernel{}, target);
  return {{step}};
}

void LaunchFixture::run(const Executable& executable) {
  context().run(executable, std::array{Operand{&counter_}}, {});
}

// Launches that overlapped, or were dropped, would look cheap and lose counts.
std::optional<std::string> LaunchFixture::verify(const Executable& executable) {
  constexpr u32 launches = 1000;
  counter_.clear();
  for (u32 i = 0; i < launches; ++i) run(executable);
  u32 count = 0;
  counter_.read(0, std::as_writable_bytes(std::span(&count, 1)));
  if (count == launches) return std::nullopt;
  return fmt::format("{} launches counted to {}", launches, count);
}

}  // namespace isotach
