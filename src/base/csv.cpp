#include "base/csv.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isotach {
namespace {

void append_utf8(std::string& text, unsigned point) {
  if (point < 0x80) return text.push_back(static_cast<char>(point));
  unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xFF80U >> more | point >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80U | (point >> (6 * more) & 0x3FU));
}

/// Excel's "Unicode text" and PowerShell's `>` are UTF-16.
std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  const auto unit = [&](std::size_t at) {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return is_big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned point = unit(at);
    if ((point & 0xFC00U) == 0xD800 && at + 3 < bytes.size() &&
        (unit(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      point = 0x10000 + ((point & 0x3FFU) << 10U | (unit(at) & 0x3FFU));
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  const std::string decoded =
      is_big_endian || bytes.starts_with("\xFF\xFE")
          ? from_utf16(bytes.substr(2), is_big_endian)
          : std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  std::string text;
  char last = 0;
  for (const char c : decoded) {
    if (c != '\n' || last != '\r') text += c == '\r' ? '\n' : c;
    last = c;
  }
  return text;
}

void CsvReader::refuse(std::size_t line, std::size_t column, std::string_view problem,
                       std::string_view remedy) const {
  throw Error(ErrorKind::file,
              fmt::format("'{}', line {}, column {}: {}", origin_, line, column + 1, problem),
              remedy);
}

bool CsvReader::take(char wanted) {
  if (!rest_.starts_with(wanted)) return false;
  rest_.remove_prefix(1);
  if (wanted == '\n') ++line_;
  return true;
}

std::string_view CsvReader::take_until(std::string_view stops) {
  const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
  rest_.remove_prefix(taken.size());
  line_ += static_cast<std::size_t>(std::ranges::count(taken, '\n'));
  return taken;
}

void CsvReader::skip_blanks() {
  rest_.remove_prefix(
      std::min(rest_.find_first_not_of(separator_ == '\t' ? " " : " \t"), rest_.size()));
}

std::string CsvReader::quoted_cell(std::size_t column) {
  const std::size_t first_line = line_;
  std::string cell;
  while (true) {
    cell += take_until("\"");
    if (!take('"')) refuse(first_line, column, "a quote is never closed", "close it");
    if (!take('"')) break;
    cell += '"';
  }
  if (separator_ != ' ') skip_blanks();
  if (!rest_.empty() && rest_.front() != separator_ && rest_.front() != '\n')
    refuse(line_, column, "text follows a closing quote",
           "double each quote that is inside quotes");
  return cell;
}

std::optional<CsvRecord> CsvReader::next() {
  const std::string stops{separator_, '\n', separator_ == ' ' ? '\t' : '\n'};
  while (!rest_.empty()) {
    CsvRecord record{.line = line_, .cells = {}};
    skip_blanks();
    if (take('#')) take_until("\n");
    for (bool has_more = true; has_more;) {
      skip_blanks();
      const std::string cell =
          take('"') ? quoted_cell(record.cells.size()) : std::string(take_until(stops));
      record.cells.emplace_back(trim(cell));
      has_more = take(separator_) || take('\t');
    }
    take('\n');
    while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
    if (!record.cells.empty()) return record;
  }
  return std::nullopt;
}

}  // namespace isotach
