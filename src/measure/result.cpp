#include "measure/result.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace isotach {

std::string_view name_of(Status status) {
  return std::array{"ok", "wrong", "skipped", "failed"}.at(static_cast<std::size_t>(status));
}

std::string transposes_of(const GemmShape& shape) {
  return {shape.transpose_a ? 'T' : 'N', shape.transpose_b ? 'T' : 'N'};
}

Workload gemm_workload(DType type, const GemmShape& shape) {
  double flops = 2;
  for (const u64 extent : {shape.m, shape.n, shape.k, shape.batch})
    flops *= static_cast<double>(extent);
  return {.name = "gemm", .type = type, .shape = shape, .amount = flops, .unit = "flop/s"};
}

Workload stream_workload(const StreamProblem& problem) {
  const StreamOpTraits& traits = traits_of(problem.op);
  return {.name = std::string(traits.name),
          .type = problem.type,
          .size = problem.size,
          .amount = static_cast<double>(problem.size) * traits.arrays_moved * size_of(problem.type),
          .unit = "byte/s"};
}

std::string Workload::title() const {
  std::string text = name;
  if (type) text += fmt::format(" {}", name_of(*type));
  if (size) text += fmt::format(" {}", *size);
  if (shape) {
    text += fmt::format(" {}x{}x{} {} {}", shape->m, shape->n, shape->k, transposes_of(*shape),
                        shape->row_major ? "row" : "col");
    if (shape->batch != 1) text += fmt::format(" batch={}", shape->batch);
    if (shape->precision != Precision::exact) text += fmt::format(" {}", name_of(shape->precision));
    if (shape->wide_result && type && is_half(*type)) text += " out=f32";
  }
  return text;
}

std::string Result::key() const {
  std::string text = fmt::format("{} {} {}", workload.title(), device, variant);
  std::ranges::replace(text, ' ', '/');
  return text;
}

}  // namespace isotach
