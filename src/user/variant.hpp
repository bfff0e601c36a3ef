#pragma once

#include <filesystem>
#include <vector>

#include "runtime/variant.hpp"
#include "user/frontend.hpp"
#include "user/launch.hpp"
#include "user/launch_geometry.hpp"

namespace isotach::user {

/// A user's kernel with its launch. Its plans take the launch's arrays as operands, in order.
struct UserProblem {
  Launch launch;
  bool zeroes_workgroup_memory = true;  ///< See CompileRequest.
};

/// A user's file as a Variant. A Config gives, for each parameter, the place of a value in its
/// list, and those values reach the kernel as defines do.
class UserKernel final : public Variant<UserProblem> {
 public:
  explicit UserKernel(KernelName kernel, std::vector<expr::Parameter> parameters = {});

  std::string_view name() const override { return name_; }
  Space space() const override;
  Config default_config(const Target& target, const UserProblem& problem) const override;

  /// Only what needs no compiling: the groups, threads and shared memory of the launch.
  /// Throws for what no configuration could mend, such as an unknown name in an expression.
  std::optional<std::string> check(const Target& target, const UserProblem& problem,
                                   const Config& config) const override;

  /// One group of the default configuration, and what its front end is asked. These two need no
  /// groups or arguments in the launch.
  Geometry group(const UserProblem& problem) const;
  CompileRequest request(const UserProblem& problem) const;

  /// Compiles it, and checks the arguments against its signature. Safe from many threads.
  Plan build(const Target& target, const UserProblem& problem, const Config& config) const override;

 private:
  KernelName kernel_;
  std::vector<expr::Parameter> parameters_;
  std::string name_;
};

}  // namespace isotach::user
