#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/detail/op.hpp>
#include <isotach/dim3.hpp>

#include "base/dtype.hpp"

// A kernel as a tree of statements over typed values. There are no pointers: memory is reached
// only by indexing something that the kernel declared.
namespace isotach::ir {

using detail::Access;
using detail::Builtin;
using detail::Op;
using detail::Type;
using lang::Unroll;

/// A node's place in `Kernel::nodes`. Operands always come before their users.
using Id = std::uint32_t;
using Block = std::vector<Id>;

/// One value or statement. What the operands are:
///
///   load      the indices            store, atomic_*   the indices, then the value
///   declare   the first value        select            condition, if true, if false
///   branch    the condition          loop              begin, end, step, its loop_index
///   fragment_fill                    the fragment, the value
///   fragment_multiply_add            the fragments C, A and B
///   fragment_load, fragment_store    the fragment, the index, the stride, whether by columns
///
/// A value of a 16-bit type is only loaded, stored, widened to f32, or narrowed from it.
struct Node {
  Op op = Op::constant;
  Type type{};
  std::vector<Id> operands{};
  /// A constant's bits, a Builtin, a lane, an Unroll, a FragmentRole, or a place in
  /// `Kernel::memories`.
  std::uint64_t immediate = 0;
  /// What the value is called, or a comment's text. A value with no name is printed in place.
  std::string name{};
  Block body{};
  Block otherwise{};

  Scalar scalar() const { return {type.element, immediate}; }
};

enum class Space : std::uint8_t { buffer, shared, variable };

struct Memory {
  Space space = Space::buffer;
  std::string name;
  Type type;
  Access access = Access::read_write;
  std::vector<std::uint32_t> extents{};  ///< Of a shared array, padding included.
  bool is_atomic = false;
};

struct Parameter {
  bool is_buffer = false;
  std::uint32_t index = 0;  ///< Into `memories` for a buffer, else into `nodes`.
};

struct Kernel {
  std::string name;
  std::vector<std::string> description;
  Dim3 threads;
  std::uint32_t resident_groups = 0;  ///< 0 leaves the register budget to the compiler.
  lang::FragmentShape fragments;      ///< All 0 if it has none.
  std::vector<Parameter> parameters;
  std::vector<Memory> memories;
  std::vector<Node> nodes;
  Block body;

  const Memory& memory_of(const Node& node) const { return memories.at(node.immediate); }
};

constexpr bool is_leaf(Op op) { return op <= Op::builtin; }

/// Whether a node has an effect or a place of its own, and so is never moved into its user.
constexpr bool is_anchored(Op op) { return op >= Op::let; }

constexpr bool is_statement(Op op) { return op >= Op::declare; }
constexpr bool is_atomic(Op op) { return op >= Op::atomic_add && op <= Op::atomic_max; }
constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }

constexpr bool is_subgroup_operation(Op op) {
  return op == Op::subgroup_sum || op == Op::subgroup_shuffle_xor;
}

constexpr bool is_fragment_operation(Op op) { return op >= Op::fragment; }
constexpr bool is_fragment_move(Op op) { return op >= Op::fragment_load; }

/// "f32", "f32x4"
std::string name_of(Type type);
std::uint32_t size_of(Type type);

std::uint64_t shared_bytes(const Kernel& kernel);

/// Throws the error for a kernel that breaks a rule of the language.
[[noreturn]] void reject(const Kernel& kernel, std::string_view problem, std::string_view remedy);

}  // namespace isotach::ir
