#include "ir/schedule.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <vector>

#include <fmt/format.h>

namespace isotach::ir {
namespace {

// Printers recurse over an expression, and so do the compilers after them.
constexpr int deepest_expression = 12;

class Scheduler {
 public:
  explicit Scheduler(Kernel& kernel) : kernel_(kernel), facts_(kernel.nodes.size()) {}

  void run() {
    choose_lines(kernel_.body);
    rank_by_first_use(kernel_.body);
    keep_lines(kernel_.body);
  }

 private:
  struct Facts {
    int uses = 0;
    int depth = 0;                 ///< How far inside its line's expression it would be printed.
    const Block* block = nullptr;  ///< Where it is printed, if it has one use...
    std::size_t position = 0;      ///< ...and as part of which entry there.
    bool is_line = false;
    int rank = 0;
  };

  // Backwards, so that all of a value's uses are known by the time it is reached.
  void choose_lines(const Block& block) {
    for (std::size_t position = block.size(); position-- > 0;) {
      const Node& node = kernel_.nodes[block[position]];
      Facts& facts = facts_[block[position]];
      choose_lines(node.otherwise);
      choose_lines(node.body);
      if (facts.uses == 0 && !is_statement(node.op) && !is_atomic(node.op)) continue;

      facts.is_line = !can_print_in_place(node, facts, block, position);
      Facts use{.uses = 1, .depth = 1, .block = &block, .position = position};
      if (!facts.is_line) use = {facts.uses, facts.depth + 1, facts.block, facts.position};
      // A loop's bounds are printed where they run again and again, which counts as many uses.
      if (node.op == Op::loop) use.uses = 2;
      for (const Id operand : node.operands) {
        Facts& used = facts_[operand];
        used = {used.uses + use.uses, use.depth, use.block, use.position};
      }
    }
  }

  bool can_print_in_place(const Node& node, const Facts& facts, const Block& block,
                          std::size_t position) const {
    if (is_anchored(node.op)) return false;
    if (is_leaf(node.op) || node.op == Op::lane || node.op == Op::splat) return true;
    if (facts.uses > 1 || facts.depth > deepest_expression) return false;
    if (node.op != Op::load) return true;
    return facts.block == &block &&
           std::ranges::none_of(std::views::iota(position + 1, facts.position), [&](std::size_t i) {
             return stops_load(kernel_.nodes[block[i]], node);
           });
  }

  /// Whether `load` must stay ahead of `later`, to see the same value or to be issued as early.
  static bool stops_load(const Node& later, const Node& load) {
    if (later.op == Op::store || later.op == Op::fragment_store || is_atomic(later.op))
      return later.immediate == load.immediate;
    return later.op == Op::barrier || later.op == Op::branch || later.op == Op::loop;
  }

  void rank_by_first_use(const Block& block) {
    for (const Id id : block) {
      const Node& node = kernel_.nodes[id];
      if (!is_anchored(node.op) || !facts_[id].is_line) continue;
      rank_operands_then(id);
      rank_by_first_use(node.body);
      rank_by_first_use(node.otherwise);
    }
  }

  // With its own stack, since an unrolled sum is a chain of any length.
  void rank_operands_then(Id root) {
    const auto is_unranked = [&](Id id) { return facts_[id].rank == 0; };
    for (std::vector<Id> pending{root}; !pending.empty();) {
      const std::vector<Id>& operands = kernel_.nodes[pending.back()].operands;
      if (const auto next = std::ranges::find_if(operands, is_unranked); next != operands.end()) {
        pending.push_back(*next);
      } else {
        facts_[pending.back()].rank = ++last_rank_;
        pending.pop_back();
      }
    }
  }

  void keep_lines(Block& block) {
    std::erase_if(block, [&](Id id) { return !facts_[id].is_line; });
    const auto anchored = [&](Id id) { return is_anchored(kernel_.nodes[id].op); };
    for (auto first = block.begin(); first != block.end();) {
      const auto anchor = std::find_if(first, block.end(), anchored);
      std::ranges::sort(first, anchor, {}, [&](Id id) { return facts_[id].rank; });
      first = anchor == block.end() ? anchor : std::next(anchor);
    }
    for (const Id id : block) {
      Node& node = kernel_.nodes[id];
      if (node.name.empty() && facts_[id].uses > 0) node.name = fmt::format("t{}", temporaries_++);
      keep_lines(node.body);
      keep_lines(node.otherwise);
    }
  }

  Kernel& kernel_;
  std::vector<Facts> facts_;
  int last_rank_ = 0;
  int temporaries_ = 0;
};

}  // namespace

void schedule(Kernel& kernel) { Scheduler(kernel).run(); }

}  // namespace isotach::ir
