#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isotach {

struct CsvRecord {
  std::size_t line = 0;            ///< Where it starts, from 1.
  std::vector<std::string> cells;  ///< With no quotes or blanks around them, and none empty last.
};

/// A text file's bytes as UTF-8 or the like, with no byte order mark and every line ended by \n.
std::string plain_text(std::string_view bytes);

/// Reads `plain_text` as RFC 4180 has it. It passes over blanks around cells, records with nothing
/// in them, and lines that start with #.
class CsvReader {
 public:
  /// `origin` is for messages. A `separator` that is a space stands for any run of blanks.
  CsvReader(std::string_view text, char separator, std::string_view origin)
      : rest_(text), separator_(separator), origin_(origin) {}

  std::optional<CsvRecord> next();

  /// Throws "'shapes.csv', line 3, column 2: `problem`". Columns count from 0 here.
  [[noreturn]] void refuse(std::size_t line, std::size_t column, std::string_view problem,
                           std::string_view remedy) const;

 private:
  bool take(char wanted);
  std::string_view take_until(std::string_view stops);
  void skip_blanks();
  std::string quoted_cell(std::size_t column);

  std::string_view rest_;
  char separator_;
  std::string_view origin_;
  std::size_t line_ = 1;
};

}  // namespace isotach
