#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/npy.hpp"
#include "user/argument.hpp"
#include "user/element.hpp"

namespace isotach::user {
namespace {

using Contents = Argument::Contents;

void read_header(Argument& array) {
  const NpyReader reader(array.file);
  array.type = reader.header().type;
  array.shape = reader.header().shape;
  if (array.element_count() != 0 && array.shape.size() <= most_dimensions) return;
  throw Error(ErrorKind::file,
              fmt::format("'{}' has {} elements in {} dimensions", array.file.string(),
                          array.element_count(), array.shape.size()),
              fmt::format("save 1 or more elements in at most {} dimensions", most_dimensions));
}

void check_size(const Argument& array, u64 bytes) {
  if (bytes == array.array_bytes()) return;
  throw Error(
      ErrorKind::file,
      fmt::format("'{}' has {} bytes of data, but {} is {}, which is {} bytes", array.file.string(),
                  bytes, array.name, array.type_text(), array.array_bytes()),
      "give the type and shape that the file holds");
}

std::vector<std::byte> read_bytes(const std::filesystem::path& file, u64 most) {
  const std::string text = read_file(file, most);
  const std::span bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

/// Spread evenly from the lower bound up to, but without, the upper one.
std::vector<std::byte> random_elements(const Argument& array, std::size_t position) {
  const double low = array.numbers.at(0);
  const double high = array.numbers.at(1);
  const u64 start = mix(position + 1);
  return make_elements(array.type, array.element_count(), [&](u64 i) {
    const auto fraction =
        static_cast<double>(mix(start + i * 0x9E3779B97F4A7C15U) >> 11U) * 0x1p-53;
    const double value = std::fma(fraction, high - low, low);
    const double element =
        is_integer(array.type) ? std::floor(value) : rounded_to(array.type, value);
    return element < high ? element : low;
  });
}

}  // namespace

std::vector<Argument> read_arguments(std::span<const std::string> texts) {
  std::vector<Argument> arguments = parse_arguments(texts);
  for (Argument& argument : arguments) {
    if (argument.contents == Contents::npy) read_header(argument);
    if (argument.contents != Contents::raw) continue;
    if (const auto bytes = InputFile(argument.file).size()) check_size(argument, *bytes);
  }
  return arguments;
}

std::vector<std::byte> contents_of(const Argument& argument, std::size_t position) {
  const auto make = [&](u64 count, const auto& value_at) {
    return make_elements(argument.type, count, value_at);
  };
  switch (argument.contents) {
    case Contents::random: return random_elements(argument, position);
    case Contents::filled:
      return make(argument.element_count(), [&](u64) { return argument.numbers.front(); });
    case Contents::iota:
      return make(argument.element_count(), [](u64 i) { return static_cast<double>(i); });
    case Contents::numbers:
      return make(argument.numbers.size(), [&](u64 i) { return argument.numbers[i]; });
    case Contents::bytes: return read_bytes(argument.file, most_value_bytes);
    case Contents::raw:
    case Contents::npy: {
      std::vector<std::byte> elements = argument.contents == Contents::npy
                                            ? NpyReader(argument.file).read_whole()
                                            : read_bytes(argument.file, argument.array_bytes());
      check_size(argument, elements.size());
      return elements;
    }
    default: internal_error("an output has no contents");
  }
}

}  // namespace isotach::user
