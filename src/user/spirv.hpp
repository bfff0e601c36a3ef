#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "base/pinned.hpp"

// The numbers here are those of the SPIR-V specification, section 3.
namespace isotach::user::spirv {

using Word = std::uint32_t;
using Id = Word;

// clang-format off
enum class Op : std::uint16_t {
  name = 5, member_name = 6, entry_point = 15, execution_mode = 16, execution_mode_id = 331,
  type_bool = 20, type_int = 21, type_float = 22, type_vector = 23, type_matrix = 24,
  type_array = 28, type_runtime_array = 29, type_struct = 30, type_pointer = 32,
  constant_true = 41, constant_false = 42, constant = 43, constant_composite = 44,
  spec_true = 48, spec_false = 49, spec_constant = 50, spec_composite = 51, spec_operation = 52,
  function = 54, function_end = 56, function_call = 57, variable = 59, load = 61, store = 62,
  copy_memory = 63, access_chain = 65, in_bounds_access_chain = 66, pointer_access_chain = 67,
  array_length = 68, decorate = 71, member_decorate = 72, composite_extract = 81, copy_object = 83,
  negate = 126, add = 128, subtract = 130, multiply = 132,
  unsigned_divide = 134, signed_divide = 135, unsigned_modulo = 137, signed_remainder = 138,
  signed_modulo = 139, logical_or = 166, logical_and = 167, logical_not = 168, select = 169,
  equal = 170, not_equal = 171, unsigned_greater = 172, signed_greater = 173,
  unsigned_at_least = 174, signed_at_least = 175, unsigned_less = 176, signed_less = 177,
  unsigned_at_most = 178, signed_at_most = 179, shift_right = 194, shift_right_signed = 195,
  shift_left = 196, bitwise_or = 197, bitwise_xor = 198, bitwise_and = 199, bitwise_not = 200,
  atomic_load = 227, atomic_store = 228, atomic_xor = 242, atomic_float_add = 6035,
};

enum class Decoration : std::uint8_t {
  spec_id = 1, buffer_block = 3, row_major = 4, array_stride = 6, matrix_stride = 7, built_in = 11,
  non_writable = 24, non_readable = 25, binding = 33, descriptor_set = 34, offset = 35,
};
// clang-format on

class Binary;

struct Instruction {
  const Binary* binary = nullptr;
  Op op{};
  std::span<const Word> operands;

  /// Throws if the instruction is too short to have it.
  Word operator[](std::size_t operand) const;
  /// The string that starts at an operand.
  std::string text(std::size_t operand) const;
};

/// A module whose instructions are whole, with an index of its names and decorations.
class Binary : Pinned {
 public:
  static constexpr Word no_member = ~Word{0};

  /// Takes either byte order. `file` is for messages.
  Binary(std::string file, std::string_view bytes);

  const std::string& file() const { return file_; }
  std::span<const Word> words() const { return words_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }

  /// The instruction that defines a type, a constant, a variable or a function, if any does.
  const Instruction* find(Id id) const;
  const Instruction& definition(Id id) const;

  /// Empty if the module does not keep it.
  std::string name(Id id, Word member = no_member) const;
  /// Its first operand, or 0 if it takes none.
  std::optional<Word> decoration(Id id, Decoration decoration, Word member = no_member) const;

  /// Changes the default of a specialisation constant. A Boolean's is 0 or 1.
  void set_default(Id constant, std::uint64_t bits);

  /// Throws "'FILE' `problem`".
  [[noreturn]] void refuse(ErrorKind kind, std::string_view problem, std::string_view remedy) const;
  [[noreturn]] void refuse_as_damaged(std::string_view why) const;

 private:
  void read_words(std::string_view bytes);
  void index(const Instruction& instruction);
  void check_functions() const;

  std::string file_;
  std::vector<Word> words_;
  std::vector<Instruction> instructions_;
  std::map<Id, std::size_t> definitions_;
  std::map<std::pair<Id, Word>, std::string> names_;
  std::map<std::tuple<Id, Word, Word>, Word> decorations_;
};

}  // namespace isotach::user::spirv
