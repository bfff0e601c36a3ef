#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "explain/spirv/flow.hpp"

namespace isotach::explain::spirv {

/// A sum of products of ids, each with its factor, which wraps as an index does. A loop's label
/// stands for how many passes it has made.
struct Polynomial {
  using Product = std::multiset<std::string>;

  std::map<Product, std::uint32_t> terms{};

  static Polynomial of(std::int64_t constant);

  /// Removes a term, and returns its factor. The empty product is the constant term's.
  std::int32_t take(const Product& product);
};

Polynomial operator+(Polynomial a, const Polynomial& b);
Polynomial operator*(const Polynomial& a, const Polynomial& b);

/// The arithmetic behind the integers of simplified code.
class Indices {
 public:
  Indices(const Code& code, const Flow& flow) : code_(code), flow_(flow) {}

  /// It sees through clamps to the length of an array.
  Polynomial of(const std::string& id);

  /// How many passes of a loop reach a statement in it, if that is a constant up to `most`.
  std::optional<int> passes(const Cycle& cycle, const Statement& statement, int most);

 private:
  std::optional<Polynomial> expand(const Statement& statement);
  std::optional<Polynomial> expand_counter(const Statement& phi);
  bool is_length(const std::string& id);

  const Code& code_;
  const Flow& flow_;
  std::map<std::string, Polynomial> known_;
  int depth_ = 0;
};

}  // namespace isotach::explain::spirv
