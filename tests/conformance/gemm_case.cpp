#include "conformance/gemm_case.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <isotach/gemm.hpp>

#include "conformance/elements.hpp"
#include "kernels/gemm/run.hpp"

namespace isotach::test {
namespace {

/// One operand on the host. It does its own indexing, so as to share no mistake with the library.
template <Real T>
class HostMatrices {
 public:
  HostMatrices(std::optional<u64> batch, u64 rows, u64 columns, const Placement& placement,
               u64 seed)
      : batch_(batch),
        rows_(rows),
        columns_(columns),
        placement_(placement),
        values_(small_integers<T>(count() * rows * columns, seed)) {}

  /// Its elements, packed row by row.
  T* matrix(u64 index) { return values_.data() + (placement_.repeated ? 0 : index) * area(); }

  void start_with(const std::array<T, 4>& corner) {
    if (count() == 0 || rows_ < 2 || columns_ < 2) return;
    for (u64 i = 0; i < 4; ++i) values_[i / 2 * columns_ + i % 2] = corner.at(i);
  }

  void fill_with_poison() { std::ranges::fill(values_, poison<T>); }

  /// The whole array, with its padding.
  std::vector<T> laid_out() const {
    std::vector<T> array(placement_.offset + count() * batch_stride() + placement_.guard,
                         poison<T>);
    const u64 row_step = has_contiguous_rows() ? leading_dimension() : 1;
    const u64 column_step = has_contiguous_rows() ? 1 : leading_dimension();
    const T* value = values_.data();
    for (u64 index = 0; index < count(); ++index) {
      T* const first = &array[placement_.offset + index * batch_stride()];
      for (u64 i = 0; i < rows_; ++i) {
        for (u64 j = 0; j < columns_; ++j) first[i * row_step + j * column_step] = *value++;
      }
    }
    return array;
  }

  View view_of(const Array<T>& array) const {
    const bool transposed = placement_.transposed;
    const Array<T> stored =
        array.matrix({.rows = transposed ? columns_ : rows_,
                      .columns = transposed ? rows_ : columns_,
                      .layout = placement_.layout,
                      .offset = placement_.offset,
                      .leading_dimension = leading_dimension(),
                      .batch = batch_,
                      .batch_stride = placement_.repeated ? 0 : batch_stride()});
    return (transposed ? stored.transposed() : stored).view();
  }

 private:
  u64 count() const { return placement_.repeated ? 1 : batch_.value_or(1); }
  u64 area() const { return rows_ * columns_; }

  bool has_contiguous_rows() const {
    return (placement_.layout == Layout::row_major) != placement_.transposed;
  }

  u64 leading_dimension() const {
    return (has_contiguous_rows() ? columns_ : rows_) + placement_.line_gap;
  }

  u64 batch_stride() const {
    return (has_contiguous_rows() ? rows_ : columns_) * leading_dimension() + placement_.batch_gap;
  }

  std::optional<u64> batch_;
  u64 rows_;
  u64 columns_;
  Placement placement_;
  std::vector<T> values_;
};

template <Real T>
void multiply_naively(const GemmCase& gemm, const T* a, const T* b, T* c) {
  for (u64 i = 0; i < gemm.m; ++i) {
    for (u64 j = 0; j < gemm.n; ++j) {
      double sum = 0;
      for (u64 p = 0; gemm.alpha != 0 && p < gemm.k; ++p) {
        sum += static_cast<double>(a[i * gemm.k + p] * b[p * gemm.n + j]);
      }
      T& element = c[i * gemm.n + j];
      const double kept = gemm.beta == 0 ? 0 : gemm.beta * static_cast<double>(element);
      element = static_cast<T>(gemm.alpha * sum + kept);
    }
  }
}

std::string describe(const Placement& placement) {
  return fmt::format("{}-major{}, offset {}, gaps {} and {}{}",
                     placement.layout == Layout::row_major ? "row" : "column",
                     placement.transposed ? ", transposed" : "", placement.offset,
                     placement.line_gap, placement.batch_gap,
                     placement.repeated ? ", repeated" : "");
}

std::string describe(const GemmCase& gemm) {
  return fmt::format("{} of {}x{}x{} in {}, alpha {}, beta {} {} {}\n  A: {}\n  B: {}\n  C: {}",
                     gemm.batch.value_or(1), gemm.m, gemm.n, gemm.k, name_of(gemm.type), gemm.alpha,
                     gemm.beta, gemm.variant, format_config(gemm.config), describe(gemm.a),
                     describe(gemm.b), describe(gemm.c));
}

template <Real T>
testing::AssertionResult is_exact_in(const Device& device, const GemmCase& gemm) {
  HostMatrices<T> a(gemm.batch, gemm.m, gemm.k, gemm.a, 1);
  HostMatrices<T> b(gemm.batch, gemm.k, gemm.n, gemm.b, 2);
  HostMatrices<T> c(gemm.batch, gemm.m, gemm.n, gemm.c, 3);
  a.start_with({1, 2, 3, 4});
  b.start_with({5, 6, 7, 8});
  if (gemm.alpha == 0) {
    a.fill_with_poison();
    b.fill_with_poison();
  }
  if (gemm.beta == 0) c.fill_with_poison();

  const Array<T> a_array = device.upload<T>(a.laid_out());
  const Array<T> b_array = device.upload<T>(b.laid_out());
  const Array<T> c_array = device.upload<T>(c.laid_out());
  run_gemm(a.view_of(a_array), b.view_of(b_array), c.view_of(c_array), gemm.alpha, gemm.beta,
           {gemm.variant, gemm.config});
  // Read at once: nothing but the read itself may be needed to wait for the product.
  const std::vector<T> result = c_array.to_host();

  for (u64 index = 0; index < gemm.batch.value_or(1); ++index) {
    multiply_naively(gemm, a.matrix(index), b.matrix(index), c.matrix(index));
  }
  for (auto [name, verdict] : {std::pair{'C', same_elements(result, c.laid_out())},
                               {'A', same_elements(a_array.to_host(), a.laid_out())},
                               {'B', same_elements(b_array.to_host(), b.laid_out())}}) {
    if (!verdict) return verdict << " in the array of " << name << ", for " << describe(gemm);
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult is_exact(const Device& device, const GemmCase& gemm) {
  return with_real(gemm.type, [&]<class T>(T) { return is_exact_in<T>(device, gemm); });
}

testing::AssertionResult is_exact_small_and_tiled(const Device& device, GemmCase gemm) {
  const bool has_depth = gemm.k != 0;
  for (const auto& [m, n, k] :
       {std::array{gemm.m, gemm.n, gemm.k}, {133, 141, 37}, {128, 192, 32}}) {
    gemm.m = m;
    gemm.n = n;
    gemm.k = has_depth ? k : 0;
    const testing::AssertionResult verdict = is_exact(device, gemm);
    if (!verdict) return verdict;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult gives_p(const Device& device) {
  const Array<f32> c = device.zeros<f32>({2, 2});
  gemm(device.upload<f32>(std::array<f32, 4>{1, 2, 3, 4}, {2, 2}),
       device.upload<f32>(std::array<f32, 4>{5, 6, 7, 8}, {2, 2}), c);
  return same_elements(c.to_host(), {19, 22, 43, 50});
}

}  // namespace isotach::test
