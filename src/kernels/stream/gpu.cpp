// Plans STREAM on a GPU: cuts the arrays into runs that one launch can take.

#include <algorithm>
#include <bit>

#include "kernels/printed.hpp"
#include "kernels/stream/gpu_grid.hpp"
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

std::vector<int> choices_of_groups_per_unit() { return {0, 1, 2, 4, 8, 16, 32, 64, 128}; }

/// The most groups that a launch should have: `overflowed` if its kernel is not to loop.
u64 group_limit(const Target& target, const Config& config) {
  constexpr u64 assumed_units = 64;  // where the API does not tell
  const auto found = config.find(groups_per_unit);
  if (found == config.end() || found->second == 0) return overflowed;
  return narrow<u64>(found->second) *
         (target.compute_units != 0 ? target.compute_units : assumed_units);
}

/// The groups that share `pieces` of an array. A loop is kept short whatever `limit` says, since a
/// running sum loses accuracy, and some drivers cut long loops off.
Dim3 grid_for(u64 pieces, u64 limit, const Limits& limits) {
  constexpr u64 most_passes = 256;
  return spread(std::min(pieces, std::max(limit, ceil_div(pieces, most_passes))), limits);
}

/// A limit that is never reached gives the same launch as none.
bool is_limit_worth_trying(const Target& target, const Config& config, u64 pieces) {
  const u64 limit = group_limit(target, config);
  return limit == overflowed || limit < pieces;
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
    return {{"threads", {32, 64, 128, 256, 512, 1024}},
            {"lanes", {1, 2, 4}},
            {groups_per_unit, choices_of_groups_per_unit()}};
  }

  Config default_config(const Target& target, const StreamProblem& problem) const override {
    return {{"threads", default_threads(target)},
            {"lanes", default_lanes(problem.type)},
            {groups_per_unit, 0}};
  }

  std::optional<std::string> check(const Target& target, const StreamProblem& /*problem*/,
                                   const Config& config) const override {
    return check_group(target, {narrow<u32>(config.at("threads"))}, 0);
  }

  bool is_worth_trying(const Target& target, const StreamProblem& problem,
                       const Config& config) const override {
    const int per_group = config.at("threads") * config.at("lanes");
    return is_limit_worth_trying(target, config, problem.size / narrow<u64>(per_group));
  }

  Plan build(const Target& target, const StreamProblem& problem,
             const Config& config) const override {
    const int threads = config.at("threads");
    const int operands = 1 + traits_of(problem.op).inputs;
    const std::span offsets = std::span(problem.offsets).first(narrow<std::size_t>(operands));
    const u64 limit = group_limit(target, config);
    Plan plan;
    for (const Run& run :
         cut_into_runs(target, problem.type, problem.size, offsets, config.at("lanes"), threads)) {
      const ElementwiseKernel kernel{problem.type, problem.op, threads, run.lanes,
                                     limit != overflowed};
      Step step{
          .work = printed(kernel, target),
          .groups = grid_for(ceil_div(run.vectors(), narrow<u64>(threads)), limit, target.limits),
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
            {"loads", {1, 2, 4, 8, 16, 32}},
            {groups_per_unit, choices_of_groups_per_unit()}};
  }

  Config default_config(const Target& target, const StreamProblem& problem) const override {
    // SYCL's kernels may be compiled with no device at hand, and must be the same for every one.
    const bool strides = target.compute_units != 0 || target.dialect == Dialect::sycl;
    return {{"threads", default_threads(target)},
            {"lanes", default_lanes(problem.type)},
            {"loads", strides ? 8 : 16},
            {groups_per_unit, strides ? 4 : 0}};
  }

  std::optional<std::string> check(const Target& target, const StreamProblem& problem,
                                   const Config& config) const override {
    const auto threads = narrow<u32>(config.at("threads"));
    return check_group(target, {threads}, u64{threads} * size_of(problem.type));
  }

  bool is_worth_trying(const Target& target, const StreamProblem& problem,
                       const Config& config) const override {
    const int per_group = config.at("threads") * config.at("lanes") * config.at("loads");
    return is_limit_worth_trying(target, config, problem.size / narrow<u64>(per_group));
  }

  // Each level leaves one partial sum a group in scratch memory, until a level has one group.
  Plan build(const Target& target, const StreamProblem& problem,
             const Config& config) const override {
    const DType type = problem.type;
    u64 limit = group_limit(target, config);
    ReduceKernel kernel{.type = type,
                        .threads = config.at("threads"),
                        .lanes = config.at("lanes"),
                        .loads = config.at("loads"),
                        .strides = limit != overflowed};
    const Place result{StreamProblem::operand_out, problem.offsets[0]};
    std::vector<Place> inputs{{StreamProblem::operand_x, problem.offsets[1]},
                              {StreamProblem::operand_y, problem.offsets[2]}};
    Plan plan;
    for (u64 size = problem.size; size != 0;) {
      const Place partials{Binding::scratch, plan.scratch_bytes / size_of(type)};
      size = add_level(plan, target, kernel, limit, size, inputs, partials, result);
      if (size == 1) break;
      plan.scratch_bytes += round_up(size * size_of(type), binding_alignment);
      inputs = {partials};
      kernel.multiplies = false;
      if (kernel.strides) {  // the sums are few, and one group takes them all in one launch
        kernel.lanes = 1;
        limit = 1;
      }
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
  static u64 add_level(Plan& plan, const Target& target, ReduceKernel kernel, u64 limit, u64 size,
                       std::span<const Place> inputs, Place partials, Place result) {
    const int per_group = kernel.threads * kernel.loads;
    // What one group can take as scalars is not worth a second launch for the odd elements.
    if (size <= narrow<u64>(per_group)) kernel.lanes = 1;
    const std::vector<Run> runs = cut_into_runs(
        target, kernel.type, size, std::array{inputs.front().offset, inputs.back().offset},
        kernel.lanes, per_group);
    const auto pieces_of = [&](const Run& run) {
      return ceil_div(run.vectors(), narrow<u64>(per_group));
    };
    const auto grid_of = [&](const Run& run) {
      return grid_for(pieces_of(run), limit, target.limits);
    };
    // A grid that is spread over two axes may have spare groups, which store nothing.
    const auto groups_of = [&](const Run& run) {
      const Dim3 grid = grid_of(run);
      return std::min(pieces_of(run), u64{grid.x} * grid.y);
    };
    const Place out = runs.size() == 1 && groups_of(runs.front()) == 1 ? result : partials;

    u64 sums = 0;
    for (const Run& run : runs) {
      kernel.lanes = run.lanes;
      Step step{.work = printed(kernel, target),
                .groups = grid_of(run),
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

PartialSums leave_sums_to_host(Plan dot, DType type) {
  constexpr u64 most_sums = 8192;
  if (dot.scratch_bytes == 0) return {std::move(dot)};  // it has no sums in between
  PartialSums partial;
  for (const Step& step : dot.steps) {
    if (std::ranges::count(step.buffers, StreamProblem::operand_x, &Binding::operand) == 0) break;
    Binding& sums = partial.plan.steps.emplace_back(step).buffers.front();
    partial.count = (sums.offset + sums.bytes) / size_of(type);
    if (partial.count > most_sums) return {std::move(dot)};
    ensure(sums.operand == Binding::scratch, "dot's first level has no sums to leave");
    sums.operand = StreamProblem::operand_out;
  }
  return partial;
}

const StreamVariant& vector_stream() {
  static const VectorStream variant;
  return variant;
}

const StreamVariant& tree_dot() {
  static const TreeDot variant;
  return variant;
}

}  // namespace isotach::kernels
