// Memory, and the views through which it is read and written.

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <gmock/gmock.h>

#include "conformance/elements.hpp"
#include "conformance/every_device.hpp"

namespace isotach::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

class Arrays : public DeviceTest {
 protected:
  /// An array in which each element is its own index.
  Array<i32> counting(const Shape& shape) const {
    const Array<i32> array = device().zeros<i32>(shape);
    std::vector<i32> indices(array.size());
    std::iota(indices.begin(), indices.end(), 0);
    array.write(indices);
    return array;
  }
};

RUN_ON_EVERY_BACKEND(Arrays);

TEST_P(Arrays, StartAsZerosEvenInUsedMemory) {
  counting({1000});
  EXPECT_THAT(device().zeros<i32>({1000}).to_host(), Each(0));
  EXPECT_THAT(device().zeros<f64>({3, 0}).to_host(), IsEmpty());
}

TEST_P(Arrays, AreReadThroughViewsRowByRow) {
  const Array<i32> matrix = counting({3, 4});
  EXPECT_EQ(matrix.transposed().shape(), Shape(4, 3));
  EXPECT_THAT(matrix.transposed().to_host(), ElementsAre(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11));
  EXPECT_THAT(matrix.block(1, 1, 2, 3).to_host(), ElementsAre(5, 6, 7, 9, 10, 11));
  EXPECT_THAT(matrix.transposed().block(2, 1, 2, 2).to_host(), ElementsAre(6, 10, 7, 11));
  EXPECT_THAT(matrix.block(3, 4, 0, 0).to_host(), IsEmpty());
  EXPECT_THAT(matrix.slice(3, 6).slice(2, 3).to_host(), ElementsAre(5, 6, 7));
  EXPECT_THAT(counting({2, 2, 3}).block(0, 1, 2, 1).to_host(), ElementsAre(1, 4, 7, 10));

  const MatrixLayout in_columns{
      .rows = 2, .columns = 2, .layout = Layout::column_major, .offset = 1, .leading_dimension = 5};
  EXPECT_THAT(matrix.slice(2, 10).matrix(in_columns).to_host(), ElementsAre(3, 8, 4, 9));
  const Array<i32> repeated =
      matrix.matrix({.rows = 1, .columns = 2, .batch = 3, .batch_stride = 0});
  EXPECT_EQ(repeated.shape(), Shape(3, 1, 2));
  EXPECT_THAT(repeated.to_host(), ElementsAre(0, 1, 0, 1, 0, 1));
}

TEST_P(Arrays, AreWrittenThroughViewsWithTheRestUntouched) {
  const Array<i32> matrix = counting({3, 4});
  matrix.block(1, 1, 2, 2).transposed().write(std::array{-1, -2, -3, -4});
  matrix.slice(2, 2).write(std::array{-5, -6});
  matrix.matrix({.rows = 1, .columns = 1, .batch = 2, .batch_stride = 11})
      .write(std::array{-7, -8});
  EXPECT_THAT(matrix.to_host(), ElementsAre(-7, 1, -5, -6, 4, -1, -3, 7, 8, -2, -4, -8));
}

TEST_P(Arrays, MoveMoreThanTheStagingMemoryHolds) {
  // Rows of over 4 MiB, and 9 MiB in all.
  constexpr u64 columns = 1'200'001;
  std::vector<f32> values = small_integers<f32>(2 * columns, 1);
  const Array<f32> matrix = device().upload<f32>(values, {2, columns});
  EXPECT_TRUE(same_elements(matrix.to_host(), values));

  const Array<f32> inner = matrix.block(0, 1, 2, columns - 1);
  const std::vector<f32> replaced = small_integers<f32>(inner.size(), 2);
  inner.write(replaced);
  EXPECT_TRUE(same_elements(inner.to_host(), replaced));
  std::copy_n(replaced.data(), columns - 1, &values[1]);
  std::copy_n(&replaced[columns - 1], columns - 1, &values[columns + 1]);
  EXPECT_TRUE(same_elements(matrix.to_host(), values));
}

TEST_P(Arrays, HoldHalfWordsWithoutTouchingTheirNeighbours) {
  using Half = std::uint16_t;
  const std::array<Half, 3> three{round_to_f16(1), round_to_f16(-2.5F), round_to_f16(65504)};
  // Five make a buffer that does not end on a word.
  Buffer buffer(context().shared_from_this(), 5 * sizeof(Half));
  for (const u64 first : {0U, 1U, 2U}) {
    std::array<Half, 5> wanted{0xA1A2, 0xB1B2, 0xC1C2, 0xD1D2, 0xE1E2};
    buffer.write(0, std::as_bytes(std::span(wanted)));
    buffer.write(first * sizeof(Half), std::as_bytes(std::span(three)));
    std::ranges::copy(three, &wanted.at(first));

    std::array<Half, 5> all{};
    buffer.read(0, std::as_writable_bytes(std::span(all)));
    EXPECT_EQ(all, wanted);

    std::array<Half, 4> some{0, 0, 0, 0xF1F2};
    buffer.read(first * sizeof(Half), std::as_writable_bytes(std::span(some).first(3)));
    EXPECT_THAT(some, ElementsAre(three[0], three[1], three[2], 0xF1F2));
  }
}

}  // namespace
}  // namespace isotach::test
