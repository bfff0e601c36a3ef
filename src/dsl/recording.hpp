#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/detail/recorder.hpp>

#include "base/pinned.hpp"
#include "ir/ir.hpp"

namespace isotach::dsl {

using detail::MemoryId;
using detail::ValueId;

/// A kernel while it is being traced: its nodes so far, and which blocks are open.
class Recording : Pinned {
 public:
  /// Becomes the current recording of this thread until it is destroyed.
  explicit Recording(std::string_view name);
  ~Recording() override;

  static Recording& current();
  static Recording* current_or_null() noexcept;

  ir::Kernel& kernel() { return kernel_; }

  /// Appends to the open block. `add_folded` may return an older node instead.
  ValueId add(ir::Node node);
  ValueId add_folded(ir::Node node);
  MemoryId add(ir::Memory memory);

  /// Checks that a value or variable belongs to this kernel and is still in scope.
  ir::Id resolve(ValueId value) const;
  std::uint32_t resolve(MemoryId memory) const;

  const ir::Node& node(ValueId value) const { return kernel_.nodes[resolve(value)]; }

  /// Appends `owner`, a branch or a loop, and opens its body.
  void open_block(ir::Node owner);
  /// The same for a loop, whose index is made here and returned.
  ValueId open_loop(ir::Node loop, std::string index_name);
  void open_otherwise();
  void close_block(bool reached_end) noexcept;

  /// `name`, if it is one that every dialect can be made to accept.
  std::string checked_name(std::string_view name) const;

  [[noreturn]] void reject(std::string_view problem, std::string_view remedy) const {
    ir::reject(kernel_, problem, remedy);
  }

  /// Checks the whole kernel, schedules it and hands it over.
  ir::Kernel finish();

 private:
  using Scope = std::uint32_t;

  struct OpenBlock {
    Scope scope = 0;
    ir::Id owner = 0;
    bool is_otherwise = false;
    /// The outer ELSE of an `ELSE IF`, open again so that the inner IF can be given its own.
    bool is_reopened = false;
  };

  ir::Block& open_statements();
  void enter(OpenBlock block);
  void leave() noexcept;
  void check_reachable(std::uint32_t trace, const std::vector<Scope>& scopes,
                       std::uint32_t index) const;

  ir::Kernel kernel_;
  std::uint32_t serial_;
  Recording* outer_;
  std::vector<OpenBlock> open_blocks_{OpenBlock{}};
  Scope last_scope_ = 0;
  std::vector<Scope> node_scopes_;
  std::vector<Scope> memory_scopes_;
  /// What an ELSE here would belong to: the IF just closed, then each IF that it is an `ELSE IF`
  /// of.
  std::vector<ir::Id> branch_chain_;
  bool jumped_out_ = false;
};

}  // namespace isotach::dsl
