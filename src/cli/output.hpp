#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/pinned.hpp"
#include "cli/commands.hpp"

namespace isotach::cli {

using Rows = std::vector<std::vector<std::string>>;

/// Writes to a file, whole or not at all, or to stdout if `destination` is "-".
void write_to(const std::string& destination, std::string_view bytes);

/// Where a command's report goes: text for a person on stdout, unless JSON or CSV goes there.
class Report : Pinned {
 public:
  /// Throws if a file cannot be written, before the work is done.
  explicit Report(OutputFlags flags);
  /// Clears the progress, which an error's message would otherwise be joined to.
  ~Report() override;

  void say(std::string_view text) const;

  /// Adds the schema and isotach's version to `body`. The first of `csv` is its header.
  void save(const Json& body, const Rows& csv) const;

 private:
  OutputFlags flags_;
};

/// Shows `text` on stderr in place of the last one, if that is a terminal. Empty text clears it.
void show_progress(std::string_view text);

/// Columns two spaces apart, under their header, which is the first row. `alignment` has an 'l' or
/// an 'r' for each. A short row's last cell runs on over the columns that it leaves empty.
std::string format_table(const Rows& rows, std::string_view alignment);

}  // namespace isotach::cli
