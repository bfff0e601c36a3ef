#include "runtime/strided.hpp"

#include <bitset>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace isotach {
namespace {

using Elements = std::bitset<64>;

/// Found by visiting every one.
Elements elements_of(const Strided& x) {
  Elements elements;
  for (u64 matrix = 0; matrix < x.batch; ++matrix) {
    for (u64 row = 0; row < x.rows; ++row) {
      for (u64 column = 0; column < x.columns; ++column) {
        elements.set(x.offset + matrix * x.batch_stride + row * x.row_stride +
                     column * x.column_stride);
      }
    }
  }
  return elements;
}

std::string describe(const Strided& x) {
  return fmt::format("{}x{}x{} at {} with strides {}, {}, {}", x.batch, x.rows, x.columns, x.offset,
                     x.batch_stride, x.row_stride, x.column_stride);
}

/// Small layouts of every kind: empty, padded, transposed, and with matrices that repeat, overlap,
/// interleave or lie apart.
std::vector<Strided> small_layouts() {
  std::vector<Strided> layouts;
  for (u64 shape = 0; shape < 64; ++shape) {
    Strided x{.batch = shape / 16, .rows = shape / 4 % 4, .columns = shape % 4};
    for (const u64 gap : {0U, 1U, 4U}) {
      x.row_stride = x.columns + gap;
      for (x.batch_stride = 0; x.batch_stride <= 12; ++x.batch_stride) {
        layouts.insert(layouts.end(), {x, transposed(x)});
      }
    }
  }
  return layouts;
}

TEST(Strided, SharingElementsAgreesWithBruteForce) {
  const std::vector<Strided> layouts = small_layouts();
  // All pairs would be too many. A prime step meets every kind, at every distance.
  for (u64 pair = 0; pair < layouts.size() * layouts.size(); pair += 101) {
    Strided first = layouts[pair / layouts.size()];
    Strided second = layouts[pair % layouts.size()];
    first.offset = 8;
    second.offset = pair % 17;
    ASSERT_EQ(share_elements(first, second), (elements_of(first) & elements_of(second)).any())
        << describe(first) << ", and " << describe(second);
  }
}

TEST(Strided, OverlappingItselfAgreesWithBruteForce) {
  for (const Strided& x : small_layouts()) {
    ASSERT_EQ(overlaps_itself(x), elements_of(x).count() < x.batch * x.rows * x.columns)
        << describe(x);
  }
}

TEST(Strided, ASpanEndsJustPastTheLastElement) {
  for (const Strided& x : small_layouts()) {
    const Elements elements = elements_of(x);
    const u64 span = span_of(x);
    ASSERT_TRUE((elements >> span).none() && (span == 0 || elements[span - 1])) << describe(x);
  }
}

TEST(Strided, SizesSaturateInsteadOfWrapping) {
  constexpr u64 vast = u64{1} << 32U;
  EXPECT_EQ(element_count(packed(1, vast, vast)), overflowed);
  EXPECT_EQ(span_of(packed(2, vast, vast)), overflowed);
  EXPECT_EQ(span_of(packed(0, vast, vast)), 0U);
}

}  // namespace
}  // namespace isotach
