#include "emit/cuda.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "emit/dialects.hpp"

namespace isotach::emit {
namespace {

using ir::Op;

constexpr std::string_view warp_sum_helper = R"(template <class T>
__device__ inline T warp_sum(T x) {{
  for (int mask = {}; mask > 0; mask /= 2) x += {};
  return x;
}})";

constexpr std::string_view warp_lane_helper = R"(__device__ inline unsigned warp_lane() {{
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % {};
}})";

}  // namespace

CudaPrinter::CudaPrinter(const ir::Kernel& traced, const Usage& used, Dialect dialect,
                         std::string_view reserved_words)
    : Printer(traced, used, dialect, reserved_words),
      // With a suffix, a kernel may share its name with a function of the C library.
      entry_(claim_name(traced.name + "_kernel")) {}

std::string CudaPrinter::argument_place(const Parameter& /*parameter*/,
                                        std::uint32_t /*slot*/) const {
  return {};
}

std::string CudaPrinter::preamble() {
  std::vector<std::string> declared;
  for (const Parameter& parameter : parameters()) {
    const bool is_input = parameter.is_buffer && parameter.access == Access::read;
    declared.push_back(fmt::format("\n    {}{}{} {}", is_input ? "const " : "",
                                   type_name(parameter.type),
                                   parameter.is_buffer ? "* __restrict__" : "", parameter.name));
  }
  std::string text = fmt::format("{}extern \"C\" __global__ void{}{}({}) {{\n", helpers(),
                                 launch_bounds(), entry_, fmt::join(declared, ","));
  for (const ir::Memory& memory : kernel().memories) {
    if (memory.space == ir::Space::shared)
      text += fmt::format("  __shared__ {};\n", c_array(memory));
  }
  return text;
}

std::string CudaPrinter::launch_bounds() const {
  std::string bounds = fmt::to_string(thread_count());
  if (kernel().resident_groups != 0) bounds += fmt::format(", {}", kernel().resident_groups);
  return fmt::format(" __launch_bounds__({}) ", bounds);
}

std::string CudaPrinter::type_name(ir::Type type) const {
  if (is_half(type.element)) return half_type_name(type);
  const char* scalar = type.element == DType::f32   ? "float"
                       : type.element == DType::f64 ? "double"
                       : type.element == DType::i32 ? "int"
                       : type.element == DType::u32 ? (type.lanes == 1 ? "unsigned" : "uint")
                                                    : "bool";
  return type.lanes == 1 ? scalar : fmt::format("{}{}", scalar, type.lanes);
}

std::string_view CudaPrinter::literal_suffix(DType type) const {
  return type == DType::f32 ? "f" : type == DType::u32 ? "u" : "";
}

std::string CudaPrinter::builtin(ir::Builtin which) {
  if (which == ir::Builtin::subgroup_size) return warp_size();
  if (which == ir::Builtin::subgroup_lane) {
    need_helper(fmt::format(warp_lane_helper, warp_size()));
    return "warp_lane()";
  }
  const auto index = static_cast<std::size_t>(which);
  return fmt::format("{}.{}", std::array{"threadIdx", "blockIdx", "gridDim"}.at(index / 3),
                     "xyz"[index % 3]);
}

std::string CudaPrinter::f32_from_bits(std::string_view bits) {
  return fmt::format("__uint_as_float({})", bits);
}

Printer::Expression CudaPrinter::compute(const ir::Node& node) {
  switch (node.op) {
    case Op::pack: return call("make_" + type_name(node.type), node);
    case Op::splat: return splat(node);
    case Op::bitcast: return bitcast(node);
    case Op::subgroup_sum: return warp_sum(node);
    case Op::subgroup_shuffle_xor:
      require_whole_warps();
      return {shuffle_xor(operand(node, 0), operand(node, 1))};
    case Op::let:
    case Op::load:
    case Op::widen:
    case Op::narrow:
    case Op::select: return Printer::compute(node);
    default:
      if (node.type.lanes > 1) define_for_vectors(node);
      return Printer::compute(node);
  }
}

