// Plans STREAM on a GPU: cuts the arrays into runs that one launch can take.

#include <algorithm>
#include <bit>

#include "kernels/printed.hpp"
#include "kernels/stream/gpu_kernels.hpp"
#include "kernels/stream/variants.hpp"

namespace isotach::kernels {
namespace {

/// Elements that one launch covers with vectors of `lanes`.
struct Run {
  u64 first = 0;
  u64 count = 0;
  int lanes = 1;

  u64 vectors() const { return count / narrow<u64>(lanes); }
};

/// Whole vectors as far as `offsets` are aligned for them and a binding reaches, then the rest.
std::vector<Run> cut_into_runs(const Target& target, DType type, u64 size,
                               std::span<const u64> offsets, int lanes, int vectors_per_group) {
  const auto is_aligned = [&](u64 offset) { return offset % narrow<u64>(lanes) == 0; };
  if (!std::ranges::all_of(offsets, is_aligned)) lanes = 1;
  const u64 most_groups = u64{target.limits.groups.x} * target.limits.groups.y;
  // A window may start up to one alignment before the run does.
  const u64 bindable =
      most_window_elements(target.limits, type) - binding_alignment / size_of(type);
  const u64 longest =
      std::min(round_down(bindable, 4),
               saturating_multiply(most_groups, narrow<u64>(vectors_per_group * lanes)));
  const u64 in_vectors = round_down(size, narrow<u64>(lanes));
  std::vector<Run> runs;
  for (u64 first = 0; first < in_vectors; first += longest) {
    runs.push_back({first, std::min(longest, in_vectors - first), lanes});
  }
  if (in_vectors < size) runs.push_back({in_vectors, size - in_vectors, 1});
  return runs;
}

Dim3 spread(u64 groups, const Limits& limits) {
  const u64 rows = ceil_div(groups, u64{limits.groups.x});
  return {narrow<u32>(ceil_div(groups, rows)), narrow<u32>(rows)};
}

void bind(Step& step, int operand, const Strided& part, DType type, int lanes) {
  const Window window = window_on(operand, part, type);
  step.buffers.push_back(window.binding);
  step.scalars.push_back(u32_argument(window.offset / narrow<u64>(lanes)));
}

/// 16 bytes, the widest load that GPUs have.
int default_lanes(DType type) { return narrow<int>(16 / size_of(type)); }

int default_threads(const Target& target) {
  return narrow<int>(
      std::min(target.software ? 64U : 256U, std::bit_floor(target.limits.threads_per_group)));
}

class VectorStream final : public StreamVariant {
 public:
  std::string_view name() const override { return "vector"; }
  Space space() const override {
    return {{"threads", {32, 64, 128, 256, 512, 1024}}, {"lanes", {1, 2, 4}}};
  }

  Config default_config(const Target& target, const StreamProblem& problem) const override {
    return {{"threads", default_threads(target)}, {"lanes", default_lanes(problem.type)}};
  }

  std::optional<std::string> check(const Target& target, const StreamProblem& /*problem*/,
                                   const Config& config) const override {
    return check_group(target, {narrow<u32>(config.at("threads"))}, 0);
  }

  Plan build(const Target& target, const StreamProblem& problem,
             const Config& config) const override {
    const int threads = config.at("threads");
    const int operands = 1 + traits_of(problem.op).inputs;
    const std::span offsets = std::span(problem.offsets).first(narrow<std::size_t>(operands));
    Plan plan;
    for (const Run& run :
         cut_into_runs(target, problem.type, problem.size, offsets, config.at("lanes"), threads)) {
      const ElementwiseKernel kernel{problem.type, problem.op, threads, run.lanes};
      Step step{.work = printed(kernel, target),
                .groups = spread(ceil_div(run.vectors(), narrow<u64>(threads)), target.limits),
                .scalars = {u32_argument(run.vectors())}};
      for (int operand = 0; operand < operands; ++operand) {
        bind(step, operand, problem.part(operand, run.first, run.count), problem.type, run.lanes);
      }
      if (kernel.takes_scale()) step.scalars.emplace_back(StreamProblem::scale);
      plan.steps.push_back(std::move(step));
    }
    return plan;
  }
};

class TreeDot final : public StreamVariant {
 public:
  std::string_view name() const override { return "tree"; }

