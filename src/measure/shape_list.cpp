#include "measure/shape_list.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/csv.hpp"
#include "base/text.hpp"

namespace isotach {
namespace {

enum class Field : std::uint8_t { m, n, k, batch, trans, trans_a, trans_b, label };

using Fields = std::vector<Field>;
constexpr std::array required{Field::m, Field::n, Field::k};

/// The first name of each is the one that messages use.
constexpr auto field_names = std::to_array<std::pair<std::string_view, Field>>({
    {"m", Field::m},
    {"n", Field::n},
    {"k", Field::k},
    {"batch", Field::batch},
    {"batches", Field::batch},
    {"batchsize", Field::batch},
    {"batchcount", Field::batch},
    {"trans", Field::trans},
    {"transpose", Field::trans},
    {"transposes", Field::trans},
    {"transa", Field::trans_a},
    {"transb", Field::trans_b},
});

std::string_view name_of(Field field) {
  return std::ranges::find(field_names, field, &std::pair<std::string_view, Field>::second)->first;
}

/// In lower case, with nothing between its words.
std::string folded(std::string_view cell) {
  std::string word;
  for (const char c : cell) {
    if (c != ' ' && c != '_') word += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return word;
}

/// With no control characters, which would break a table's lines or command a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

Field field_named(std::string_view cell) {
  const std::string word = folded(cell);
  for (const auto& [name, field] : field_names) {
    if (name == word) return field;
  }
  return Field::label;
}

/// "4,096" as "4096", and anything else as it is.
std::string ungrouped(std::string_view text, char separator) {
  for (const std::string_view mark : {",", ".", " ", "'", "_", "\u00A0", "\u202F", "\u2019"}) {
    if (mark == "." && separator == ',') continue;  // there it is a decimal point
    const std::size_t first = text.find(mark);
    if (first == 0 || first > 3 || text.front() == '0') continue;
    std::string digits(text.substr(0, first));
    std::string_view rest = text.substr(first);
    for (; rest.starts_with(mark) && rest.size() >= mark.size() + 3;
         rest.remove_prefix(mark.size() + 3))
      digits += rest.substr(mark.size(), 3);
    if (rest.empty() && parse_whole<u64>(digits)) return digits;
  }
  return std::string(text);
}

/// As the flags take it, or as spreadsheets and NumPy write it: "4,096", "4096.0", "1e+06".
std::optional<u64> parse_extent(std::string_view cell, char separator) {
  const std::string text = ungrouped(cell, separator);
  if (text.starts_with('0')) return std::nullopt;  // perhaps the end of an unquoted 4,096
  if (const auto value = parse_whole<double>(text); value && *value < 0x1p53) {
    if (*value < 1 || *value != std::floor(*value)) return std::nullopt;
    return static_cast<u64>(*value);
  }
  try {
    return parse_size(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool starts_with_digit(std::string_view cell) { return cell.find_first_of("0123456789") == 0; }

/// For a row with no header over it: m, n and k, then transposes and a batch if it has them.
Fields guess_fields(const CsvRecord& record) {
  Fields fields(required.begin(), required.end());
  const auto is_open = [&](Field field) { return std::ranges::count(fields, field) == 0; };
  while (fields.size() < record.cells.size()) {
    const std::string word = folded(split(record.cells[fields.size()], '#').front());
    const bool is_trans = word.size() == 2 && word.find_first_of("nt") == 0;
    const bool is_number = word.find_first_not_of("0123456789-+.,'^ekmgi") == std::string::npos &&
                           word.find_first_of("0123456789-") == 0;
    if (is_trans && is_open(Field::trans)) {
      fields.push_back(Field::trans);
    } else if (is_number && is_open(Field::batch)) {
      fields.push_back(Field::batch);
    } else {
      fields.resize(word.empty() ? fields.size() + 1 : record.cells.size(), Field::label);
    }
  }
  return fields;
}

Fields named_fields(const CsvRecord& header) {
  Fields fields(header.cells.size());
  std::ranges::transform(header.cells, fields.begin(), field_named);
  return fields;
}

bool names_all_required(const CsvRecord& record) {
  const Fields fields = named_fields(record);
  return std::ranges::all_of(required, [&](Field f) { return std::ranges::count(fields, f) != 0; });
}

std::optional<CsvRecord> first_record(std::string_view text, char separator) {
  try {
    return CsvReader(text, separator, "").next();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The one under which the first row makes most sense.
char separator_of(std::string_view text) {
  return std::ranges::max({',', ';', '\t', ' '}, {}, [&](char separator) {
    const CsvRecord first = first_record(text, separator).value_or(CsvRecord{});
    return std::ranges::count_if(first.cells, [&](const std::string& cell) {
      return field_named(cell) != Field::label || parse_extent(cell, separator);
    });
  });
}

/// NumPy's savetxt writes its header as a comment. Excel may start with "sep=;".
std::string with_header_uncovered(std::string text) {
  if (text.starts_with("sep=")) text.insert(0, "#");
  const char separator = separator_of(text);
  const std::optional<CsvRecord> first = first_record(text, separator);
  if (!first || first->line == 1 || names_all_required(*first)) return text;
  const std::string_view above = trim(split(text, '\n').at(first->line - 2));
  if (above.starts_with('#') &&
      names_all_required(first_record(above.substr(1), separator).value_or(CsvRecord{}))) {
    text[narrow<std::size_t>(above.data() - text.data())] = ' ';
  }
  return text;
}

class ShapeReader {
 public:
  ShapeReader(std::string_view text, std::string_view origin, const GemmShape& defaults)
      : separator_(separator_of(text)), csv_(text, separator_, origin), defaults_(defaults) {}

  std::vector<ListedShape> read() {
    std::vector<ListedShape> shapes;
    while (std::optional<CsvRecord> record = csv_.next()) {
      record_ = std::move(*record);
      if (shapes.empty() && header_.empty() && is_header()) {
        read_header();
      } else {
        shapes.push_back(read_row());
      }
    }
    return shapes;
  }

 private:
  [[noreturn]] void refuse(std::size_t column, std::string_view problem,
                           std::string_view remedy) const {
    csv_.refuse(record_.line, column, problem, remedy);
  }

  [[noreturn]] void refuse_value(std::size_t column, Field field, std::string_view remedy) const {
    constexpr std::size_t most_shown = 40;
    const std::string shown = printable(record_.cells[column].substr(0, most_shown));
    refuse(column,
           fmt::format("{} is {}", name_of(field), shown.empty() ? "missing" : "'" + shown + "'"),
           remedy);
  }

  bool is_header() const {
    return names_all_required(record_) || std::ranges::none_of(record_.cells, starts_with_digit);
  }

  void read_header() {
    header_ = named_fields(record_);
    for (auto field = header_.begin(); field != header_.end(); ++field) {
      if (*field == Field::label || std::find(header_.begin(), field, *field) == field) continue;
      refuse(narrow<std::size_t>(field - header_.begin()),
             fmt::format("{} is named twice", name_of(*field)), "rename one of the two");
    }
    for (const Field field : required) {
      if (std::ranges::count(header_, field) != 0) continue;
      refuse(header_.size(), fmt::format("the header ends with no column {}", name_of(field)),
             "name the columns m, n and k, and if you like trans and batch");
    }
  }

  /// A # in a label is text, and after a value it starts a comment.
  void drop_comment(const Fields& fields) {
    std::vector<std::string>& cells = record_.cells;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t mark = cells[i].find('#');
      if (mark == std::string::npos || (i < fields.size() && fields[i] == Field::label)) continue;
      cells[i] = std::string(trim(cells[i].substr(0, mark)));
      cells.resize(cells[i].empty() ? i : i + 1);
    }
  }

  u64 extent(std::size_t column, Field field) const {
    if (const auto value = parse_extent(record_.cells[column], separator_)) return *value;
    refuse_value(column, field, "write a whole number from 1 up, as 4096, \"4,096\" or 2^12");
  }

  /// `letters` is one for each matrix.
  std::string transposes(std::size_t column, Field field, std::size_t letters) const {
    std::string word = folded(record_.cells[column]);
    if (word.size() == letters && word.find_first_not_of("nt") == std::string::npos) return word;
    refuse_value(column, field, letters == 1 ? "write N or T" : "write NN, NT, TN or TT");
  }

  void read_cell(std::size_t column, Field field, ListedShape& row) const {
    GemmShape& shape = row.shape;
    switch (field) {
      case Field::m: shape.m = extent(column, field); return;
      case Field::n: shape.n = extent(column, field); return;
      case Field::k: shape.k = extent(column, field); return;
      case Field::batch: shape.batch = extent(column, field); return;
      case Field::trans_a: shape.transpose_a = transposes(column, field, 1) == "t"; return;
      case Field::trans_b: shape.transpose_b = transposes(column, field, 1) == "t"; return;
      case Field::trans:
        shape.transpose_a = transposes(column, field, 2).front() == 't';
        shape.transpose_b = transposes(column, field, 2).back() == 't';
        return;
      case Field::label:
        row.label += (row.label.empty() ? "" : " ") + printable(record_.cells[column]);
        return;
    }
  }

  ListedShape read_row() {
    Fields fields = header_.empty() ? guess_fields(record_) : header_;
    drop_comment(fields);
    // A number too many may be half of an unquoted 50,257, which has moved the others along.
    if (record_.cells.size() > fields.size() &&
        parse_extent(record_.cells[fields.size()], separator_)) {
      refuse(fields.size(), fmt::format("the header has only {} columns", fields.size()),
             "name this one, or put quotes round a number that has commas in it");
    }
    fields.resize(std::max(fields.size(), record_.cells.size()), Field::label);
    record_.cells.resize(fields.size());

    ListedShape row{defaults_};
    for (std::size_t column = 0; column < fields.size(); ++column) {
      if (!record_.cells[column].empty() || std::ranges::count(required, fields[column]) != 0)
        read_cell(column, fields[column], row);
    }
    const GemmShape& shape = row.shape;
    const u64 largest =
        std::max({saturating_multiply(shape.m, shape.k), saturating_multiply(shape.k, shape.n),
                  saturating_multiply(shape.m, shape.n)});
    if (saturating_multiply(saturating_multiply(largest, shape.batch), sizeof(f64)) == overflowed)
      refuse(0, "the shape overflows 64 bits", "use a smaller one");
    return row;
  }

  char separator_;
  CsvReader csv_;
  GemmShape defaults_;
  Fields header_;
  CsvRecord record_;
};

}  // namespace

std::vector<ListedShape> parse_shape_list(std::string_view bytes, std::string_view origin,
                                          const GemmShape& defaults) {
  const std::string text = with_header_uncovered(plain_text(bytes));
  if (text.find('\0') != std::string::npos) {
    throw Error(ErrorKind::file, fmt::format("'{}' is not text", origin),
                "save it as CSV, if it is a workbook");
  }
  std::vector<ListedShape> shapes = ShapeReader(text, origin, defaults).read();
  if (!shapes.empty()) return shapes;
  throw Error(ErrorKind::file, fmt::format("'{}' lists no shapes", origin),
              "give it a line of m,n,k for each");
}

}  // namespace isotach