Printer::Expression CudaPrinter::splat(const ir::Node& node) {
  const auto lanes = static_cast<std::size_t>(node.type.lanes);
  need_helper(fmt::format("__device__ inline {0} splat{1}({2} x) {{ return make_{0}({3}); }}",
                          type_name(node.type), lanes, type_name({node.type.element}),
                          fmt::join(std::vector<char>(lanes, 'x'), ", ")));
  return call(fmt::format("splat{}", lanes), node);
}

Printer::Expression CudaPrinter::bitcast(const ir::Node& node) {
  const DType from = kernel().nodes[node.operands.front()].type.element;
  const DType to = node.type.element;
  if (from == DType::f32)
    return call(to == DType::u32 ? "__float_as_uint" : "__float_as_int", node);
  if (to == DType::f32)
    return call(from == DType::u32 ? "__uint_as_float" : "__int_as_float", node);
  return call(type_name(node.type), node);
}

Printer::Expression CudaPrinter::warp_sum(const ir::Node& node) {
  require_whole_warps();
  const std::string first_mask = half_a_warp();
  need_helper(fmt::format(warp_sum_helper, first_mask, shuffle_xor("x", "mask")));
  return call("warp_sum", node);
}

std::string CudaPrinter::shuffle_xor(std::string_view x, std::string_view mask) {
  return fmt::format("__shfl_xor_sync(~0u, {}, {})", x, mask);
}

/// CUDA's vectors have no arithmetic, so each operation in use gets a lane-by-lane overload.
void CudaPrinter::define_for_vectors(const ir::Node& node) {
  const std::string type = type_name(node.type);
  const std::string_view name = spelling(node.op);
  const bool is_operator = name.size() == 1;
  const std::string_view inputs = std::string_view("abc").substr(0, node.operands.size());
  const auto each_input = [&](std::string_view before, std::string_view after) {
    std::vector<std::string> pieces;
    for (const char input : inputs) pieces.push_back(fmt::format("{}{}{}", before, input, after));
    return pieces;
  };
  std::vector<std::string> lanes;
  for (const char lane :
       std::string_view("xyzw").substr(0, static_cast<std::size_t>(node.type.lanes))) {
    const std::vector<std::string> x = each_input("", fmt::format(".{}", lane));
    lanes.push_back(!is_operator    ? fmt::format("{}({})", name, fmt::join(x, ", "))
                    : x.size() == 1 ? fmt::format("{}{}", name, x[0])
                                    : fmt::format("{} {} {}", x[0], name, x[1]));
  }
  std::string definition =
      fmt::format("__device__ inline {0} {1}{2}({3}) {{\n  return make_{0}({4});\n}}", type,
                  is_operator ? "operator" : "", name, fmt::join(each_input(type + ' ', ""), ", "),
                  fmt::join(lanes, ", "));
  if (is_operator) return need_operator(node, std::move(definition));
  need_helper(std::move(definition));
}

void CudaPrinter::need_operator(const ir::Node& /*node*/, std::string definition) {
  need_helper(std::move(definition));
}

std::uint32_t CudaPrinter::thread_count() const {
  const Dim3 threads = kernel().threads;
  return threads.x * threads.y * threads.z;
}

void CudaPrinter::require_whole_warps() const {
  const std::uint32_t count = thread_count();
  if (count % 32 == 0) return;
  throw Error(ErrorKind::unsupported,
              fmt::format("kernel {} uses subgroup operations in groups of {} threads, which "
                          "leaves a CUDA warp part empty",
                          kernel().name, count),
              "use a multiple of 32");
}

Source print_cuda(const ir::Kernel& kernel, const Usage& usage) {
  return CudaPrinter(kernel, usage, Dialect::cuda, cuda_reserved_words).print();
}

}  // namespace isotach::emit
