#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"
#include "measure/user_fixture.hpp"
#include "user/launch.hpp"

// What to tune. It is plain data, since it is sent to another process.
namespace isotach::tuning {

struct GemmTask {
  DType type = DType::f32;
  GemmShape shape;
};

struct StreamTask {
  DType type = DType::f32;
  StreamOp op = StreamOp::triad;
  u64 size = 0;
};

/// Right results come from `expected`, else from `reference`, else from the default configuration.
struct KernelTask {
  user::KernelName kernel;
  user::Launch launch;
  std::vector<expr::Parameter> parameters;
  std::vector<std::string> conditions{};
  /// The default configuration, if it is whole and meets the conditions; else the first one is.
  expr::Names defaults{};
  std::map<std::string, std::filesystem::path> expected{};
  std::optional<user::KernelName> reference{};
  user::Launch reference_launch{};
  Tolerance tolerance{};
};

struct Task {
  std::string device;
  std::variant<GemmTask, StreamTask, KernelTask> work;
  Preference preference{};  ///< For built-in work: the variant, and parameters to hold fixed.
  bool from_scratch = false;
};

}  // namespace isotach::tuning
