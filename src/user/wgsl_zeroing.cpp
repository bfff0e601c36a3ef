#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "user/wgsl_rewrite.hpp"

namespace isotach::user::wgsl {
namespace {

/// The way from a variable to a part of it: `text`, then an index below `count` unless that is 0.
struct PathStep {
  std::string text;
  u64 count = 0;
};

/// One loop, shared among the threads, for all the parts that `path` can lead to.
std::string zeroing_loop(const Type& part, std::span<const PathStep> path, u64 threads) {
  u64 total = 1;
  for (const PathStep& step : path) total *= std::max<u64>(step.count, 1);
  std::string place;
  u64 inner = total;
  for (const PathStep& step : path) {
    place += step.text;
    if (step.count == 0) continue;
    inner /= step.count;
    place += fmt::format("[isotach_i / {}u % {}u]", inner, step.count);
  }
  const std::string store = part.kind == Type::Kind::atomic
                                ? fmt::format("atomicStore(&{}, 0)", place)
                                : fmt::format("{} = {}()", place, part.text);
  return fmt::format(
      "  for (var isotach_i = isotach_thread; isotach_i < {}u; isotach_i += {}u) {{ {}; }}\n",
      total, threads, store);
}

void add_zeroing(const Type& type, std::vector<PathStep>& path, u64 threads, std::string& code) {
  const auto descend = [&](PathStep step, const Type& part) {
    path.push_back(std::move(step));
    add_zeroing(part, path, threads, code);
    path.pop_back();
  };
  if (type.kind == Type::Kind::array) {
    descend({"", type.count}, *type.element);
  } else if (type.kind == Type::Kind::structure) {
    for (const Type::Member& member : type.members) descend({"." + member.name}, *member.type);
  } else {
    code += zeroing_loop(type, path, threads);
  }
}

/// How `entry` reads its local_invocation_index, which it may take only once. Empty if it does not.
std::string thread_index_of(const Declarations& module, const Declaration& entry) {
  const auto is_index = [&](const Named& named) {
    const Attribute* builtin = named.attribute("builtin");
    return builtin != nullptr && !builtin->arguments.empty() &&
           module.tokens.text_of(builtin->arguments[0]) == "local_invocation_index";
  };
  for (const Named& parameter : entry.members) {
    if (is_index(parameter)) return parameter.name;
    const Declaration* type = module.find(module.tokens.text_of(module.unaliased(parameter.type)));
    if (type == nullptr) continue;
    for (const Named& member : type->members) {
      if (is_index(member)) return fmt::format("{}.{}", parameter.name, member.name);
    }
  }
  return {};
}

}  // namespace

std::string zero_workgroup_memory(const Declarations& module, const Declaration& entry,
                                  std::span<const WorkgroupVariable> variables, u64 threads) {
  if (variables.empty()) return module.tokens.edited({});
  std::string loops;
  for (const WorkgroupVariable& variable : variables) {
    std::vector<PathStep> path{{std::string(variable.name)}};
    add_zeroing(*variable.type, path, threads, loops);
  }

  std::vector<Edit> edits;
  std::string index = thread_index_of(module, entry);
  if (index.empty()) {
    index = "isotach_thread";
    edits.push_back({{entry.name_at + 1, entry.name_at + 2},
                     "(@builtin(local_invocation_index) isotach_thread: u32, "});
  }
  edits.push_back({{entry.value.begin - 1, entry.value.begin},
                   fmt::format("{{ isotach_zero({}); workgroupBarrier();", index)});
  return fmt::format("{}\nfn isotach_zero(isotach_thread: u32) {{\n{}}}\n",
                     module.tokens.edited(std::move(edits)), loops);
}

}  // namespace isotach::user::wgsl
