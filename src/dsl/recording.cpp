#include "dsl/recording.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>

#include "base/arithmetic.hpp"
#include "ir/fold.hpp"
#include "ir/schedule.hpp"
#include "ir/uniformity.hpp"

namespace isotach::dsl {
namespace {

using ir::Op;

// Our largest GEMM has a tenth of this. More is nearly always a `for` that was meant to be a FOR.
constexpr std::size_t most_nodes = 500'000;

thread_local Recording* current_recording = nullptr;
std::atomic<std::uint32_t> last_serial = 0;

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  const auto first = name.find_first_not_of('_');
  return first != std::string_view::npos && is_letter(name[first]) &&
         std::ranges::all_of(name, is_allowed);
}

void check_buffers(const ir::Kernel& kernel) {
  for (const ir::Memory& memory : kernel.memories) {
    if (memory.type.lanes != 0) continue;
    reject(kernel, fmt::format("the buffer {} has no number of lanes", memory.name),
           "call set_lanes on it");
  }
  // Naming an element records a load even when it is only assigned, so look for loads in use.
  for (const ir::Node& node : kernel.nodes) {
    if (node.op == Op::widen) continue;
    for (ir::Id operand : node.operands) {
      if (kernel.nodes[operand].op == Op::widen) operand = kernel.nodes[operand].operands.front();
      const ir::Node& used = kernel.nodes[operand];
      if (used.op != Op::load || kernel.memory_of(used).access != ir::Access::write) continue;
      reject(kernel, fmt::format("the Out buffer {} is read", kernel.memory_of(used).name),
             "declare it InOut");
    }
  }
}

void check_fragments(const ir::Kernel& kernel) {
  const auto subgroup = narrow<u32>(kernel.fragments.subgroup_size);
  if (subgroup != 0 && kernel.threads.x % subgroup != 0) {
    reject(kernel,
           fmt::format("its groups are {} threads wide, and its fragments need subgroups of {}",
                       kernel.threads.x, subgroup),
           "make the first of its group's sizes a multiple of that");
  }
  for (const ir::Node& node : kernel.nodes) {
    if (!ir::is_fragment_move(node.op) || !kernel.memory_of(node).is_atomic) continue;
    reject(kernel, fmt::format("{} holds both atomics and fragments", kernel.memory_of(node).name),
           "give each an array of its own");
  }
}

}  // namespace

Recording::Recording(std::string_view name) : serial_(++last_serial), outer_(current_recording) {
  kernel_.name = name;
  kernel_.name = checked_name(name);
  kernel_.threads.x = 0;
  current_recording = this;
}

Recording::~Recording() { current_recording = outer_; }

Recording* Recording::current_or_null() noexcept { return current_recording; }

Recording& Recording::current() {
  if (current_recording == nullptr) {
    throw Error(ErrorKind::compile, "the kernel language was used outside a kernel",
                "use it only in a function that isotach::Kernel traces");
  }
  return *current_recording;
}

ValueId Recording::add(ir::Node node) {
  if (kernel_.nodes.size() >= most_nodes) {
    reject(fmt::format("it has over {} operations", most_nodes),
           "a C++ loop is unrolled while tracing; write a long one with FOR");
  }
  const auto id = narrow<ir::Id>(kernel_.nodes.size());
  if (node.op != Op::loop_index) open_statements().push_back(id);
  kernel_.nodes.push_back(std::move(node));
  node_scopes_.push_back(open_blocks_.back().scope);
  branch_chain_.clear();
  return {serial_, id};
}

ValueId Recording::add_folded(ir::Node node) {
  const ir::Folded folded = ir::fold(kernel_, node);
  if (const auto* same = std::get_if<ir::Id>(&folded)) return {serial_, *same};
  if (const auto* value = std::get_if<Scalar>(&folded)) {
    return add({.op = Op::constant, .type = {value->type}, .immediate = value->bits});
  }
  return add(std::move(node));
}

MemoryId Recording::add(ir::Memory memory) {
  memory_scopes_.push_back(memory.space == ir::Space::variable ? open_blocks_.back().scope : 0);
  kernel_.memories.push_back(std::move(memory));
  return {serial_, narrow<std::uint32_t>(kernel_.memories.size() - 1)};
}

