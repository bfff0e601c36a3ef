#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"
#include "emit/names.hpp"
#include "emit/source.hpp"
#include "emit/usage.hpp"
#include "ir/ir.hpp"

namespace isotach::emit {

/// Prints a scheduled kernel in the syntax that C-like languages share. A dialect derives from it
/// and supplies only what it does differently.
class Printer : Pinned {
 public:
  Printer(ir::Kernel kernel, const Usage& usage, Dialect dialect, std::string_view reserved_words);

  Source print();

 protected:
  /// How tightly an expression holds together, loosest first.
  enum class Precedence : std::uint8_t {
    loose,
    logical,
    comparison,
    sum,
    product,
    prefix,
    primary
  };

  struct Expression {
    std::string text;
    Precedence precedence = Precedence::primary;
  };

  /// Everything between the opening comment and the body's first statement.
  virtual std::string preamble() = 0;
  virtual std::string entry_name() const { return "main"; }
  /// Where the argument goes, for the opening comment. `slot` is a binding or a byte offset.
  virtual std::string argument_place(const Parameter& parameter, std::uint32_t slot) const = 0;
  virtual std::string type_name(ir::Type type) const = 0;
  virtual std::string_view literal_suffix(DType type) const = 0;
  virtual std::string builtin(ir::Builtin which) = 0;
  virtual std::string_view barrier() const = 0;
  virtual std::string barrier_arguments() const { return {}; }
  /// An f32 from its bits, for the values that have no literal.
  virtual std::string f32_from_bits(std::string_view bits) = 0;
  /// The pragma, unless overridden.
  virtual std::string_view unroll_hint(ir::Unroll unroll) const;
  /// What goes before the `=` that gives a name its value.
  virtual std::string declaration(ir::Type type, std::string_view name, bool is_variable) const;
  virtual Expression compute(const ir::Node& node);
  virtual std::string store(const ir::Node& node);

  /// A value's name if it has one, else its expression.
  Expression value(ir::Id id);
  std::string operand(const ir::Node& node, std::size_t index,
                      Precedence least = Precedence::loose);
  /// `function(operands...)`
  Expression call(std::string_view function, const ir::Node& node);
  /// `a[i][j]`, for a load, a store or an atomic.
  std::string element(const ir::Node& node);
  /// `function(&a[i], value)`, or without the `&` where the dialect passes by reference.
  std::string update(std::string_view function, const ir::Node& node);
  /// "+" for add, "fma" for fma, "atomicAdd" for atomic_add.
  static std::string_view spelling(ir::Op op);
  /// `float tile[2][8]`
  std::string c_array(const ir::Memory& memory) const;

  /// The unsigned integers that hold a scalar or a vector of 16-bit numbers.
  std::string half_type_name(ir::Type type) const;
  /// Whether this is a buffer of single 16-bit numbers in a shader, which has only whole words.
  bool shares_words(const ir::Memory& memory) const;

  /// What a shader that uses fragments must enable. Empty for the others.
  std::string fragment_extensions() const;

  /// Adds a function that the preamble must define, unless it is there already.
  void need_helper(std::string definition);
  std::string helpers() const;

  /// The kernel and its parameters, under the names that they print with.
  const ir::Kernel& kernel() const { return kernel_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const Usage& usage() const { return usage_; }
  std::string claim_name(std::string_view wanted) { return names_.claim(wanted); }

 private:
  void claim_names(const ir::Block& block);
  std::string opening_comment() const;
  void print_block(const ir::Block& block, int depth);
  void print_statement(ir::Id id, int depth);
  void print_branch(const ir::Node& branch, int depth, std::string_view opening);
  void print_loop(const ir::Node& loop, int depth);
  void print_line(int depth, std::string_view text);
  Expression literal(Scalar scalar);
  Expression infix(const ir::Node& node, Precedence precedence);
  /// Claims `wanted` the first time, and gives the same name after that.
  const std::string& helper_name(const std::string& wanted);
  /// Defines the function that widens or narrows `half`, and returns its name.
  std::string half_converter(ir::Op op, ir::Type half);
  Expression convert_half(const ir::Node& node);
  /// A load or a store, in a buffer that `shares_words`.
  Expression access_half_word(const ir::Node& node);
  /// Only GLSL and WGSL have these.
  std::string fragment_statement(const ir::Node& node);
  std::string fragment_move(const ir::Node& node);

  ir::Kernel kernel_;
  const Usage& usage_;
  Dialect dialect_;
  Names names_;
  std::vector<Parameter> parameters_;
  std::vector<std::string> helpers_;
  std::map<std::string, std::string> helper_names_;
  std::string body_;
};

}  // namespace isotach::emit
