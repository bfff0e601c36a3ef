// The CPU's variant of GEMM: its parameters, and which routine a problem gets.

#include <omp.h>

#include <algorithm>
#include <span>

#include "kernels/gemm/cpu/blocked_gemm.hpp"
#include "kernels/gemm/cpu/dot_gemm.hpp"
#include "kernels/gemm/variants.hpp"

namespace isotach::kernels {
namespace cpu {
namespace {

Machine host_machine(DType type) {
  return {.tile = with_float(type, []<class T>(T) { return micro_kernels<T>().tile; }),
          .threads = narrow<u64>(omp_get_max_threads())};
}

template <class T>
void scale(const Strided& c, const RoutineCall& call) {
  using Sum = SumOf<T>;
  const Sum beta = call.scalars[0].as<Sum>();
  for (u64 row = 0; row < c.batch * c.rows; ++row) {
    for (T& x :
         std::span(static_cast<T*>(call.buffers[0]) + index_of(c, row / c.rows, row % c.rows, 0),
                   c.columns)) {
      x = beta == 0 ? T{} : static_cast<T>(beta * static_cast<Sum>(x));
    }
  }
}

template <class In, class Out>
Plan plan_for(const RowMajorGemm& problem, Blocks blocks) {
  const Binding c = whole_binding(GemmProblem::operand_c, problem.c, dtype_of<Out>);
  if (!problem.has_product) {
    return {{{.work = [layout = problem.c](const RoutineCall& call) { scale<Out>(layout, call); },
              .buffers = {c},
              .scalars = {GemmProblem::beta}}}};
  }
  const Machine machine = host_machine(problem.type);
  Step step{.buffers = {whole_binding(problem.a_operand, problem.a, problem.type),
                        whole_binding(problem.b_operand, problem.b, problem.type), c},
            .scalars = {GemmProblem::alpha, GemmProblem::beta}};
  if (is_few_dots(problem)) {
    step.work = DotGemm<In, Out>(problem, threads_for(problem, machine.threads));
    return {{step}};
  }
  const Schedule schedule = schedule_for(problem, machine, blocks);
  const u64 scratch_bytes = schedule.scratch_bytes();
  step.work = BlockedGemm<In, Out>(problem, schedule);
  if (scratch_bytes != 0) step.buffers.push_back({Binding::scratch, 0, scratch_bytes});
  return {{step}, scratch_bytes};
}

class PackedGemm final : public GemmVariant {
 public:
  std::string_view name() const override { return "packed"; }

  Space space() const override {
    return {{"block_m", {24, 48, 96, 144, 192, 384}},
            // A tuner's journal counts places in these lists, so new values go last.
            {"block_n", {64, 512, 1024, 2048, 4096, 128, 256}},
            {"block_k", {32, 128, 192, 256, 384, 512}}};
  }

  Config default_config(const Target& /*target*/, const GemmProblem& problem) const override {
    const Blocks blocks = blocks_for(RowMajorGemm(problem), host_caches());
    const Space choices = space();
    const auto at_most = [&](const char* parameter, u64 most) {
      std::vector<int> values = choices.at(parameter);
      std::ranges::sort(values);
      const auto past = std::upper_bound(values.begin() + 1, values.end(), narrow<int>(most));
      return Config::value_type(parameter, *(past - 1));
    };
    return {at_most("block_m", blocks.m), at_most("block_n", blocks.n),
            at_most("block_k", blocks.k)};
  }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& config) const override {
    if (element_count(problem.c) == 0) return {};
    const auto size = [&](const char* parameter) { return narrow<u64>(config.at(parameter)); };
    const Blocks blocks{size("block_m"), size("block_n"), size("block_k")};
    const RowMajorGemm gemm(problem);
    return with_float(problem.type, [&]<class T>(T) {
      return problem.wide_result ? plan_for<T, SumOf<T>>(gemm, blocks)
                                 : plan_for<T, T>(gemm, blocks);
    });
  }
};

}  // namespace
}  // namespace cpu

const GemmVariant& packed_gemm() {
  static const cpu::PackedGemm variant;
  return variant;
}

}  // namespace isotach::kernels
