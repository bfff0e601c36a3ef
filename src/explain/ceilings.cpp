#include "explain/ceilings.hpp"

#include <array>
#include <vector>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

#include "kernels/choose.hpp"
#include "kernels/printed.hpp"
#include "measure/stream_fixture.hpp"

namespace isotach::explain {
namespace {

using namespace lang;

constexpr int threads = 256;
/// Sums that do not wait for each other: enough to hide any latency, yet they fit a CPU's
/// registers.
constexpr int chains = 12;
/// Steps of each chain in one pass of the loop, beside which wgpu's loop counter costs little.
constexpr int steps = 48;

// Its factor and its term are both 1, which no compiler can know. So every step is exact, fused or
// not, and the result tells how many were taken.
template <Real T>
void multiply_add(Out<T> out, Val<T> factor, Val<T> term, Val<u32> passes) {
  group_size(threads);
  std::vector<Var<T>> sums;
  sums.reserve(chains);
  for (int chain = 0; chain < chains; ++chain)
    sums.emplace_back("sum", cast<T>(thread_x() + chain));
  FOR (pass, 0, passes, 1, Unroll::never) {
    for (int step = 0; step < steps; ++step) {
      for (Var<T>& sum : sums) sum = fma(sum, factor, term);
    }
  }
  VAR(total) = T{0};
  for (const Var<T>& sum : sums) total += sum;
  out[group_x() * threads + thread_x()] = total;
}

struct MultiplyAddKernel {
  DType type = DType::f32;

  std::shared_ptr<const ir::Kernel> trace() const {
    return with_real(type, []<class T>(T) {
      return detail::trace("multiply_add", {"out", "factor", "term", "passes"},
                           std::function(multiply_add<T>));
    });
  }

  friend auto operator<=>(const MultiplyAddKernel&, const MultiplyAddKernel&) = default;
};

class MultiplyAddFixture final : public Fixture {
 public:
  // Many waves of groups even on the largest GPU. Most GPUs are far slower in f64.
  MultiplyAddFixture(const std::shared_ptr<Context>& context, DType type)
      : type_(type),
        groups_(context->info().software ? 16 : 8192),
        passes_(type == DType::f32 ? 16 : 8),
        out_(context, type, size()) {}

  double flops() const { return 2.0 * chains * steps * passes_ * static_cast<double>(size()); }

  Plan plan() const {
    return {
        {Step{.work = kernels::printed(MultiplyAddKernel{type_}, context().target()),
              .groups = {groups_},
              .buffers = {{0, 0, size() * size_of(type_)}},
              .scalars = {real_scalar(type_, 1), real_scalar(type_, 1), u32_argument(passes_)}}}};
  }

  Context& context() const override { return out_.context(); }

  void run(const Executable& executable) override {
    context().run(executable, std::array{out_.operand()}, {});
  }

  std::optional<std::string> verify(const Executable& executable) override {
    out_.poison();
    run(executable);
    return with_real(type_, [&]<class T>(T) -> std::optional<std::string> {
      std::vector<T> totals(size());
      out_.read<T>(0, totals);
      for (u64 i = 0; i < totals.size(); ++i) {
        const u64 first_sum = i % threads + u64{steps} * passes_;
        const u64 expected = chains * first_sum + chains * (chains - 1) / 2;
        if (totals[i] != static_cast<T>(expected))
          return fmt::format("out[{}] is {}, not {}", i, totals[i], expected);
      }
      return out_.check_zones();
    });
  }

 private:
  u64 size() const { return u64{groups_} * threads; }

  DType type_;
  u32 groups_;
  u32 passes_;
  GuardedArray out_;
};

/// Twice what the caches hold, unless that would crowd the kernel's own arrays.
u64 bytes_to_copy(const Context& context) {
  const u64 memory = context.info().memory_bytes;
  const u64 room = std::min(memory != 0 ? memory / 2 / StreamArrays::count : overflowed,
                            context.target().limits.buffer_bytes / 2);
  return std::min(2 * most_cached_bytes(context), round_down(room, mib));
}

}  // namespace

Entrant arithmetic_ceiling(const std::shared_ptr<Context>& context, DType type) {
  const auto fixture = std::make_shared<MultiplyAddFixture>(context, type);
  const Workload workload{
      .name = "multiply-add", .type = type, .amount = fixture->flops(), .unit = "flop/s"};
  return {.result = {workload, context->info().id},
          .fixture = fixture,
          .executable = context->load(fixture->plan())};
}

Entrant memory_ceiling(const std::shared_ptr<Context>& context) {
  constexpr u64 seed = 1;
  const StreamProblem copy{DType::f32, StreamOp::copy, bytes_to_copy(*context) / sizeof(f32)};
  const Target& target = context->target();
  return {
      .result = {stream_workload(copy), context->info().id},
      .fixture = std::make_shared<StreamFixture>(
          std::make_shared<StreamArrays>(context, copy.type, copy.size, seed), copy.op),
      .executable = context->load(kernels::choose_kernel(target, copy, {}).build(target, copy))};
}

u64 most_cached_bytes(const Context& context) { return (context.info().software ? 8 : 128) * mib; }

}  // namespace isotach::explain
