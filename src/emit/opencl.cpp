#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "emit/dialects.hpp"
#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

using ir::Op;

class OpenclPrinter final : public Printer {
 public:
  OpenclPrinter(const ir::Kernel& traced, const Usage& used)
      : Printer(traced, used, Dialect::opencl, opencl_reserved_words),
        // With a suffix, a kernel may share its name with a built-in function.
        entry_(claim_name(traced.name + "_kernel")) {}

 protected:
  std::string entry_name() const override { return entry_; }

  std::string argument_place(const Parameter& /*parameter*/,
                             std::uint32_t /*slot*/) const override {
    return {};
  }

  // A host cannot add to a cl_mem, and a sub-buffer is an allocation that may need more alignment
  // than a binding has. So each buffer's start is an argument too.
  std::string preamble() override {
    std::string declared;
    std::string starts;
    std::string advances;
    for (const Parameter& parameter : parameters()) {
      declared += fmt::format(",\n    {}", parameter_declaration(parameter));
      if (!parameter.is_buffer) continue;
      if (starts.empty())
        starts =
            ",\n    // The element of each buffer at which its array starts. Pass 0 if in doubt.";
      const std::string start = claim_name(parameter.name + "_start");
      starts += fmt::format("{}\n    ulong {}", advances.empty() ? "" : ",", start);
      advances += fmt::format("  {} += {};\n", parameter.name, start);
    }
    const Dim3 threads = kernel().threads;
    return fmt::format(
        "{}__kernel __attribute__((reqd_work_group_size({}, {}, {}))) void {}({}{}) {{\n{}{}",
        extensions() + helpers(), threads.x, threads.y, threads.z, entry_,
        declared.empty() ? "void" : declared.substr(1), starts, shared_arrays(), advances);
  }

  std::string type_name(ir::Type type) const override {
    if (is_half(type.element)) return half_type_name(type);
    const char* scalar = type.element == DType::f32   ? "float"
                         : type.element == DType::f64 ? "double"
                         : type.element == DType::i32 ? "int"
                         : type.element == DType::u32 ? "uint"
                                                      : "bool";
    return type.lanes == 1 ? scalar : fmt::format("{}{}", scalar, type.lanes);
  }

  std::string_view literal_suffix(DType type) const override {
    return type == DType::f32 ? "f" : type == DType::u32 ? "u" : "";
  }

  std::string builtin(ir::Builtin which) override {
    if (which == ir::Builtin::subgroup_size) return "get_max_sub_group_size()";
    if (which == ir::Builtin::subgroup_lane) return "get_sub_group_local_id()";
    // These return a size_t, which would widen every index.
    constexpr std::array functions{"get_local_id", "get_group_id", "get_num_groups"};
    const auto index = static_cast<std::size_t>(which);
    return fmt::format("(uint){}({})", functions.at(index / 3), index % 3);
  }

  std::string_view barrier() const override { return "barrier"; }
  std::string barrier_arguments() const override { return "CLK_LOCAL_MEM_FENCE"; }

  std::string f32_from_bits(std::string_view bits) override {
    return fmt::format("as_float({})", bits);
  }

  Expression compute(const ir::Node& node) override {
    const bool real = is_real(node.type.element);
    switch (node.op) {
      case Op::constant:
        if (node.type.element != DType::f64 || std::isfinite(node.scalar().as<f64>())) break;
        return {fmt::format("as_double({:#x}ul)", node.immediate)};
      case Op::cast:
        return {fmt::format("({}){}", type_name(node.type), operand(node, 0, Precedence::prefix)),
                Precedence::prefix};
      case Op::bitcast: return call("as_" + type_name(node.type), node);
      case Op::pack:
      case Op::splat:
        return {call(fmt::format("({})", type_name(node.type)), node).text, Precedence::prefix};
      case Op::min: return call(real ? "fmin" : "min", node);
      case Op::max: return call(real ? "fmax" : "max", node);
      case Op::abs:
        if (real) return call("fabs", node);
        // An integer's abs is unsigned.
        return {fmt::format("as_{}({})", type_name(node.type), call("abs", node).text)};
      case Op::atomic_add: return {update("atomic_add", node)};
      case Op::atomic_min: return {update("atomic_min", node)};
      case Op::atomic_max: return {update("atomic_max", node)};
      case Op::subgroup_sum: return call("sub_group_reduce_add", node);
      case Op::subgroup_shuffle_xor: return call("sub_group_shuffle_xor", node);
      default: break;
    }
    return Printer::compute(node);
  }

 private:
  std::string extensions() const {
    std::string text;
    if (usage().features.f64) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (usage().features.subgroups) {
      text += "// Build with -cl-std=CL2.0 or later. Shuffles need cl_khr_subgroup_shuffle.\n";
      text += "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n";
    }
    return text.empty() ? text : text + '\n';
  }

  std::string parameter_declaration(const Parameter& parameter) const {
    const std::string type = type_name(parameter.type);
    if (!parameter.is_buffer) return fmt::format("{} {}", type, parameter.name);
    return fmt::format("__global {}{}* restrict {}",
                       parameter.access == Access::read ? "const " : "", type, parameter.name);
  }

  /// Each is aligned for the widest load, so that the compiler may merge narrower ones.
  std::string shared_arrays() const {
    std::string text;
    for (const ir::Memory& memory : kernel().memories) {
      if (memory.space != ir::Space::shared) continue;
      text += fmt::format("  __local {}{};\n", c_array(memory),
                          ir::size_of(memory.type) < 16 ? " __attribute__((aligned(16)))" : "");
    }
    return text;
  }

  std::string entry_;
};

}  // namespace

Source print_opencl(const ir::Kernel& kernel, const Usage& usage) {
  return OpenclPrinter(kernel, usage).print();
}

}  // namespace isotach::emit
