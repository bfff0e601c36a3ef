#include "measure/user_check.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/npy.hpp"
#include "user/element.hpp"

namespace isotach {
namespace {

/// For f32, above what reordering does to a sum of 10^5 terms, and below what losing one does.
double default_relative(DType type) {
  switch (type) {
    case DType::f16: return 1e-2;
    case DType::bf16: return 3e-2;
    case DType::f32: return 1e-4;
    case DType::f64: return 1e-10;
    default: return 0;
  }
}

/// A sum that cancels to nearly nothing has the error of its neighbours, so the absolute tolerance
/// follows their size. It is a median, since one huge element must not excuse all the others.
double typical_magnitude(DType type, std::span<const std::byte> elements) {
  constexpr u64 sample_size = 65536;
  const u64 count = elements.size() / size_of(type);
  const u64 step = (count / sample_size) | 1U;
  std::vector<double> sample;
  user::with_element(type, [&]<class T>(T) {
    for (u64 i = 0; i < count;) {
      const double magnitude = std::abs(user::element_at<T>(elements, i));
      const bool counts = magnitude != 0 && std::isfinite(magnitude);
      if (counts) sample.push_back(magnitude);
      i += counts ? step : 1;
    }
  });
  if (sample.empty()) return 0;
  const auto middle = sample.begin() + (std::ssize(sample) - 1) / 2;
  std::ranges::nth_element(sample, middle);
  return *middle;
}

/// "C[3,5]"
std::string element_name(const user::Argument& array, u64 index) {
  std::vector<u64> indices(array.shape.size());
  for (std::size_t axis = indices.size(); axis-- > 0; index /= array.shape[axis])
    indices[axis] = index % array.shape[axis];
  return fmt::format("{}[{}]", array.name, fmt::join(indices, ","));
}

std::string format_number(DType type, double value) {
  if (is_integer(type) || type == DType::f64) return fmt::format("{}", value);
  return fmt::format("{}", static_cast<float>(value));
}

}  // namespace

ExpectedArray::ExpectedArray(user::Argument array, std::vector<std::byte> elements,
                             Tolerance tolerance)
    : array_(std::move(array)),
      elements_(std::move(elements)),
      relative_(tolerance.relative.value_or(default_relative(array_.type))),
      absolute_(tolerance.absolute.value_or(0)) {
  if (!tolerance.absolute && !is_integer(array_.type))
    absolute_ = relative_ * typical_magnitude(array_.type, elements_);
}

ExpectedArray ExpectedArray::from_file(const user::Argument& array,
                                       const std::filesystem::path& file, Tolerance tolerance) {
  NpyReader reader(file);
  const NpyHeader& header = reader.header();
  const u64 count = array.element_count();
  const bool is_flat = header.shape.size() <= 1 || array.shape.size() <= 1;
  if (is_flat ? header.element_count() != count : header.shape != array.shape) {
    throw Error(ErrorKind::file,
                fmt::format("'{}' has the shape [{}], but {} is {}", file.string(),
                            fmt::join(header.shape, ","), array.name, array.type_text()),
                "save it in that shape");
  }
  std::vector<std::byte> stored = reader.read_whole();
  if (header.type == array.type) return {array, std::move(stored), tolerance};

  const auto value_at = [&](u64 i) { return user::element_at(header.type, stored, i); };
  for (u64 i = 0; i < count; ++i) {
    if (user::fits(array.type, value_at(i))) continue;
    throw Error(ErrorKind::file,
                fmt::format("'{}' has {} for {}, which does not fit {}", file.string(), value_at(i),
                            element_name(array, i), name_of(array.type)),
                "check that it is the right file");
  }
  return {array, user::make_elements(array.type, count, value_at), tolerance};
}

template <class T>
u64 ExpectedArray::first_wrong(std::span<const std::byte> actual) const {
  const auto is_right = [&](u64 i) {
    const double got = user::element_at<T>(actual, i);
    const double wanted = user::element_at<T>(elements_, i);
    if (std::isfinite(wanted))
      return std::abs(got - wanted) <= absolute_ + relative_ * std::abs(wanted);
    return got == wanted || (std::isnan(got) && std::isnan(wanted));
  };
  // Most candidates give the very same bits, and comparing those is many times quicker.
  constexpr u64 block = 4096;
  const u64 count = array_.element_count();
  for (u64 first = 0; first < count; first += block) {
    const u64 length = std::min(block, count - first);
    const u64 at = first * sizeof(T);
    if (std::memcmp(&actual[at], &elements_[at], length * sizeof(T)) == 0) continue;
    for (u64 i = first; i < first + length; ++i) {
      if (!is_right(i)) return i;
    }
  }
  return count;
}

std::optional<std::string> ExpectedArray::check(std::span<const std::byte> actual,
                                                std::span<const std::byte> poison) const {
  const DType type = array_.type;
  const u64 index = user::with_element(type, [&]<class T>(T) { return first_wrong<T>(actual); });
  if (index == array_.element_count()) return std::nullopt;

  const auto is_unwritten = [&](std::span<const std::byte> elements) {
    return std::ranges::equal(elements.subspan(index * poison.size(), poison.size()), poison);
  };
  const std::string name = element_name(array_, index);
  const std::string got = format_number(type, user::element_at(type, actual, index));
  const double wanted = user::element_at(type, elements_, index);
  if (is_unwritten(actual))
    return fmt::format("{} was never written, and should be {}", name, format_number(type, wanted));
  if (is_unwritten(elements_))
    return fmt::format("{} is {}, and should be left unwritten", name, got);
  const double allowed = absolute_ + relative_ * std::abs(wanted);
  return fmt::format(
      "{} is {}, and should be {}{}", name, got, format_number(type, wanted),
      allowed > 0 && std::isfinite(allowed) ? fmt::format(" within {:.2g}", allowed) : "");
}

}  // namespace isotach
