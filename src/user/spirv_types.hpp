#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "user/spirv_constants.hpp"

namespace isotach::user::spirv {

/// GLSL's name for a Boolean, integer or real type.
std::string scalar_name(const Instruction& type);

struct Type;

/// A type where it lies in a block. SPIR-V keeps the layout of matrices with the member.
struct Member {
  const Type* type = nullptr;
  std::string name{};
  u64 offset = 0;
  u64 matrix_stride = 0;
  bool is_row_major = false;

  /// Its size with padding, not counting an array of unknown length.
  u64 bytes() const;
  /// Where its numbers lie, in the order of their memory.
  std::vector<u64> number_offsets() const;
};

struct Type {
  Op op{};  ///< None for a type that holds no numbers that we know of.
  std::string text{};
  const Type* element = nullptr;  ///< Of a vector, a matrix or an array.
  u64 length = 0;                 ///< 0 if only a launch or a driver can tell.
  u64 stride = 0;                 ///< Of a vector or an array in a block.
  std::vector<Member> members{};

  std::optional<DType> number_type{};  ///< If all its numbers have the same.
  u64 numbers = 0;
  u64 block_bytes = 0;  ///< Of a scalar, vector, array or struct in a block.
  /// By the rules of std430, which is how Vulkan counts shared memory.
  u64 shared_bytes = 0;
  u64 alignment = 1;
  int depth = 0;
};

/// A module's types, with the lengths that its constants give them now.
class Types : Pinned {
 public:
  explicit Types(const Binary& binary);

  const Type& operator[](Id id) const;

 private:
  Type describe(const Instruction& instruction) const;
  Type describe_sequence(const Instruction& instruction) const;
  Type describe_struct(const Instruction& instruction) const;
  u64 length_of(Id constant) const;

  const Binary& binary_;
  Values values_;
  std::map<Id, Type> types_;
  Type opaque_{.text = "opaque"};
};

}  // namespace isotach::user::spirv
