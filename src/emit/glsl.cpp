#include <array>

#include <fmt/format.h>

#include "emit/dialects.hpp"
#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

using ir::Op;

class GlslPrinter final : public Printer {
 public:
  GlslPrinter(const ir::Kernel& traced, const Usage& used)
      : Printer(traced, used, Dialect::glsl, glsl_reserved_words) {}

 protected:
  std::string argument_place(const Parameter& parameter, std::uint32_t slot) const override {
    return fmt::format("{} {}", parameter.is_buffer ? "binding" : "push constant at byte", slot);
  }

  std::string preamble() override {
    std::string text = "#version 450\n";
    if (usage().unroll_hints) text += "#extension GL_EXT_control_flow_attributes : require\n";
    if (usage().features.subgroups) {
      text += "#extension GL_KHR_shader_subgroup_arithmetic : require\n";
      text += "#extension GL_KHR_shader_subgroup_shuffle : require\n";
    }
    text += fragment_extensions();
    const Dim3 threads = kernel().threads;
    text += fmt::format("\nlayout(local_size_x = {}, local_size_y = {}, local_size_z = {}) in;\n\n",
                        threads.x, threads.y, threads.z);

    std::string scalars;
    int binding = 0;
    for (const Parameter& parameter : parameters()) {
      if (!parameter.is_buffer) {
        scalars += fmt::format("  {} {};\n", type_name(parameter.type), parameter.name);
        continue;
      }
      // The atomics that store half a word also read it.
      const bool only_writes =
          parameter.access == Access::write && !shares_words({.type = parameter.type});
      const char* access = parameter.access == Access::read ? "readonly "
                           : only_writes                    ? "writeonly "
                                                            : "";
      text += fmt::format("layout(std430, binding = {}) restrict {}buffer {} {{ {} {}[]; }};\n",
                          binding++, access, claim_name(parameter.name + "_block"),
                          type_name(parameter.type), parameter.name);
    }
    if (!scalars.empty())
      text += fmt::format("layout(push_constant) uniform Arguments {{\n{}}};\n", scalars);
    for (const ir::Memory& memory : kernel().memories) {
      if (memory.space == ir::Space::shared) text += fmt::format("shared {};\n", c_array(memory));
    }
    return fmt::format("{}\n{}void main() {{\n", text, helpers());
  }

  std::string type_name(ir::Type type) const override {
    if (is_half(type.element)) return half_type_name(type);
    const auto pick = [&](const char* scalar, const char* vector) {
      return type.lanes == 1 ? scalar : fmt::format("{}{}", vector, type.lanes);
    };
    switch (type.element) {
      case DType::f32: return pick("float", "vec");
      case DType::f64: return pick("double", "dvec");
      case DType::i32: return pick("int", "ivec");
      case DType::u32: return pick("uint", "uvec");
      default: return "bool";
    }
  }

  std::string_view literal_suffix(DType type) const override {
    return type == DType::f64 ? "lf" : type == DType::u32 ? "u" : "";
  }

  std::string builtin(ir::Builtin which) override {
    if (which == ir::Builtin::subgroup_size) return "gl_SubgroupSize";
    if (which == ir::Builtin::subgroup_lane) return "gl_SubgroupInvocationID";
    if (which == ir::Builtin::subgroup_index) return "gl_SubgroupID";
    constexpr std::array vectors{"gl_LocalInvocationID", "gl_WorkGroupID", "gl_NumWorkGroups"};
    const auto index = static_cast<std::size_t>(which);
    return fmt::format("{}.{}", vectors.at(index / 3), "xyz"[index % 3]);
  }

  std::string_view barrier() const override { return "barrier"; }

  std::string f32_from_bits(std::string_view bits) override {
    return fmt::format("uintBitsToFloat({})", bits);
  }

  std::string_view unroll_hint(ir::Unroll unroll) const override {
    return unroll == ir::Unroll::always  ? "[[unroll]]"
           : unroll == ir::Unroll::never ? "[[dont_unroll]]"
                                         : "";
  }

  Expression compute(const ir::Node& node) override {
    if (node.op == Op::bitcast) return bitcast(node);
    if (node.op == Op::remainder && node.type.element == DType::i32) {
      // GLSL leaves % undefined for negative operands; the others round the quotient towards zero.
      need_helper("int signed_remainder(int a, int b) { return a - a / b * b; }");
      return call("signed_remainder", node);
    }
    return Printer::compute(node);
  }

 private:
  Expression bitcast(const ir::Node& node) {
    const DType from = kernel().nodes[node.operands.front()].type.element;
    const DType to = node.type.element;
    if (from == DType::f32)
      return call(to == DType::u32 ? "floatBitsToUint" : "floatBitsToInt", node);
    if (to == DType::f32)
      return call(from == DType::u32 ? "uintBitsToFloat" : "intBitsToFloat", node);
    return call(type_name(node.type), node);
  }
};

}  // namespace

Source print_glsl(const ir::Kernel& kernel, const Usage& usage) {
  return GlslPrinter(kernel, usage).print();
}

}  // namespace isotach::emit