  Space space() const override {
    return {{"threads", {32, 64, 128, 256, 512, 1024}},
            {"lanes", {1, 2, 4}},
            {"loads", {1, 2, 4, 8, 16, 32}}};
  }

  Config default_config(const Target& target, const StreamProblem& problem) const override {
    return {{"threads", default_threads(target)},
            {"lanes", default_lanes(problem.type)},
            {"loads", 16}};
  }

  std::optional<std::string> check(const Target& target, const StreamProblem& problem,
                                   const Config& config) const override {
    const auto threads = narrow<u32>(config.at("threads"));
    return check_group(target, {threads}, u64{threads} * size_of(problem.type));
  }

  // Each level leaves one partial sum a group in scratch memory, until a level has one group.
  Plan build(const Target& target, const StreamProblem& problem,
             const Config& config) const override {
    const DType type = problem.type;
    ReduceKernel kernel{type, true, config.at("threads"), config.at("lanes"), config.at("loads")};
    const Place result{StreamProblem::operand_out, problem.offsets[0]};
    std::vector<Place> inputs{{StreamProblem::operand_x, problem.offsets[1]},
                              {StreamProblem::operand_y, problem.offsets[2]}};
    Plan plan;
    for (u64 size = problem.size; size != 0;) {
      const Place partials{Binding::scratch, plan.scratch_bytes / size_of(type)};
      size = add_level(plan, target, kernel, size, inputs, partials, result);
      if (size == 1) break;
      plan.scratch_bytes += round_up(size * size_of(type), binding_alignment);
      inputs = {partials};
      kernel.multiplies = false;
    }
    return plan;
  }

 private:
  struct Place {
    int operand;
    u64 offset;
  };

  /// Adds the launches that reduce `size` elements, and returns how many sums they leave: in
  /// `result` if that is one, else in `partials`.
  static u64 add_level(Plan& plan, const Target& target, ReduceKernel kernel, u64 size,
                       std::span<const Place> inputs, Place partials, Place result) {
    const int per_group = kernel.threads * kernel.loads;
    // What one group can take as scalars is not worth a second launch for the odd elements.
    if (size <= narrow<u64>(per_group)) kernel.lanes = 1;
    const std::vector<Run> runs = cut_into_runs(
        target, kernel.type, size, std::array{inputs.front().offset, inputs.back().offset},
        kernel.lanes, per_group);
    const auto groups_of = [&](const Run& run) {
      return ceil_div(run.vectors(), narrow<u64>(per_group));
    };
    const Place out = runs.size() == 1 && groups_of(runs.front()) == 1 ? result : partials;

    u64 sums = 0;
    for (const Run& run : runs) {
      kernel.lanes = run.lanes;
      Step step{.work = printed(kernel, target),
                .groups = spread(groups_of(run), target.limits),
                .scalars = {u32_argument(run.vectors())}};
      bind(step, out.operand, {.columns = groups_of(run), .offset = out.offset + sums}, kernel.type,
           1);
      for (const Place& input : inputs) {
        bind(step, input.operand, {.columns = run.count, .offset = input.offset + run.first},
             kernel.type, run.lanes);
      }
      plan.steps.push_back(std::move(step));
      sums += groups_of(run);
    }
    return sums;
  }
};

}  // namespace

const StreamVariant& vector_stream() {
  static const VectorStream variant;
  return variant;
}

const StreamVariant& tree_dot() {
  static const TreeDot variant;
  return variant;
}

}  // namespace isotach::kernels
