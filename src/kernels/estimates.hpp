#pragma once

#include <concepts>

namespace isotach::kernels {

/// For the models that estimate a kernel's time, which multiply counts past 64 bits.
constexpr double real(std::integral auto count) { return static_cast<double>(count); }

}  // namespace isotach::kernels
