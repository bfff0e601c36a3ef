#include "kernels/sycl_variants.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "kernels/gemm/variants.hpp"
#include "kernels/stream/gpu_grid.hpp"
#include "kernels/stream/variants.hpp"

namespace isotach::kernels {
namespace {

constexpr const char* index_bits = "index_bits";

/// A variant in the kernel language, printed in one of SYCL's styles.
template <class Problem>
class Styled final : public Variant<Problem> {
 public:
  Styled(const Variant<Problem>& plain, bool has_accessors)
      : plain_(plain), has_accessors_(has_accessors) {}

  std::string_view name() const override { return has_accessors_ ? "accessor" : "usm"; }

  Space space() const override {
    Space space = plain_.space();
    space[index_bits] = {32, 64};
    return space;
  }

  Config default_config(const Target& target, const Problem& problem) const override {
    Config config = plain_.default_config(target, problem);
    config[index_bits] = 32;
    return config;
  }

  std::optional<std::string> check(const Target& target, const Problem& problem,
                                   const Config& config) const override {
    return plain_.check(target, problem, config);
  }

  bool is_worth_trying(const Target& target, const Problem& problem,
                       const Config& config) const override {
    return plain_.is_worth_trying(target, problem, config);
  }

  Plan build(const Target& target, const Problem& problem, const Config& config) const override {
    Target styled = target;
    styled.features.sycl = {has_accessors_, config.at(index_bits) == 64};
    return plain_.build(styled, problem, config);
  }

 private:
  const Variant<Problem>& plain_;
  bool has_accessors_;
};

// The kernel language has no sycl::reduction, so these are text.
constexpr std::string_view reduction_text =
    R"(// dot, by sycl::reduction over {over}: out[0] += the sum of x y, over n elements.

#include <sycl/sycl.hpp>

sycl::event launch_dot(
    sycl::queue& queue,
    sycl::range<3> groups,
    {index} n,
    {real}* out,
    {index} out_offset,
    const {real}* x,
    {index} x_offset,
    const {real}* y,
    {index} y_offset) {{
  return queue.submit([&](sycl::handler& handler) {{
    const auto total = sycl::reduction(out + out_offset, sycl::plus<{real}>());
{loop}
  }});
}}
)";

constexpr std::string_view range_loop =
    R"(    handler.parallel_for(sycl::range<1>(n), total, [=](sycl::id<1> id, auto& sum) {{
      const {index} i = id[0];
      sum += x[x_offset + i] * y[y_offset + i];
    }});)";

constexpr std::string_view nd_range_loop =
    R"(    const sycl::nd_range<1> grid(groups[2] * {threads}, {threads});
    handler.parallel_for(grid, total, [=](sycl::nd_item<1> item, auto& sum) {{
      const {index} stride = item.get_global_range(0);
      for ({index} i = item.get_global_id(0); i < n; i += stride)
        sum += x[x_offset + i] * y[y_offset + i];
    }});)";

// A reduction may be several commands, of which its event times only the last. With this ahead of
// it, the clock starts before them all.
constexpr std::string_view clear_text = R"(// clear: out[0] = 0.

#include <sycl/sycl.hpp>

sycl::event launch_clear(sycl::queue& queue, sycl::range<3>, {0}* out, unsigned out_offset) {{
  return queue.memset(out + out_offset, 0, sizeof({0}));
}}
)";

const char* c_name_of(DType type) { return type == DType::f32 ? "float" : "double"; }

Source hand_written(const std::string& name, std::string text, u32 threads) {
  return {.name = name,
          .entry = "launch_" + name,
          .dialect = Dialect::sycl,
          .text = std::move(text),
          .parameters = {},
          .threads = {threads}};
}

void declare_array(Source& source, const std::string& name, DType type, Access access) {
  source.parameters.push_back({name, true, {type}, access});
  source.parameters.push_back({name + "_offset", false, {DType::u32}});
}

void bind(Step& step, const StreamProblem& problem, int operand, u64 first, u64 count) {
  const Window window = window_on(operand, problem.part(operand, first, count), problem.type);
  step.buffers.push_back(window.binding);
  step.scalars.push_back(u32_argument(window.offset));
}

