#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "explain/cuda/code.hpp"

namespace isotach::explain::nvidia {

/// A number is `remainder` more than a multiple of `modulus`, which is a power of two.
struct Residue {
  u64 modulus = 1;
  u64 remainder = 0;

  bool is_multiple_of(u64 n) const { return modulus >= n && remainder % n == 0; }
  friend bool operator==(const Residue&, const Residue&) = default;
};

/// NVVM lays all of a function's arrays in one variable.
struct Origin {
  std::string variable;
  u64 offset = 0;

  friend auto operator<=>(const Origin&, const Origin&) = default;
};

/// What holds of a register wherever it is read. Pointer parameters are taken to be aligned.
struct Facts {
  Residue residue{};
  Residue hoped{};         ///< If the sizes among the parameters are round numbers.
  bool by_thread = false;  ///< It differs between threads...
  bool by_step = false;    ///< ...and by a step that is not one of those sizes.
  bool by_size = false;
  std::optional<Origin> origin{};  ///< The variable that it points into.

  friend bool operator==(const Facts&, const Facts&) = default;
};

/// Two addresses in one block that have the same base are their offsets apart.
struct Address {
  std::string base;
  std::int64_t offset = 0;
  Facts facts{};

  bool is_in_library_table() const {
    return facts.origin && facts.origin->variable.starts_with("__cudart_");
  }
};

/// Follows the integers of one function of PTX.
class Values {
 public:
  Values(const Routine& routine, std::set<std::string> pointer_parameters);

  Facts facts_of(std::string_view operand) const;

  /// Of a plain `ld` or `st`.
  std::optional<Address> address_of(const Instruction& access) const;

 private:
  struct Sum {
    std::string base;
    u64 offset = 0;
  };

  bool is_known(std::string_view operand) const;
  std::optional<Facts> result_of(const Instruction& instruction) const;
  Facts loaded_by(const Instruction& load) const;
  Sum sum_of(std::string_view operand) const;
  std::optional<Sum> sum_from(const Instruction& instruction);
  std::string named(const std::string& expression);

  std::set<std::string> pointer_parameters_;
  std::map<std::string, u64, std::less<>> writes_;
  std::set<std::string, std::less<>> made_global_;
  std::map<std::string, Facts, std::less<>> facts_;
  std::map<std::string, Sum, std::less<>> sums_;
  std::map<std::string, std::size_t> expressions_;
};

}  // namespace isotach::explain::nvidia
