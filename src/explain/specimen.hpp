#pragma once

#include <memory>
#include <optional>
#include <string>

#include "measure/fixture.hpp"
#include "measure/result.hpp"
#include "tune/task.hpp"
#include "user/frontend.hpp"

namespace isotach::explain {

/// A kernel under study, ours or a user's, on a target that need not be there.
class Specimen {
 public:
  /// A user's kernel has no parameters, conditions or reference here.
  Specimen(tuning::Task task, Target target);

  const tuning::Task& task() const { return task_; }
  const Target& target() const { return target_; }

  /// A row for it that has no samples yet. Its workload is "kernel" for a user's.
  const Result& row() const { return row_; }
  /// "matmul.cu:naive" or "gemm tiled"
  std::string title() const;

  /// For a user's kernel only.
  std::optional<user::CompileRequest> request() const;

  /// For one of ours only: the kernel of its plan that does the work, not one that clears or
  /// repacks.
  std::shared_ptr<const Source> source() const;

  u64 dynamic_shared_bytes() const;

  /// Compiles a user's kernel, or prints ours.
  Plan plan(bool zeroes_workgroup_memory = true) const;

  /// New operands. Those of our kernels know the right answer; a user's know none yet.
  std::shared_ptr<Fixture> make_fixture(const std::shared_ptr<Context>& context) const;

 private:
  tuning::Task task_;
  Target target_;
  Result row_;
};

}  // namespace isotach::explain
