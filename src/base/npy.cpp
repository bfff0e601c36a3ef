#include "base/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace isotach {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr u64 longest_header = 64 * kib;  // a plain array's is 128 bytes

[[noreturn]] void refuse(const InputFile& file, std::string_view problem, std::string_view remedy) {
  throw Error(ErrorKind::file, fmt::format("'{}' {}", file.path().string(), problem), remedy);
}

[[noreturn]] void refuse_cut_off(const InputFile& file, std::string_view where) {
  refuse(file, fmt::format("is cut off: {}", where), "save or copy it again");
}

[[noreturn]] void refuse_short_data(const InputFile& file, const NpyHeader& header, u64 present) {
  refuse_cut_off(file, fmt::format("a {} array of {} needs {} bytes of data, and it has {}",
                                   format_shape(header.shape), name_of(header.type),
                                   header.element_count() * size_of(header.type), present));
}

/// "f4"
std::string type_code(DType type) {
  return fmt::format("{}{}", name_of(type).front(), size_of(type));
}

/// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  HeaderParser(const InputFile& file, std::string_view text, NpyTypes accepted)
      : file_(file), rest_(text), takes_integers_(accepted == NpyTypes::reals_and_integers) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      parse_value(key);
      keys.insert(key);
      if (!accept(",") && !trim(rest_).starts_with('}')) malformed("a comma");
    }
    if (keys.size() != 3) malformed("descr, fortran_order and shape");
    if (!trim(rest_).empty()) malformed("its end");
    return header_;
  }

 private:
  void parse_value(std::string_view key) {
    if (key == "descr") {
      parse_type(accept("[") ? "structured" : string());
    } else if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      if (!header_.fortran_order) expect("False");
    } else if (key == "shape") {
      header_.shape.clear();
      expect("(");
      while (!accept(")")) {
        header_.shape.push_back(integer());
        if (!accept(",") && !trim(rest_).starts_with(')')) malformed("a comma");
      }
    } else {
      malformed("descr, fortran_order or shape");
    }
  }

  void parse_type(std::string_view descr) {
    for (const DType type : {DType::f16, DType::f32, DType::f64, DType::i32, DType::u32}) {
      if (is_integer(type) && !takes_integers_) continue;
      for (const char order : {'<', '>', '='}) {
        if (descr != order + type_code(type)) continue;
        header_.type = type;
        header_.big_endian = order == '>';
        return;
      }
    }
    std::string shown(descr.substr(0, 20));
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    refuse(file_,
           fmt::format("holds elements of type '{}', not {}", shown,
                       takes_integers_ ? "f16, f32, f64, i32 or u32" : "f16, f32 or f64"),
           takes_integers_ ? "convert it with astype(numpy.float32) or astype(numpy.int32)"
                           : "convert it with astype(numpy.float32)");
  }

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(fmt::format("'{}'", token));
  }

  std::string_view string() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  u64 integer() {
    rest_ = trim(rest_);
    u64 value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) malformed("a size that fits 64 bits");
    rest_.remove_prefix(narrow<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2's long integers
    return value;
  }

  [[noreturn]] void malformed(std::string_view expected) const {
    refuse(file_, fmt::format("has a damaged header, which lacks {}", expected),
           "save it again with numpy.save");
  }

  const InputFile& file_;
  std::string_view rest_;
  bool takes_integers_;
  NpyHeader header_;
};

std::string read_text(InputFile& file, u64 size) {
  std::string text(size, '\0');
  text.resize(file.read(std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace

u64 NpyHeader::element_count() const {
  u64 count = 1;
  for (const u64 extent : shape) count = saturating_multiply(count, extent);
  return count;
}

NpyReader::NpyReader(const std::filesystem::path& path, NpyTypes accepted) : file_(path) {
  const std::string start = read_text(file_, magic.size());
  if (start.starts_with("PK"))
    refuse(file_, "is a zip archive, such as .npz, not a .npy file",
           "save one array with numpy.save");
  if (!magic.starts_with(start))
    refuse(file_, "is not a .npy file", "save the array with numpy.save");

  u64 header_bytes = start.size();
  const auto take = [&](u64 size) {
    std::string text = read_text(file_, size);
    header_bytes += text.size();
    if (text.size() != size)
      refuse_cut_off(file_, fmt::format("it ends after {} bytes, inside its header", header_bytes));
    return text;
  };
  const int major = static_cast<unsigned char>(take(2).front());
  if (major < 1 || major > 3) {
    refuse(file_, fmt::format("is in version {} of the .npy format", major),
           "save it in version 1, 2 or 3");
  }
  u64 length = 0;
  const std::string little_endian = take(major == 1 ? 2 : 4);
  for (std::size_t i = little_endian.size(); i-- > 0;)
    length = length * 256 + static_cast<unsigned char>(little_endian[i]);
  if (length > longest_header) {
    refuse(
        file_,
        fmt::format("has a header of {} bytes, where at most {} are read", length, longest_header),
        "save a plain array with numpy.save");
  }
  header_ = HeaderParser(file_, take(length), accepted).parse();

  const u64 data_bytes = saturating_multiply(header_.element_count(), size_of(header_.type));
  if (data_bytes == overflowed) {
    refuse(
        file_,
        fmt::format("has the shape {}, whose size overflows 64 bits", format_shape(header_.shape)),
        "save it again with numpy.save");
  }
  if (const auto size = file_.size(); size && *size - header_bytes < data_bytes)
    refuse_short_data(file_, header_, *size - header_bytes);
}

void NpyReader::read(std::span<std::byte> elements) {
  const std::size_t count = file_.read(elements);
  data_read_ += count;
  if (count != elements.size()) refuse_short_data(file_, header_, data_read_);
  if (!header_.big_endian) return;
  const std::size_t size = size_of(header_.type);
  for (std::size_t at = 0; at < elements.size(); at += size)
    std::ranges::reverse(elements.subspan(at, size));
}

std::vector<std::byte> NpyReader::read_whole() {
  const u64 size = size_of(header_.type);
  std::vector<std::byte> stored(header_.element_count() * size);
  read(stored);
  std::vector<u64> extents = header_.shape;
  std::erase(extents, 1);
  if (!header_.fortran_order || extents.size() < 2) return stored;

  // In Fortran order the first index varies fastest, so an element's digits come reversed.
  std::vector<std::byte> reordered(stored.size());
  for (u64 from = 0; from < stored.size() / size; ++from) {
    u64 to = 0;
    u64 rest = from;
    for (const u64 extent : extents) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&reordered[to * size], &stored[from * size], size);
  }
  return reordered;
}

std::string npy_preamble(DType type, std::span<const u64> shape) {
  ensure(type != DType::bf16 && type != DType::boolean, "a type that .npy files do not hold");
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", type_code(type),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // Padded with spaces and a newline, so that the data starts at a multiple of 64 bytes.
  const std::size_t before = magic.size() + 4;
  header.resize(round_up<std::size_t>(before + header.size() + 1, 64) - before - 1, ' ');
  header += '\n';
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(header.size() % 256),
                                               static_cast<char>(header.size() / 256)};
  return std::string(magic).append(version_and_length.data(), version_and_length.size()) + header;
}

}  // namespace isotach
