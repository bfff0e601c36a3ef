// The printer's fragments: GL_KHR_cooperative_matrix in GLSL, and Dawn's subgroup matrices in WGSL.

#include <array>

#include <fmt/format.h>

#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

using detail::FragmentRole;
using ir::Op;

std::string fragment_type(Dialect dialect, const lang::FragmentShape& shape,
                          const ir::Node& fragment) {
  const auto role = static_cast<FragmentRole>(fragment.immediate);
  const int rows = role == FragmentRole::b ? shape.k : shape.m;
  const int columns = role == FragmentRole::a ? shape.k : shape.n;
  const DType type = fragment.type.element;
  if (dialect == Dialect::wgsl) {
    return fmt::format("subgroup_matrix_{}<{}, {}, {}>",
                       std::array{"left", "right", "result"}.at(fragment.immediate), name_of(type),
                       columns, rows);
  }
  const char* scalar = type == DType::f16    ? "float16_t"
                       : type == DType::bf16 ? "bfloat16_t"
                                             : "float";
  return fmt::format("coopmat<{}, gl_ScopeSubgroup, {}, {}, gl_MatrixUse{}>", scalar, rows, columns,
                     std::array{"A", "B", "Accumulator"}.at(fragment.immediate));
}

}  // namespace

std::string Printer::fragment_extensions() const {
  const MatrixUnits& units = usage_.features.matrices;
  if (!units.exist()) return {};
  if (dialect_ == Dialect::wgsl) {
    return "enable chromium_experimental_subgroup_matrix;\n"
           "enable f16;\n"
           "enable subgroup_size_control;\n";
  }
  return fmt::format(
      "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require\n{}"
      "#extension GL_KHR_memory_scope_semantics : require\n"
      "#extension GL_KHR_cooperative_matrix : require  // with full subgroups of {}\n",
      units.has_bf16 ? "#extension GL_EXT_bfloat16 : require\n" : "", units.subgroup_size);
}

std::string Printer::fragment_statement(const ir::Node& node) {
  const bool is_wgsl = dialect_ == Dialect::wgsl;
  if (ir::is_fragment_move(node.op)) return fragment_move(node);

  const ir::Node& fragment = node.op == Op::fragment ? node : kernel_.nodes[node.operands.front()];
  const std::string type = fragment_type(dialect_, kernel_.fragments, fragment);
  if (node.op == Op::fragment)
    return is_wgsl ? fmt::format("var {}: {}", node.name, type) : type + ' ' + node.name;
  if (node.op == Op::fragment_fill)
    return fmt::format("{} = {}({})", fragment.name, type, operand(node, 1));
  return fmt::format("{0} = {1}({2}, {3}, {0})", fragment.name,
                     is_wgsl ? "subgroupMatrixMultiplyAccumulate" : "coopMatMulAdd",
                     operand(node, 1), operand(node, 2));
}

std::string Printer::fragment_move(const ir::Node& node) {
  const ir::Node& fragment = kernel_.nodes[node.operands.front()];
  const ir::Memory& array = kernel_.memory_of(node);
  const auto in_printed_elements = [&](std::size_t index) {
    return shares_words(array) ? operand(node, index, Precedence::product) + " / 2u"
                               : operand(node, index);
  };
  const std::string first = in_printed_elements(1);
  const std::string stride = in_printed_elements(2);
  const bool by_columns = kernel_.nodes[node.operands.back()].immediate != 0;
  const bool is_load = node.op == Op::fragment_load;
  if (dialect_ == Dialect::glsl) {
    return fmt::format("coopMat{}({}, {}, {}, {}, gl_CooperativeMatrixLayout{}Major)",
                       is_load ? "Load" : "Store", fragment.name, array.name, first, stride,
                       by_columns ? "Column" : "Row");
  }
  const char* major = by_columns ? "col_major" : "row_major";
  if (!is_load) {
    return fmt::format("subgroupMatrixStore<{}>(&{}, {}, {}, {})", major, array.name, first,
                       fragment.name, stride);
  }
  return fmt::format("{} = subgroupMatrixLoad<{}, {}>(&{}, {}, {})", fragment.name,
                     fragment_type(dialect_, kernel_.fragments, fragment), major, array.name, first,
                     stride);
}

}  // namespace isotach::emit
