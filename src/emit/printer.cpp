// The printer's declarations and statements. Its expressions are in expressions.cpp.

#include "emit/printer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/arithmetic.hpp"

namespace isotach::emit {
namespace {

using ir::Op;

std::string describe_type(const Parameter& parameter) {
  if (!parameter.is_buffer) return ir::name_of(parameter.type);
  const char* access = parameter.access == Access::read    ? "in"
                       : parameter.access == Access::write ? "out"
                                                           : "in and out";
  return fmt::format("{}[], {}", ir::name_of(parameter.type), access);
}

}  // namespace

Printer::Printer(ir::Kernel kernel, const Usage& usage, Dialect dialect,
                 std::string_view reserved_words)
    : kernel_(std::move(kernel)), usage_(usage), dialect_(dialect), names_(reserved_words) {
  // Parameters claim their names first, since callers see those.
  for (const ir::Parameter& parameter : kernel_.parameters) {
    if (parameter.is_buffer) {
      ir::Memory& buffer = kernel_.memories[parameter.index];
      buffer.name = names_.claim(buffer.name);
      parameters_.push_back({buffer.name, true, buffer.type, buffer.access});
    } else {
      ir::Node& scalar = kernel_.nodes[parameter.index];
      scalar.name = names_.claim(scalar.name);
      parameters_.push_back({scalar.name, false, scalar.type});
    }
  }
  for (ir::Memory& memory : kernel_.memories) {
    if (memory.space != ir::Space::buffer) memory.name = names_.claim(memory.name);
  }
  claim_names(kernel_.body);
}

void Printer::claim_names(const ir::Block& block) {
  for (const ir::Id id : block) {
    const ir::Node& node = kernel_.nodes[id];
    std::string& name = kernel_.nodes[node.op == Op::loop ? node.operands.back() : id].name;
    if (!name.empty() && node.op != Op::comment) name = names_.claim(name);
    claim_names(node.body);
    claim_names(node.otherwise);
  }
}

Source Printer::print() {
  print_block(kernel_.body, 1);  // first, to learn which helpers the preamble must define
  return {.name = kernel_.name,
          .entry = entry_name(),
          .dialect = dialect_,
          .text = fmt::format("{}\n{}{}}}\n", opening_comment(), preamble(), body_),
          .parameters = parameters_,
          .threads = kernel_.threads,
          .shared_bytes = ir::shared_bytes(kernel_),
          .subgroup_size = narrow<std::uint32_t>(kernel_.fragments.subgroup_size)};
}

std::string Printer::opening_comment() const {
  std::vector<std::string> lines{fmt::format("{}, written by isotach.", kernel_.name)};
  lines.insert(lines.end(), kernel_.description.begin(), kernel_.description.end());
  const Dim3 threads = kernel_.threads;
  lines.push_back(fmt::format("Threads in a group: {} x {} x {}, with {} bytes of shared memory.",
                              threads.x, threads.y, threads.z, ir::shared_bytes(kernel_)));
  lines.emplace_back("Arguments:");

  std::size_t widest = 0;
  for (const Parameter& parameter : parameters_) widest = std::max(widest, parameter.name.size());
  std::uint32_t binding = 0;
  std::uint32_t offset = 0;
  for (const Parameter& parameter : parameters_) {
    const std::uint32_t size = parameter.is_buffer ? 0 : ir::size_of(parameter.type);
    const std::uint32_t slot = parameter.is_buffer ? binding++ : round_up(offset, size);
    if (!parameter.is_buffer) offset = slot + size;
    lines.push_back(fmt::format("  {:{}}  {:19}  {}", parameter.name, widest,
                                describe_type(parameter), argument_place(parameter, slot)));
  }

  std::string comment;
  for (const std::string& line : lines) {
    comment += "// " + line;
    comment.erase(comment.find_last_not_of(' ') + 1);
    comment += '\n';
  }
  return comment;
}

std::string Printer::declaration(ir::Type type, std::string_view name, bool is_variable) const {
  return fmt::format("{}{} {}", is_variable ? "" : "const ", type_name(type), name);
}

std::string Printer::c_array(const ir::Memory& memory) const {
  return fmt::format("{} {}[{}]", type_name(memory.type), memory.name,
                     fmt::join(memory.extents, "]["));
}

std::string Printer::store(const ir::Node& node) {
  if (shares_words(kernel_.memory_of(node))) return access_half_word(node).text;
  return fmt::format("{} = {}", element(node), operand(node, node.operands.size() - 1));
}

void Printer::need_helper(std::string definition) {
  if (std::ranges::find(helpers_, definition) == helpers_.end()) {
    helpers_.push_back(std::move(definition));
  }
}

std::string Printer::helpers() const {
  return helpers_.empty() ? "" : fmt::format("{}\n\n", fmt::join(helpers_, "\n"));
}

void Printer::print_block(const ir::Block& block, int depth) {
  for (std::size_t i = 0; i < block.size(); ++i) {
    const auto is_comment = [&](std::size_t at) {
      return kernel_.nodes[block[at]].op == Op::comment;
    };
    if (i > 0 && is_comment(i) && !is_comment(i - 1)) body_ += '\n';
    print_statement(block[i], depth);
  }
}

void Printer::print_statement(ir::Id id, int depth) {
  const ir::Node& node = kernel_.nodes[id];
  if (ir::is_fragment_operation(node.op)) return print_line(depth, fragment_statement(node) + ';');
  switch (node.op) {
    case Op::comment: return print_line(depth, "// " + node.name);
    case Op::barrier:
      return print_line(depth, fmt::format("{}({});", barrier(), barrier_arguments()));
    case Op::store: return print_line(depth, store(node) + ';');
    case Op::branch: return print_branch(node, depth, "if");
    case Op::loop: return print_loop(node, depth);
    case Op::declare:
      return print_line(
          depth, fmt::format("{} = {};", declaration(node.type, kernel_.memory_of(node).name, true),
                             operand(node, 0)));
    default:
      // Only an atomic whose result goes unused has no name.
      if (node.name.empty()) return print_line(depth, compute(node).text + ';');
      return print_line(depth, fmt::format("{} = {};", declaration(node.type, node.name, false),
                                           compute(node).text));
  }
}

void Printer::print_branch(const ir::Node& branch, int depth, std::string_view opening) {
  print_line(depth, fmt::format("{} ({}) {{", opening, operand(branch, 0)));
  print_block(branch.body, depth + 1);
  const ir::Block& otherwise = branch.otherwise;
  if (otherwise.size() == 1 && kernel_.nodes[otherwise.front()].op == Op::branch) {
    return print_branch(kernel_.nodes[otherwise.front()], depth, "} else if");
  }
  if (!otherwise.empty()) print_line(depth, "} else {");
  print_block(otherwise, depth + 1);
  print_line(depth, "}");
}

std::string_view Printer::unroll_hint(ir::Unroll unroll) const {
  return unroll == ir::Unroll::always  ? "#pragma unroll"
         : unroll == ir::Unroll::never ? "#pragma unroll 1"
                                       : "";
}

void Printer::print_loop(const ir::Node& loop, int depth) {
  if (const auto hint = unroll_hint(static_cast<ir::Unroll>(loop.immediate)); !hint.empty()) {
    print_line(depth, hint);
  }
  const ir::Node& index = kernel_.nodes[loop.operands.back()];
  const std::string begin = operand(loop, 0);
  const std::string end = operand(loop, 1, Precedence::sum);
  print_line(depth, fmt::format("for ({0} = {1}; {2} < {3}; {2} += {4}) {{",
                                declaration(index.type, index.name, true), begin, index.name, end,
                                operand(loop, 2)));
  print_block(loop.body, depth + 1);
  print_line(depth, "}");
}

void Printer::print_line(int depth, std::string_view text) {
  body_.append(2 * static_cast<std::size_t>(depth), ' ').append(text) += '\n';
}

}  // namespace isotach::emit
