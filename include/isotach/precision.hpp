#pragma once

#include <cstdint>

namespace isotach {

/// How a GEMM of f32 arrays multiplies. The last two use tensor cores: see docs/gemm.md.
enum class Precision : std::uint8_t {
  exact,  ///< In the arrays' own type, or in f32 if that has 16 bits.
  tf32,   ///< A and B are rounded to 11 significant bits.
  split,  ///< As accurate as `exact`, from three products of 16-bit parts.
};

}  // namespace isotach