ir::Id Recording::resolve(ValueId value) const {
  check_reachable(value.trace, node_scopes_, value.index);
  return value.index;
}

std::uint32_t Recording::resolve(MemoryId memory) const {
  check_reachable(memory.trace, memory_scopes_, memory.index);
  return memory.index;
}

void Recording::check_reachable(std::uint32_t trace, const std::vector<Scope>& scopes,
                                std::uint32_t index) const {
  if (trace != serial_) {
    reject("it uses a value of another kernel", "pass the value as an argument");
  }
  if (std::ranges::find(open_blocks_, scopes[index], &OpenBlock::scope) == open_blocks_.end()) {
    reject("a value is used outside the IF or FOR that made it",
           "declare a VAR before the block and assign it inside");
  }
}

ir::Block& Recording::open_statements() {
  if (open_blocks_.size() == 1) return kernel_.body;
  ir::Node& owner = kernel_.nodes[open_blocks_.back().owner];
  return open_blocks_.back().is_otherwise ? owner.otherwise : owner.body;
}

void Recording::enter(OpenBlock block) {
  block.scope = ++last_scope_;
  open_blocks_.push_back(block);
}

void Recording::open_block(ir::Node owner) { enter({.owner = add(std::move(owner)).index}); }

ValueId Recording::open_loop(ir::Node loop, std::string index_name) {
  const ValueId index = add({.op = Op::loop_index, .name = std::move(index_name)});
  loop.operands.push_back(index.index);
  open_block(std::move(loop));
  node_scopes_[index.index] = open_blocks_.back().scope;
  return index;
}

void Recording::open_otherwise() {
  if (branch_chain_.empty()) reject("an ELSE does not follow an IF", "put it straight after one");
  const std::vector<ir::Id> chain = std::exchange(branch_chain_, {});
  for (auto branch = chain.rbegin(); branch != chain.rend(); ++branch) {
    enter({.owner = *branch, .is_otherwise = true, .is_reopened = *branch != chain.front()});
  }
}

void Recording::leave() noexcept {
  const OpenBlock closed = open_blocks_.back();
  open_blocks_.pop_back();
  const ir::Node& owner = kernel_.nodes[closed.owner];
  const auto is_statement = [&](ir::Id id) { return ir::is_statement(kernel_.nodes[id].op); };
  const bool is_if = owner.op == Op::branch && !closed.is_otherwise;
  const bool is_else_if = closed.is_otherwise && !branch_chain_.empty() &&
                          std::ranges::count_if(owner.otherwise, is_statement) == 1;
  if (!is_else_if) branch_chain_.clear();
  if (is_if || is_else_if) branch_chain_.push_back(closed.owner);
}

void Recording::close_block(bool reached_end) noexcept {
  leave();
  while (open_blocks_.back().is_reopened) leave();
  jumped_out_ = jumped_out_ || !reached_end;
}

std::string Recording::checked_name(std::string_view name) const {
  if (!is_identifier(name)) {
    reject(fmt::format("'{}' cannot be a name", name),
           "use ASCII letters, digits and underscores, with a letter before any digit");
  }
  return std::string(name);
}

ir::Kernel Recording::finish() {
  if (jumped_out_) {
    reject("a break or return leaves an IF or FOR, which would stop the trace and not the device",
           "put the rest under an IF with the opposite condition");
  }
  if (kernel_.threads.x == 0) reject("it has no group size", "call group_size");
  check_buffers(kernel_);
  check_fragments(kernel_);
  ir::check_uniformity(kernel_);
  ir::schedule(kernel_);
  return std::move(kernel_);
}

}  // namespace isotach::dsl

namespace isotach::detail {

std::shared_ptr<const ir::Kernel> record_kernel(std::string_view name,
                                                const std::function<void()>& body) {
  dsl::Recording recording(name);
  body();
  return std::make_shared<const ir::Kernel>(recording.finish());
}

}  // namespace isotach::detail
