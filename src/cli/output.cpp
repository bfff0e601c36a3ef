#include "cli/output.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <isotach/version.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/system.hpp"

namespace isotach::cli {
namespace {

constexpr int schema = 1;

/// RFC 4180, with an apostrophe before text that a spreadsheet would run as a formula.
std::string csv_field(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string format_csv(const Rows& rows) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& field : row)
      text += csv_field(field) + (&field == &row.back() ? '\n' : ',');
  }
  return text;
}

bool is_file(const std::string& destination) { return !destination.empty() && destination != "-"; }

bool is_same_place(const std::string& first, const std::string& second) {
  if (!is_file(first) || !is_file(second)) return first == "-" && second == "-";
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code error;
    const auto found = std::filesystem::weakly_canonical("." / path, error);
    return error ? path : found;
  };
  return resolved(first) == resolved(second);
}

}  // namespace

void write_to(const std::string& destination, std::string_view bytes) {
  if (destination != "-") {
    OutputFile file(destination);
    file.write(bytes);
    return file.commit();
  }
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() &&
                       std::fflush(stdout) == 0;
  if (written || errno == EPIPE) return;  // a reader that has seen enough is no failure
  throw Error(ErrorKind::file,
              fmt::format("cannot write to stdout: {}", std::generic_category().message(errno)),
              "check where it is redirected");
}

Report::Report(OutputFlags flags) : flags_(std::move(flags)) {
  if (is_same_place(flags_.json, flags_.csv)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("--json and --csv both name '{}'", flags_.json),
                "give each a place of its own");
  }
  for (const std::string& destination : {flags_.json, flags_.csv}) {
    if (is_file(destination)) OutputFile::check_writable(destination);
  }
}

Report::~Report() { show_progress(""); }

void Report::say(std::string_view text) const {
  show_progress("");
  if (flags_.json != "-" && flags_.csv != "-") write_to("-", text);
}

void Report::save(const Json& body, const Rows& csv) const {
  Json document{{"schema", schema}, {"isotach", version()}};
  document.update(body);
  const std::string json = json_document(document);

  // The JSON's file is replaced last, so that a failure to write either one leaves both alone.
  std::optional<OutputFile> json_file;
  if (is_file(flags_.json)) json_file.emplace(flags_.json).write(json);
  if (flags_.json == "-") write_to("-", json);
  if (!flags_.csv.empty()) write_to(flags_.csv, format_csv(csv));
  if (json_file) json_file->commit();
}

void show_progress(std::string_view text) {
  if (!is_terminal(stderr) || environment("TERM") == "dumb") return;
  for (const std::string_view piece : {std::string_view("\r\033[K"), text})
    static_cast<void>(std::fwrite(piece.data(), 1, piece.size(), stderr));
}

std::string format_table(const Rows& rows, std::string_view alignment) {
  const auto runs_on = [&](const std::vector<std::string>& row, std::size_t column) {
    return row.size() < alignment.size() && column + 1 == row.size();
  };
  std::vector<std::size_t> widths(alignment.size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size() && !runs_on(row, i); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += alignment[i] == 'r' && !runs_on(row, i) ? fmt::format("{:>{}}  ", row[i], widths[i])
                                                      : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace isotach::cli