Step clear_result(const StreamProblem& problem) {
  Source source = hand_written("clear", fmt::format(clear_text, c_name_of(problem.type)), 1);
  declare_array(source, "out", problem.type, Access::write);
  Step step{.work = std::make_shared<const Source>(std::move(source))};
  bind(step, problem, StreamProblem::operand_out, 0, 1);
  return step;
}

class ReductionDot final : public StreamVariant {
 public:
  explicit ReductionDot(bool has_groups) : has_groups_(has_groups) {}

  std::string_view name() const override {
    return has_groups_ ? "reduction-nd-range" : "reduction-range";
  }

  Space space() const override {
    if (!has_groups_) return {{index_bits, {32, 64}}};
    return {{index_bits, {32, 64}},
            {"threads", {32, 64, 128, 256, 512, 1024}},
            {groups_per_unit, {1, 2, 4, 8, 16, 32, 64, 128}}};
  }

  Config default_config(const Target& target, const StreamProblem& /*problem*/) const override {
    if (!has_groups_) return {{index_bits, 32}};
    const u32 threads = std::min(256U, std::bit_floor(target.limits.threads_per_group));
    return {{index_bits, 32}, {"threads", narrow<int>(threads)}, {groups_per_unit, 32}};
  }

  std::optional<std::string> check(const Target& target, const StreamProblem& /*problem*/,
                                   const Config& config) const override {
    return check_group(target, {threads_of(config)}, 0);
  }

  Plan build(const Target& target, const StreamProblem& problem,
             const Config& config) const override {
    if (problem.size == 0) return {};
    const auto source = std::make_shared<const Source>(source_for(problem.type, config));
    const u64 longest = most_window_elements(target.limits, problem.type) / 2;
    const u32 groups =
        has_groups_ ? narrow<u32>(config.at(groups_per_unit)) * std::max(target.compute_units, 1U)
                    : 1;
    Plan plan{.steps = {clear_result(problem)}, .leaves_sum_order_open = true};
    for (u64 first = 0; first < problem.size; first += longest) {
      const u64 count = std::min(longest, problem.size - first);
      Step step{.work = source, .groups = {groups}, .scalars = {u32_argument(count)}};
      bind(step, problem, StreamProblem::operand_out, 0, 1);
      bind(step, problem, StreamProblem::operand_x, first, count);
      bind(step, problem, StreamProblem::operand_y, first, count);
      plan.steps.push_back(std::move(step));
    }
    return plan;
  }

 private:
  u32 threads_of(const Config& config) const {
    return has_groups_ ? narrow<u32>(config.at("threads")) : 1;
  }

  Source source_for(DType type, const Config& config) const {
    const char* index = config.at(index_bits) == 64 ? "size_t" : "unsigned";
    const u32 threads = threads_of(config);
    const std::string loop = has_groups_ ? fmt::format(nd_range_loop, fmt::arg("index", index),
                                                       fmt::arg("threads", threads))
                                         : fmt::format(range_loop, fmt::arg("index", index));
    Source source = hand_written(
        "dot",
        fmt::format(reduction_text, fmt::arg("over", has_groups_ ? "an nd_range" : "a range"),
                    fmt::arg("index", index), fmt::arg("real", c_name_of(type)),
                    fmt::arg("loop", loop)),
        threads);
    source.parameters.push_back({"n", false, {DType::u32}});
    declare_array(source, "out", type, Access::read_write);
    declare_array(source, "x", type, Access::read);
    declare_array(source, "y", type, Access::read);
    return source;
  }

  bool has_groups_;
};

}  // namespace

std::vector<const GemmVariant*> sycl_gemms() {
  static const Styled usm(tiled_gemm(), /*has_accessors=*/false);
  static const Styled accessor(tiled_gemm(), /*has_accessors=*/true);
  return {&usm, &accessor};
}

std::vector<const StreamVariant*> sycl_streams(StreamOp op) {
  static const Styled usm(vector_stream(), /*has_accessors=*/false);
  static const Styled accessor(vector_stream(), /*has_accessors=*/true);
  static const Styled usm_dot(tree_dot(), /*has_accessors=*/false);
  static const Styled accessor_dot(tree_dot(), /*has_accessors=*/true);
  static const ReductionDot range(/*has_groups=*/false);
  static const ReductionDot nd_range(/*has_groups=*/true);
  if (op != StreamOp::dot) return {&usm, &accessor};
  return {&usm_dot, &accessor_dot, &range, &nd_range};
}

}  // namespace isotach::kernels
