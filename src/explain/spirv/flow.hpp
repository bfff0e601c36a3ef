#pragma once

#include <map>
#include <string>
#include <vector>

#include "explain/spirv/code.hpp"

namespace isotach::explain::spirv {

/// What keeps a value from being a constant once every loop with a constant bound is unrolled.
struct Dependence {
  bool thread = false;     ///< An id that differs within a group.
  bool data = false;       ///< What a buffer or shared memory holds.
  bool parameter = false;  ///< A uniform, a push constant, or a group's id or count.
  bool loop = false;       ///< The pass of a loop whose bound is not constant.

  bool any() const { return thread || data || parameter || loop; }
  void add(const Dependence& other);
  friend bool operator==(const Dependence&, const Dependence&) = default;
};

/// A conditional branch that leaves a loop.
struct Exit {
  const Statement* branch = nullptr;
  bool is_taken_on = false;  ///< The value of its condition.
};

struct Cycle {
  const Statement* header = nullptr;  ///< Both are labels, and its statements lie between them.
  const Statement* merge = nullptr;
  std::vector<Exit> exits{};

  bool holds(const Statement& statement) const {
    return header <= &statement && &statement < merge;
  }
};

/// The loops of simplified code, and what its values depend on.
class Flow {
 public:
  explicit Flow(const Code& code);

  Dependence dependence(const std::string& id) const;

  /// The label of the block that holds a statement of the body.
  const std::string& block_of(const Statement& statement) const { return *blocks_.at(&statement); }
  /// The first of the blocks that run whenever this statement does, barring early exits.
  const std::string& region_of(const Statement& statement) const;
  /// The loop that a block is the header of, or null.
  const Cycle* cycle_at(const std::string& label) const;

 private:
  void read_structure();
  void find_exits(Cycle& cycle) const;
  bool propagate();
  Dependence source_of(const Statement& variable) const;
  Dependence control_of(const Statement& phi) const;
  bool has_constant_test(const std::string& condition, int depth) const;

  const Code& code_;
  std::map<const Statement*, const std::string*> blocks_;
  std::map<std::string, std::string> regions_;    // of merge blocks
  std::map<std::string, std::string> selectors_;  // what chose the way to each merge block
  std::map<std::string, Cycle> cycles_;
  std::map<std::string, Dependence> dependences_;
};

}  // namespace isotach::explain::spirv
