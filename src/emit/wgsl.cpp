#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "emit/dialects.hpp"
#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

using ir::Builtin;
using ir::Op;

/// One of the entry point's parameters, and the builtins that are read from it.
struct Input {
  Builtin first;
  Builtin last;
  std::string_view attribute;
  std::string_view name;

  bool is_vector() const { return first != last; }
  bool holds(Builtin which) const { return which >= first && which <= last; }
};

constexpr std::array<Input, 6> inputs{{
    {Builtin::thread_x, Builtin::thread_z, "local_invocation_id", "thread_id"},
    {Builtin::group_x, Builtin::group_z, "workgroup_id", "group_id"},
    {Builtin::group_count_x, Builtin::group_count_z, "num_workgroups", "group_count"},
    {Builtin::subgroup_lane, Builtin::subgroup_lane, "subgroup_invocation_id", "subgroup_lane"},
    {Builtin::subgroup_size, Builtin::subgroup_size, "subgroup_size", "subgroup_size"},
    {Builtin::subgroup_index, Builtin::subgroup_index, "subgroup_id", "subgroup_index"},
}};

class WgslPrinter final : public Printer {
 public:
  WgslPrinter(const ir::Kernel& traced, const Usage& used, WgslCompiler compiler)
      : Printer(traced, used, Dialect::wgsl, wgsl_reserved_words), compiler_(compiler) {}

 protected:
  std::string argument_place(const Parameter& parameter, std::uint32_t slot) const override {
    if (parameter.is_buffer) return fmt::format("binding {}", slot);
    return fmt::format("uniform binding {} at byte {}", buffer_count(), slot);
  }

  std::string preamble() override {
    std::string globals = fragment_extensions();
    // The standard asks for this, and wgpu 27 rejects it.
    if (usage().features.subgroups && compiler_ == WgslCompiler::tint)
      globals += "enable subgroups;\n\n";
    // A pipeline with an automatic layout leaves out a binding that the code never mentions.
    std::string mentions;
    int binding = 0;
    for (std::size_t i = 0; i < kernel().memories.size(); ++i) {
      const ir::Memory& memory = kernel().memories[i];
      if (memory.space == ir::Space::shared) {
        globals += fmt::format("var<workgroup> {}: {};\n", memory.name, array_type(memory));
      } else if (memory.space == ir::Space::buffer) {
        globals += fmt::format("@group(0) @binding({}) var<storage, {}> {}: {};\n", binding++,
                               memory.access == Access::read ? "read" : "read_write", memory.name,
                               array_type(memory));
        if (!usage().memories.contains(i)) mentions += fmt::format("  _ = &{};\n", memory.name);
      }
    }

    std::string scalars;
    for (const Parameter& parameter : parameters()) {
      if (!parameter.is_buffer)
        scalars += fmt::format("  {}: {},\n", parameter.name, type_name(parameter.type));
    }
    if (!scalars.empty()) {
      globals += fmt::format(
          "\nstruct Arguments {{\n{}}}\n@group(0) @binding({}) var<uniform> args: Arguments;\n",
          scalars, binding);
      if (!usage().scalar_parameters) mentions += "  _ = &args;\n";
    }

    const Dim3 threads = kernel().threads;
    const int lanes = kernel().fragments.subgroup_size;
    return fmt::format("{}\n{}@compute @workgroup_size({}, {}, {}){}\nfn main({}) {{\n{}", globals,
                       helpers(), threads.x, threads.y, threads.z,
                       lanes == 0 ? "" : fmt::format(" @subgroup_size({})", lanes),
                       fmt::join(entry_parameters(), ",\n        "), mentions);
  }

  std::string type_name(ir::Type type) const override {
    if (is_half(type.element)) return half_type_name(type);
    const std::string_view scalar = isotach::name_of(type.element);
    return type.lanes == 1 ? std::string(scalar) : fmt::format("vec{}<{}>", type.lanes, scalar);
  }

  std::string_view literal_suffix(DType type) const override {
    return type == DType::f32 ? "f" : type == DType::f64 ? "lf" : type == DType::u32 ? "u" : "i";
  }

  std::string builtin(Builtin which) override {
    const Input& input =
        *std::ranges::find_if(inputs, [&](const Input& i) { return i.holds(which); });
    if (!input.is_vector()) return std::string(input.name);
    return fmt::format("{}.{}", input.name,
                       "xyz"[static_cast<int>(which) - static_cast<int>(input.first)]);
  }

  std::string_view barrier() const override { return "workgroupBarrier"; }

  std::string f32_from_bits(std::string_view bits) override {
    // Behind a function, because a constant expression may not be infinite or NaN.
    need_helper("fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }");
    return fmt::format("from_bits({})", bits);
  }

  std::string declaration(ir::Type /*type*/, std::string_view name,
                          bool is_variable) const override {
    return fmt::format("{} {}", is_variable ? "var" : "let", name);
  }

  std::string_view unroll_hint(ir::Unroll /*unroll*/) const override { return {}; }

  Expression compute(const ir::Node& node) override {
    if (node.op == Op::remainder && node.type.element == DType::i32) {
      // wgpu 27 passes % on to Vulkan, where NVIDIA takes a negative operand as unsigned.
      need_helper("fn signed_remainder(a: i32, b: i32) -> i32 { return a - a / b * b; }");
      return call("signed_remainder", node);
    }
    // Tint turns the literal -0.0 into 0.0.
    if (compiler_ == WgslCompiler::tint && node.op == Op::constant &&
        node.type.element == DType::f32 && node.scalar().bits == 0x80000000U) {
      return {f32_from_bits("0x80000000u")};
    }
    switch (node.op) {
      case Op::parameter: return {"args." + node.name};
      case Op::bitcast: return call(fmt::format("bitcast<{}>", type_name(node.type)), node);
      case Op::select:
        return call("select", {.operands = {node.operands.rbegin(), node.operands.rend()}});
      case Op::load:
        if (kernel().memory_of(node).is_atomic)
          return {fmt::format("atomicLoad(&{})", element(node))};
        [[fallthrough]];
      default: return Printer::compute(node);
    }
  }

  std::string store(const ir::Node& node) override {
    return kernel().memory_of(node).is_atomic ? update("atomicStore", node) : Printer::store(node);
  }

 private:
  std::ptrdiff_t buffer_count() const {
    return std::ranges::count_if(parameters(), &Parameter::is_buffer);
  }

  std::vector<std::string> entry_parameters() const {
    std::vector<std::string> declared;
    for (const Input& input : inputs) {
      if (std::ranges::none_of(usage().builtins, [&](Builtin b) { return input.holds(b); }))
        continue;
      declared.push_back(fmt::format("@builtin({}) {}: {}", input.attribute, input.name,
                                     input.is_vector() ? "vec3<u32>" : "u32"));
    }
    return declared;
  }

  // Nested, never flattened: WebGPU clamps each index on its own, and constant ones cost nothing.
  std::string array_type(const ir::Memory& memory) const {
    std::string type = type_name(memory.type);
    if (memory.is_atomic || (shares_words(memory) && memory.access != Access::read))
      type = fmt::format("atomic<{}>", type);
    if (memory.extents.empty()) return fmt::format("array<{}>", type);
    for (const std::uint32_t extent : std::views::reverse(memory.extents)) {
      type = fmt::format("array<{}, {}>", type, extent);
    }
    return type;
  }

  WgslCompiler compiler_;
};

}  // namespace

Source print_wgsl(const ir::Kernel& kernel, const Usage& usage, WgslCompiler compiler) {
  return WgslPrinter(kernel, usage, compiler).print();
}

}  // namespace isotach::emit
