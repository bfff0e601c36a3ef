// The printer's 16-bit numbers. They are kept as the bits of unsigned integers, two to a word,
// which needs no extension anywhere. They are converted as bits too: the shading languages' own
// functions may round any way, flush subnormals, and assume that there is no infinity or NaN.

#include <fmt/format.h>

#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

/// What the dialects spell differently in the functions below.
struct Spelling {
  std::string_view function;  ///< What precedes a definition.
  std::string_view half;      ///< The types of 16 and 32 bits.
  std::string_view word;
  std::string_view to_bits;
  std::string_view from_bits;
  std::string_view library{};  ///< What precedes `min`.
};

Spelling spelling_in(Dialect dialect) {
  switch (dialect) {
    case Dialect::cuda:
    case Dialect::hip:
      return {"__device__ inline ", "unsigned short", "unsigned", "__float_as_uint",
              "__uint_as_float"};
    case Dialect::opencl: return {"", "ushort", "uint", "as_uint", "as_float"};
    case Dialect::sycl:
      return {
          "inline ", "uint16_t", "unsigned", "sycl::bit_cast<unsigned>", "sycl::bit_cast<float>",
          "sycl::"};
    case Dialect::glsl: return {"", "uint", "uint", "floatBitsToUint", "uintBitsToFloat"};
    case Dialect::wgsl: return {"fn ", "u32", "u32", "bitcast<u32>", "bitcast<f32>"};
  }
  internal_error("unknown dialect");
}

constexpr std::string_view widen_bf16_body = "  return {from_bits}(x << 16u);";

constexpr std::string_view narrow_bf16_body = R"(  {let} bits = {to_bits}(x);
  if ((bits & 0x7fffffffu) > 0x7f800000u) {{ return (bits >> 16u) | 0x40u; }}
  return (bits + 0x7fffu + ((bits >> 16u) & 1u)) >> 16u;)";

constexpr std::string_view widen_f16_body = R"(  {let} size = x & 0x7fffu;
  {var} bits = (size << 13u) + 0x38000000u;
  if (size >= 0x7c00u) {{ bits |= 0x7f800000u; }}
  if (size < 0x400u) {{ bits = {to_bits}({float}(size) * 5.9604644775390625e-8f); }}
  return {from_bits}(bits | ((x & 0x8000u) << 16u));)";

// Sizes are clamped to between a quarter of the least subnormal and 65536, which gives infinity.
constexpr std::string_view narrow_f16_body = R"(  {let} bits = {to_bits}(x);
  {let} size = {library}min({library}max(bits & 0x7fffffffu, 0x32800000u), 0x47800000u);
  {let} exponent = {library}min(size >> 23u, 113u);
  {let} kept = size - ((exponent - 1u) << 23u);
  {let} cut = 126u - exponent;
  {var} rounded = (kept + (1u << (cut - 1u)) - 1u + ((kept >> cut) & 1u)) >> cut;
  if ((bits & 0x7fffffffu) > 0x7f800000u) {{ rounded = 0x7e00u; }}
  return rounded | ((bits >> 16u) & 0x8000u);)";

// Inner loops widen, so that uses one instruction where its result is defined.
constexpr std::string_view widen_f16_in_cuda = R"(#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"((unsigned short)x));
  return wide;
#else
  return __builtin_bit_cast(_Float16, (unsigned short)x);
#endif)";

constexpr std::string_view widen_f16_in_opencl = R"(  const ushort bits = (ushort)x;
  return vload_half(0, (const __private half*)&bits);)";

std::string_view scalar_body(ir::Op op, DType half, Dialect dialect) {
  if (op == ir::Op::narrow) return half == DType::f16 ? narrow_f16_body : narrow_bf16_body;
  if (half == DType::bf16) return widen_bf16_body;
  if (dialect == Dialect::cuda || dialect == Dialect::hip) return widen_f16_in_cuda;
  return dialect == Dialect::opencl ? widen_f16_in_opencl : widen_f16_body;
}

}  // namespace

std::string Printer::half_type_name(ir::Type type) const {
  if (type.lanes == 4) return type_name({DType::u32, 2});
  return std::string(type.lanes == 1 ? spelling_in(dialect_).half : spelling_in(dialect_).word);
}

bool Printer::shares_words(const ir::Memory& memory) const {
  return is_shader(dialect_) && memory.space == ir::Space::buffer && is_half(memory.type.element) &&
         memory.type.lanes == 1;
}

