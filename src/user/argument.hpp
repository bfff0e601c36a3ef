#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/dtype.hpp"

namespace isotach::user {

inline constexpr std::size_t most_arguments = 1024;
inline constexpr std::size_t most_dimensions = 64;
inline constexpr std::size_t most_listed_numbers = 16384;
inline constexpr u64 most_value_bytes = mib;

/// One --arg: an array, which becomes a buffer, or a value.
struct Argument {
  enum class Contents : std::uint8_t {
    random,   ///< TYPE[SHAPE]:rand, with its bounds in `numbers`.
    filled,   ///< TYPE[SHAPE]:fill(X) and :zeros.
    iota,     ///< TYPE[SHAPE]:iota
    output,   ///< TYPE[SHAPE]:out
    raw,      ///< TYPE[SHAPE]:raw(@FILE)
    npy,      ///< @FILE, which has no type or shape until `read_arguments` looks at it.
    numbers,  ///< TYPE:X,Y,Z
    bytes,    ///< bytes:@FILE, which has no type.
  };

  std::string name;
  Contents contents = Contents::numbers;
  DType type = DType::f32;
  std::vector<u64> shape{};
  std::vector<double> numbers{};  ///< Each fits `type`, but for the upper bound of random ones.
  std::filesystem::path file{};

  bool is_array() const { return contents != Contents::numbers && contents != Contents::bytes; }

  /// Of an array. They saturate.
  u64 element_count() const;
  u64 array_bytes() const { return saturating_multiply(element_count(), size_of(type)); }

  /// "f32[64,64]", "u32", "3 of f32" or "bytes".
  std::string type_text() const;
};

/// Neither touches a file. The second also refuses a name that comes twice.
Argument parse_argument(std::string_view text);
std::vector<Argument> parse_arguments(std::span<const std::string> texts);

/// `text` with the relative path in it, if there is one, taken from `folder`.
std::string with_folder(std::string text, const std::filesystem::path& folder);

/// Parses them, and gives each .npy file's array its type and shape.
std::vector<Argument> read_arguments(std::span<const std::string> texts);

/// What any argument but an output holds, in C order without gaps. Random numbers depend on
/// `position`, its place among the arguments, and on nothing else outside it.
std::vector<std::byte> contents_of(const Argument& argument, std::size_t position);

}  // namespace isotach::user
