#include "explain/roofline.hpp"

#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "explain/ceilings.hpp"
#include "explain/flops.hpp"

namespace isotach::explain {
namespace {

Roofline demands_of(const tuning::GemmTask& gemm) {
  const GemmShape& shape = gemm.shape;
  const u64 bytes = (shape.m + shape.n) * shape.k * size_of(gemm.type) +
                    shape.m * shape.n * size_of(packed_problem(gemm.type, shape).c_type());
  Roofline roofline{.type = sum_type_of(gemm.type),
                    .flops = gemm_workload(gemm.type, shape).amount,
                    .bytes = static_cast<double>(shape.batch * bytes)};
  if (is_half(gemm.type) || shape.precision != Precision::exact) {
    roofline.notes.emplace_back(
        "the arithmetic ceiling is that of f32 without matrix instructions, and a kernel that has "
        "them can pass it");
  }
  return roofline;
}

u64 flops_per_element(StreamOp op) {
  if (op == StreamOp::copy) return 0;
  if (op == StreamOp::mul || op == StreamOp::add) return 1;
  return op == StreamOp::nstream ? 3 : 2;
}

Roofline demands_of(const tuning::StreamTask& stream) {
  return {.type = stream.type,
          .flops = static_cast<double>(flops_per_element(stream.op) * stream.size),
          .bytes = stream_workload({stream.type, stream.op, stream.size}).amount};
}

void add_flops(Roofline& roofline, const WorkCounts& counts) {
  constexpr std::array<std::pair<Work, DType>, 4> types{{{Work::f32, DType::f32},
                                                         {Work::f64, DType::f64},
                                                         {Work::f16, DType::f16},
                                                         {Work::bf16, DType::bf16}}};
  u64 most = 0;
  std::vector<std::string> shares;
  for (const auto& [kind, type] : types) {
    if (counts[kind] == 0) continue;
    roofline.flops += static_cast<double>(counts[kind]);
    shares.push_back(fmt::format("{} in {}", counts[kind], name_of(type)));
    if (counts[kind] > most) roofline.type = type;
    most = std::max(most, counts[kind]);
  }

  std::vector<std::string>& notes = roofline.notes;
  if (shares.size() > 1) {
    notes.push_back(
        fmt::format("its flops are of several types, {}, and are all set against one "
                    "ceiling; the others' ceilings may be far from it",
                    fmt::join(shares, " and ")));
  }
  if (!is_real(roofline.type)) {
    notes.push_back(fmt::format("the arithmetic ceiling is that of f32; in {} it may be higher",
                                name_of(roofline.type)));
  }
  if (counts[Work::matrix] != 0) {
    notes.emplace_back(
        "it runs matrix instructions, which are in neither its flops nor the arithmetic ceiling; "
        "judge it by the memory ceiling alone");
  }
  if (counts[Work::special] != 0) {
    notes.push_back(
        fmt::format("it also evaluates functions such as sqrt and exp, {} in all, which "
                    "are not counted as flops; they may be what limits it",
                    counts[Work::special]));
  }
  if (shares.empty() && notes.empty()) {
    notes.emplace_back(
        "it does no floating-point arithmetic, and work on integers is not counted; judge it by "
        "the memory ceiling alone");
  }
}

/// The operands that a user's kernel declares it never reads.
std::set<int> write_only_operands(const Step& step) {
  std::set<int> written;
  auto binding = step.buffers.begin();
  for (const Slot& slot : std::get<std::shared_ptr<const Module>>(step.work)->slots) {
    if (slot.kind != Slot::Kind::buffer) continue;
    if (slot.access == Access::write) written.insert(binding->operand);
    ++binding;
  }
  return written;
}

void add_bytes(Roofline& roofline, const Prepared& kernel) {
  auto& fixture = dynamic_cast<UserFixture&>(*kernel.fixture);
  fixture.verify(*kernel.executable);  // an experiment may have been the last to run
  const std::set<int> write_only = write_only_operands(kernel.executable->plan.steps.at(0));
  int operand = 0;
  for (const ArrayOutcome& array : fixture.outcomes()) {
    const bool is_read = !write_only.contains(operand++) && !array.is_output;
    const u64 read = is_read ? array.elements : 0;
    const u64 written = array.is_changed ? array.elements - array.unwritten : 0;
    roofline.bytes += static_cast<double>((read + written) * size_of(array.type));
    if (!is_read || !array.is_changed) continue;
    roofline.notes.push_back(
        fmt::format("{} is changed in place, so its bytes count twice; mark it :out if the kernel "
                    "only writes it",
                    array.name));
  }
}

/// Its type, flops and bytes.
Roofline demands_of(const Rig& rig, WgslExperiments* wgsl) {
  const auto& work = rig.specimen().task().work;
  if (const auto* gemm = std::get_if<tuning::GemmTask>(&work)) return demands_of(*gemm);
  if (const auto* stream = std::get_if<tuning::StreamTask>(&work)) return demands_of(*stream);
  Roofline roofline;
  try {
    add_flops(roofline, count_work(rig, wgsl));
  } catch (const Error& error) {
    // Where only some drivers allow counting, the other half of the roofline is still of use.
    const Dialect dialect = rig.context().target().dialect.value_or(Dialect::cuda);
    if (dialect == Dialect::cuda || is_shader(dialect)) throw;
    roofline.has_flops = false;
    roofline.notes.push_back(fmt::format(
        "its arithmetic is unavailable, since {}; it is set against the memory ceiling alone, "
        "which may not be what limits it",
        error.problem()));
  }
  add_bytes(roofline, rig.unchanged());
  return roofline;
}

void add_speeds(Roofline& roofline, const Rig& rig) {
  const std::shared_ptr<Context> context = rig.context().shared_from_this();
  const Entrant kernel{.result = rig.specimen().row(),
                       .fixture = rig.unchanged().fixture,
                       .executable = rig.unchanged().executable,
                       .is_verified = true};
  const DType type = is_real(roofline.type) ? roofline.type : DType::f32;
  // Only medians are wanted, and no interval, so a few rounds will do.
  const Sampling sampling{
      .batch_seconds = 0.005, .rounds = 15, .least_rounds = 5, .budget_seconds = 0.25};
  const std::vector<Result> results = hold_contest(
      {kernel, arithmetic_ceiling(context, type), memory_ceiling(context)}, nullptr, sampling);
  for (const Result& result : results) {
    if (result.status == Status::ok) continue;
    throw Error(ErrorKind::device,
                fmt::format("the roofline's {} cannot be timed on {}: {}", result.workload.name,
                            result.device, result.note),
                "check the device with isotach bench");
  }
  roofline.seconds = results[0].seconds();
  roofline.peak_flops = results[1].rate();
  roofline.peak_bytes = results[2].rate();
}

}  // namespace

Roofline place_on_roofline(const Rig& rig, WgslExperiments* wgsl) {
  const Target& target = rig.context().target();
  if (!target.dialect) {
    throw Error(ErrorKind::unsupported,
                fmt::format("the ceilings are GPU kernels, which {} does not run", target.name),
                "name a GPU device for a roofline");
  }
  Roofline roofline = demands_of(rig, wgsl);
  add_speeds(roofline, rig);

  constexpr double noise = 1.1;
  const auto bytes = static_cast<u64>(roofline.bytes);
  if (roofline.is_memory_bound() && bytes <= most_cached_bytes(rig.context())) {
    roofline.notes.push_back(
        fmt::format("it moves only {}, which may stay in a cache from run to run, so it can pass "
                    "the memory ceiling; use larger arrays to measure memory",
                    format_bytes(bytes)));
  } else if (roofline.floor_seconds() > noise * roofline.seconds) {
    roofline.notes.emplace_back(
        roofline.is_memory_bound()
            ? "it passes the memory ceiling, which is that of a copy; it may read more than it "
              "writes, or touch only a part of its arrays"
            : "it passes the arithmetic ceiling; it may use matrix instructions, or the driver may "
              "drop some of what was counted");
  }
  return roofline;
}

}  // namespace isotach::explain
