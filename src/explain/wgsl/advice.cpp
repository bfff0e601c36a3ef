#include "explain/wgsl/advice.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "user/wgsl_declarations.hpp"

namespace isotach::explain {
namespace {

std::string_view compiler_name(WgslCompiler compiler) {
  return compiler == WgslCompiler::tint ? "Tint" : "naga";
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string listed(std::vector<std::string> items) {
  constexpr std::size_t most = 12;
  if (items.size() > most) {
    const std::size_t more = items.size() - most + 1;
    items.resize(most);
    items.back() = fmt::format("and {} more", more);
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

/// "a.wgsl:3, 7, 12, and 2 that zero workgroup memory"
std::string places_of(std::span<const Site> loops) {
  std::set<std::pair<std::string, std::size_t>> lines;
  for (const Site& loop : loops) {
    if (!loop.is_zeroing) lines.emplace(loop.file, loop.line);
  }
  std::vector<std::string> places;
  std::string_view last_file;
  for (const auto& [file, line] : lines) {
    const bool is_new = std::exchange(last_file, file) != file;
    places.push_back(is_new ? fmt::format("{}:{}", file, line) : std::to_string(line));
  }
  const auto zeroing = std::ranges::count_if(loops, &Site::is_zeroing);
  if (zeroing == 0) return listed(places);
  if (places.empty()) return "in the zeroing of workgroup memory";
  return fmt::format("{}, and {} in the zeroing of workgroup memory", listed(places), zeroing);
}

/// "3 into 'acc', 1 into 'tile'"
std::string arrays_of(std::span<const Site> subscripts) {
  std::map<std::string, std::size_t> counts;
  for (const Site& subscript : subscripts) ++counts[subscript.array];
  std::multimap<std::size_t, std::string, std::greater<>> ranked;
  for (const auto& [array, count] : counts) ranked.emplace(count, array);
  std::vector<std::string> items;
  for (const auto& [count, array] : ranked)
    items.push_back(fmt::format("{} into '{}'", count, array));
  return listed(std::move(items));
}

}  // namespace

std::string advise_on_counters(std::span<const Site> loops, WgslCompiler compiler) {
  if (loops.empty()) return {};
  const std::string_view remedy =
      compiler == WgslCompiler::tint
          ? "Tint adds none to a `for` loop that steps by 1 towards a constant, so make the bound "
            "a const or an override."
          : "Unroll the small loops in the text, and keep registers in named scalars, not arrays.";
  return fmt::format(
      "{} adds a 64-bit counter to {} ({}), which can keep the driver from unrolling and leave "
      "private arrays in memory. {}",
      compiler_name(compiler), counted(loops.size(), "loop", "loops"), places_of(loops), remedy);
}

std::string advise_on_clamps(std::span<const Site> subscripts, WgslCompiler compiler) {
  if (subscripts.empty()) return {};
  const std::string_view remedy =
      compiler == WgslCompiler::tint
          ? "Write indices that Tint can prove in range: constants, or `%` and `-` rather than `&` "
            "and `^`."
          : "Use constant indices, or nest workgroup arrays so that each index is a constant or "
            "one of a few shared values.";
  return fmt::format("{} clamps {} ({}), and none was out of range on these inputs. {}",
                     compiler_name(compiler), counted(subscripts.size(), "index", "indices"),
                     arrays_of(subscripts), remedy);
}

std::string advise_on_zeroing(const Module& module, WgslCompiler compiler) {
  const auto declarations = user::wgsl::parse_declarations(module.code, module.name);
  const bool is_zeroed =
      compiler == WgslCompiler::tint || declarations.find("isotach_zero") != nullptr;
  const user::wgsl::Declaration* entry = declarations.find(module.entry);
  ensure(entry != nullptr, "a WGSL module lacks its entry point");
  std::vector<std::string> names;
  for (const user::wgsl::Declaration* variable : declarations.reached_from(*entry)) {
    if (variable->space == "workgroup") names.push_back(fmt::format("'{}'", variable->name));
  }
  if (!is_zeroed || names.empty()) return {};
  return fmt::format(
      "Each group starts by zeroing {} of workgroup memory ({}), as WGSL requires. Declare no more "
      "than it uses, or give each group more work.",
      format_bytes(module.shared_bytes), listed(std::move(names)));
}

std::string warn_of_fired_clamps(std::span<const Site> subscripts) {
  if (subscripts.empty()) return {};
  std::vector<std::string> items;
  for (const Site& site : subscripts)
    items.push_back(fmt::format("'{}' ({}:{})", site.array, site.file, site.line));
  return fmt::format(
      "the kernel relies on its index clamps: it goes out of range in {}; keep each index in "
      "range, since WGSL does not say which element is used otherwise",
      listed(std::move(items)));
}

}  // namespace isotach::explain
