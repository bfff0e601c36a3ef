#include "explain/specimen.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "kernels/choose.hpp"
#include "kernels/main_step.hpp"
#include "measure/gemm_fixture.hpp"
#include "measure/stream_fixture.hpp"
#include "user/variant.hpp"

namespace isotach::explain {
namespace {

using kernels::source_of;
using tuning::GemmTask;
using tuning::KernelTask;
using tuning::StreamTask;

constexpr u64 operand_seed = 1;

GemmProblem problem_of(const GemmTask& task) { return packed_problem(task.type, task.shape); }
StreamProblem problem_of(const StreamTask& task) { return {task.type, task.op, task.size}; }

template <class Problem>
Result row_for(const Workload& workload, const Target& target, const Problem& problem,
               const Preference& preference) {
  const Choice<Problem> choice = kernels::choose_kernel(target, problem, preference);
  return {.workload = workload,
          .device = target.name,
          .variant = std::string(choice.variant->name()),
          .config = choice.config};
}

Result row_for(const tuning::Task& task, const Target& target) {
  if (const auto* gemm = std::get_if<GemmTask>(&task.work))
    return row_for(gemm_workload(gemm->type, gemm->shape), target, problem_of(*gemm),
                   task.preference);
  if (const auto* stream = std::get_if<StreamTask>(&task.work)) {
    const StreamProblem problem = problem_of(*stream);
    return row_for(stream_workload(problem), target, problem, task.preference);
  }
  return {.workload = {.name = "kernel", .amount = 1, .unit = "launch/s"},
          .device = target.name,
          .variant = title_of(std::get<KernelTask>(task.work).kernel)};
}

}  // namespace

Specimen::Specimen(tuning::Task task, Target target)
    : task_(std::move(task)), target_(std::move(target)), row_(row_for(task_, target_)) {}

std::string Specimen::title() const {
  if (std::holds_alternative<KernelTask>(task_.work)) return row_.variant;
  return fmt::format("{} {}", row_.workload.name, row_.variant);
}

std::optional<user::CompileRequest> Specimen::request() const {
  const auto* task = std::get_if<KernelTask>(&task_.work);
  if (task == nullptr) return std::nullopt;
  return user::UserKernel(task->kernel).request({task->launch});
}

std::shared_ptr<const Source> Specimen::source() const {
  const Plan all = plan();
  if (std::holds_alternative<GemmTask>(task_.work))
    return source_of(kernels::main_step(all, row_.variant));
  const auto found = std::ranges::find_if(all.steps, [&](const Step& step) {
    return source_of(step)->buffer_accesses() != std::vector{Access::write};
  });
  return source_of(found != all.steps.end() ? *found : all.steps.at(0));
}

u64 Specimen::dynamic_shared_bytes() const {
  const auto* task = std::get_if<KernelTask>(&task_.work);
  return task != nullptr ? user::UserKernel(task->kernel).group({task->launch}).shared_bytes
                         : source()->dynamic_shared_bytes;
}

Plan Specimen::plan(bool zeroes_workgroup_memory) const {
  const auto build = [&](const auto& problem) {
    return kernels::choose_untuned(target_, problem, {row_.variant, row_.config})
        .build(target_, problem);
  };
  if (const auto* gemm = std::get_if<GemmTask>(&task_.work)) return build(problem_of(*gemm));
  if (const auto* stream = std::get_if<StreamTask>(&task_.work)) return build(problem_of(*stream));
  const auto& task = std::get<KernelTask>(task_.work);
  return user::UserKernel(task.kernel).build(target_, {task.launch, zeroes_workgroup_memory}, {});
}

std::shared_ptr<Fixture> Specimen::make_fixture(const std::shared_ptr<Context>& context) const {
  if (const auto* gemm = std::get_if<GemmTask>(&task_.work))
    return std::make_shared<GemmFixture>(context, problem_of(*gemm), operand_seed);
  if (const auto* stream = std::get_if<StreamTask>(&task_.work)) {
    return std::make_shared<StreamFixture>(
        std::make_shared<StreamArrays>(context, stream->type, stream->size, operand_seed),
        stream->op);
  }
  const auto& task = std::get<KernelTask>(task_.work);
  return std::make_shared<UserFixture>(context, task.launch, task.tolerance);
}

}  // namespace isotach::explain
