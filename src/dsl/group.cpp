// Records a kernel's settings, and what its threads know of each other.

#include <isotach/lang/group.hpp>

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "base/text.hpp"
#include "dsl/recording.hpp"

namespace isotach::lang {
namespace {

using detail::Builtin;
using dsl::Recording;

Val<u32> builtin(Builtin which) { return Val<u32>(detail::record_builtin(which)); }

/// Lines that stay a comment in every dialect. WGSL also ends one at a form feed and at some
/// characters outside ASCII, and C carries one on past a final backslash.
std::vector<std::string> comment_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view piece : split(text, '\n')) {
    std::string& line = lines.emplace_back(piece);
    std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
    line.erase(line.find_last_not_of(" \\") + 1);
  }
  return lines;
}

}  // namespace

void group_size(int x, int y, int z) {
  Recording& recording = Recording::current();
  if (std::min({x, y, z}) < 1) {
    recording.reject(fmt::format("its group size is {}x{}x{}", x, y, z), "use positive sizes");
  }
  recording.kernel().threads = {static_cast<u32>(x), static_cast<u32>(y), static_cast<u32>(z)};
}

void resident_groups(int count) {
  Recording::current().kernel().resident_groups = static_cast<u32>(std::max(count, 0));
}

void describe(std::string_view text) {
  std::ranges::move(comment_lines(text),
                    std::back_inserter(Recording::current().kernel().description));
}

void comment(std::string_view text) {
  for (std::string& line : comment_lines(text)) {
    Recording::current().add({.op = detail::Op::comment, .name = std::move(line)});
  }
}

void barrier() { Recording::current().add({.op = detail::Op::barrier}); }

Val<u32> thread_x() { return builtin(Builtin::thread_x); }
Val<u32> thread_y() { return builtin(Builtin::thread_y); }
Val<u32> thread_z() { return builtin(Builtin::thread_z); }
Val<u32> group_x() { return builtin(Builtin::group_x); }
Val<u32> group_y() { return builtin(Builtin::group_y); }
Val<u32> group_z() { return builtin(Builtin::group_z); }
Val<u32> group_count_x() { return builtin(Builtin::group_count_x); }
Val<u32> group_count_y() { return builtin(Builtin::group_count_y); }
Val<u32> group_count_z() { return builtin(Builtin::group_count_z); }
Val<u32> subgroup_size() { return builtin(Builtin::subgroup_size); }
Val<u32> subgroup_lane() { return builtin(Builtin::subgroup_lane); }

}  // namespace isotach::lang
