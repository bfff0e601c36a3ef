#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>

#include <isotach/dtype.hpp>

// The language's functions on plain numbers. With these, one template is both a kernel's formula
// and its expected result.
namespace isotach::test::host {

using std::abs;
using std::exp;
using std::floor;
using std::fma;
using std::log;
using std::max;
using std::min;
using std::sqrt;

template <Number T>
T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <Number To, class From>
  requires std::is_arithmetic_v<From>
To cast(From x) {
  return static_cast<To>(x);
}

template <Number To, Number From>
To bitcast(From x) {
  return std::bit_cast<To>(x);
}

}  // namespace isotach::test::host
