#include "ir/uniformity.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

namespace isotach::ir {
namespace {

/// The threads between which a value is said to vary.
enum class Among : std::uint8_t { group, subgroup };

class Analysis {
 public:
  Analysis(const Kernel& kernel, Among among)
      : kernel_(kernel),
        among_(among),
        value_varies_(kernel.nodes.size()),
        memory_varies_(kernel.memories.size()) {
    for (std::size_t i = 0; i < kernel.memories.size(); ++i) {
      const Memory& memory = kernel.memories[i];
      memory_varies_[i] = memory.space != Space::variable && memory.access != Access::read;
    }
  }

  // A loop can carry a varying value back to an earlier read, so repeat until nothing changes.
  void run() {
    while (true) {
      const std::vector<bool> before = memory_varies_;
      visit(kernel_.body, false);
      if (memory_varies_ == before) return;
    }
  }

 private:
  void visit(const Block& block, bool diverged) {
    for (const Id id : block) {
      const Node& node = kernel_.nodes[id];
      const bool varies = is_source_of_variation(node) ||
                          std::ranges::any_of(node.operands, [&](Id operand) -> bool {
                            return value_varies_[operand];
                          });
      value_varies_[id] = varies;
      if (node.op == Op::declare && varies) memory_varies_[node.immediate] = true;
      if (node.op == Op::store && (varies || diverged)) memory_varies_[node.immediate] = true;
      if (node.op == Op::loop) value_varies_[node.operands.back()] = varies;
      if (diverged) check_needs_no_other_thread(node);
      if (varies && among_ == Among::subgroup) check_takes_no_single_value(node);
      visit(node.body, diverged || varies);
      visit(node.otherwise, diverged || varies);
    }
  }

  bool is_source_of_variation(const Node& node) const {
    if (node.op == Op::builtin) {
      const auto builtin = static_cast<Builtin>(node.immediate);
      if (builtin == Builtin::subgroup_index) return among_ == Among::group;
      return builtin <= Builtin::thread_z || builtin == Builtin::subgroup_lane;
    }
    if (node.op == Op::load) return memory_varies_[node.immediate];
    return is_atomic(node.op) || is_subgroup_operation(node.op);
  }

  void check_needs_no_other_thread(const Node& node) const {
    const std::string_view what = node.op == Op::barrier           ? "barrier"
                                  : is_subgroup_operation(node.op) ? "subgroup operation"
                                  : is_fragment_operation(node.op) ? "fragment"
                                                                   : "";
    if (what.empty()) return;
    reject(kernel_,
           fmt::format("a {} is inside an IF or FOR that may differ between threads", what),
           "move it out, or make the condition depend only on scalar arguments, In buffers and "
           "the group's index");
  }

  void check_takes_no_single_value(const Node& node) const {
    if (!is_fragment_operation(node.op)) return;
    reject(kernel_,
           fmt::format("the fragment {} is given a value that may differ within a subgroup",
                       kernel_.nodes[node.operands.front()].name),
           "work it out from subgroup_index, the group's index, scalar arguments and In buffers");
  }

  const Kernel& kernel_;
  Among among_;
  std::vector<bool> value_varies_;
  std::vector<bool> memory_varies_;
};

}  // namespace

void check_uniformity(const Kernel& kernel) {
  Analysis(kernel, Among::group).run();
  if (kernel.fragments.subgroup_size != 0) Analysis(kernel, Among::subgroup).run();
}

}  // namespace isotach::ir