const std::string& Printer::helper_name(const std::string& wanted) {
  const auto found = helper_names_.find(wanted);
  if (found != helper_names_.end()) return found->second;
  return helper_names_[wanted] = claim_name(wanted);
}

std::string Printer::half_converter(ir::Op op, ir::Type half) {
  const Spelling words = spelling_in(dialect_);
  const bool is_wgsl = dialect_ == Dialect::wgsl;
  const bool widens = op == ir::Op::widen;
  const auto make = [&](DType element, int lanes) {
    const std::string type = type_name({element, lanes});
    if (dialect_ == Dialect::opencl) return fmt::format("({})", type);
    return dialect_ == Dialect::cuda || dialect_ == Dialect::hip ? "make_" + type : type;
  };

  std::string body;
  if (half.lanes == 1) {
    body =
        fmt::format(fmt::runtime(scalar_body(op, half.element, dialect_)),
                    fmt::arg("let", is_wgsl ? "let" : fmt::format("const {}", words.word)),
                    fmt::arg("var", is_wgsl ? "var" : words.word),
                    fmt::arg("float", type_name({DType::f32})), fmt::arg("to_bits", words.to_bits),
                    fmt::arg("from_bits", words.from_bits), fmt::arg("library", words.library));
  } else {
    // A single number is widened from a word's lower half, whatever the upper one holds.
    const std::string_view lanes =
        widens ? (half.lanes == 2 ? "  return {1}({0}(x), {0}(x >> 16u));"
                                  : "  return {1}({0}(x.x{2}), {0}(x.x{2} >> 16u), {0}(x.y{2}), "
                                    "{0}(x.y{2} >> 16u));")
               : (half.lanes == 2 ? "  return {0}(x.x{2}) | ({0}(x.y{2}) << 16u);"
                                  : "  return {1}({0}(x.x{2}) | ({0}(x.y{2}) << 16u), "
                                    "{0}(x.z{2}) | ({0}(x.w{2}) << 16u));");
    body = fmt::format(fmt::runtime(lanes), half_converter(op, {half.element}),
                       widens ? make(DType::f32, half.lanes) : make(DType::u32, 2),
                       dialect_ == Dialect::sycl ? "()" : "");
  }

  const std::string& name = helper_name((widens ? "widen_" : "narrow_") + ir::name_of(half));
  const std::string bits = half.lanes == 4 ? half_type_name(half) : std::string(words.word);
  const std::string wide = type_name({DType::f32, half.lanes});
  need_helper(fmt::format(
      fmt::runtime(is_wgsl ? "{0}{1}(x: {2}) -> {3} {{\n{4}\n}}" : "{0}{3} {1}({2} x) {{\n{4}\n}}"),
      words.function, name, widens ? bits : wide, widens ? wide : bits, body));
  return name;
}

Printer::Expression Printer::convert_half(const ir::Node& node) {
  const ir::Node& half = node.op == ir::Op::narrow ? node : kernel_.nodes[node.operands.front()];
  return call(half_converter(node.op, half.type), node);
}

// The other half of the word may be changing, so a store clears and sets its own with atomics.
Printer::Expression Printer::access_half_word(const ir::Node& node) {
  const ir::Memory& buffer = kernel_.memory_of(node);
  const bool is_wgsl = dialect_ == Dialect::wgsl;
  const bool loads = node.op == ir::Op::load;
  const std::string& name = helper_name((loads ? "load_" : "store_") + buffer.name);
  const std::string& at = helper_name("half_index");
  std::string word = fmt::format(
      "{}{}[{} / 2u]", is_wgsl && buffer.access != Access::read ? "&" : "", buffer.name, at);
  const std::string shift = fmt::format("({} % 2u * 16u)", at);
  if (loads) {
    if (word.starts_with('&')) word = fmt::format("atomicLoad({})", word);
    need_helper(fmt::format(
        fmt::runtime(is_wgsl ? "fn {}({}: u32) -> u32 {{ return ({} >> {}) & 0xffffu; }}"
                             : "uint {}(uint {}) {{ return ({} >> {}) & 0xffffu; }}"),
        name, at, word, shift));
  } else {
    const std::string& bits = helper_name("half_bits");
    need_helper(fmt::format(
        "{0} {{\n  atomicAnd({1}, ~(0xffffu << {2}));\n  atomicOr({1}, {3} << {2});\n}}",
        fmt::format(fmt::runtime(is_wgsl ? "fn {}({}: u32, {}: u32)" : "void {}(uint {}, uint {})"),
                    name, at, bits),
        word, shift, bits));
  }
  return call(name, node);
}

}  // namespace isotach::emit
