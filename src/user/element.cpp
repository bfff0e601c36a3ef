#include "user/element.hpp"

#include <limits>

namespace isotach::user {
namespace {

template <class T>
bool is_within(double value) {
  return value >= static_cast<double>(std::numeric_limits<T>::lowest()) &&
         value <= static_cast<double>(std::numeric_limits<T>::max());
}

}  // namespace

double rounded_to(DType type, double value) {
  return with_element(type, [&]<class T>(T) { return static_cast<double>(static_cast<T>(value)); });
}

bool fits(DType type, double value) {
  if (is_integer(type)) {
    return value == std::floor(value) &&
           (type == DType::i32 ? is_within<i32>(value) : is_within<u32>(value));
  }
  return !std::isfinite(value) || std::isfinite(rounded_to(type, value));
}

}  // namespace isotach::user
