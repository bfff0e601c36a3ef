#include "kernels/gemm/skinny_kernel.hpp"

#include <vector>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

#include "kernels/gemm/arguments.hpp"

namespace isotach::kernels {
namespace {

using namespace lang;

/// Four values of k that a thread multiplies in one pass: neighbours, or `spacing` apart.
struct Depths {
  Val<u32> first;
  int spacing;
  Val<u32> end;

  bool may_overrun(int i) const { return spacing != 1 && i != 0; }
  Val<u32> at(int i) const { return first + i * spacing; }
};

/// Some lines of an operand that one thread reads. A line past the edge repeats the last one.
template <Real T>
class Lines {
 public:
  /// All in elements.
  struct Place {
    Val<u32> offset;
    Val<u32> extent;
    Val<u32> first;
    int count;
    int spacing;
  };

  Lines(std::string name, const MatrixArgument<T>& data, Storage storage, const Place& place)
      : name_(std::move(name)),
        data_(data),
        storage_(storage),
        stride_(let(name_ + "_stride", data.leading_dimension / storage.lanes)) {
    const Val<u32> start = let(name_ + "_start", place.offset / storage.lanes);
    for (int i = 0; i < place.count; i += line_lanes()) {
      const Val<u32> line = min(place.first + i * place.spacing, place.extent - line_lanes());
      origins_.push_back(
          let(name_ + "_line", start + (storage.along_k ? line * stride_ : line / line_lanes())));
    }
  }

  /// Each line's four elements, one line after another. Those past the end of k are 0.
  std::vector<Val<T>> load(const Depths& depths) const {
    const int k_lanes = storage_.lanes / line_lanes();
    std::vector<Val<u32>> offsets;
    for (int i = 0; i < quad; i += k_lanes) {
      const Val<u32> k = depths.may_overrun(i) ? min(depths.at(i), depths.end - 1) : depths.at(i);
      offsets.push_back(let(name_ + "_at", storage_.along_k ? k / k_lanes : k * stride_));
    }
    std::vector<Val<T>> elements;
    for (const Val<u32>& origin : origins_) {
      std::vector<Val<Vec<T>>> loads;
      loads.reserve(offsets.size());
      for (const Val<u32>& at : offsets) loads.push_back(let(name_ + "_next", data_[origin + at]));
      for (int j = 0; j < line_lanes() * quad; ++j) {
        const int i = j % quad;
        const Val<T> x = loads[narrow<std::size_t>(i / k_lanes)][j / quad + i % k_lanes];
        elements.push_back(depths.may_overrun(i) ? select(depths.at(i) < depths.end, x, T{0}) : x);
      }
    }
    return elements;
  }

 private:
  int line_lanes() const { return storage_.along_k ? 1 : storage_.lanes; }

  std::string name_;
  MatrixArgument<T> data_;
  Storage storage_;
  Val<u32> stride_;                ///< The leading dimension, in loads.
  std::vector<Val<u32>> origins_;  ///< Where each load's line has k = 0.
};

/// One of A and B, as the thin operand or the wide one.
template <Real T>
struct Side {
  const MatrixArgument<T>& data;
  Storage storage;
  Val<u32> offset;
  Val<u32> extent;
  Val<u32> group;
  Val<u32> c_stride;  ///< Between the elements of C that neighbouring lines give.
};

/// Adds the products at four values of k to `sums`, which has a quad for each thin line.
template <Real T>
void multiply(const Lines<T>& thin, const Lines<T>& wide, const Depths& depths,
              std::vector<Var<Vec<T, quad>>>& sums) {
  const std::vector<Val<T>> w = wide.load(depths);
  const std::vector<Val<T>> x = thin.load(depths);
  for (std::size_t i = 0; i < quad; ++i) {
    LET(across) = pack(w[i], w[i + 4], w[i + 8], w[i + 12]);
    for (std::size_t line = 0; line < sums.size(); ++line)
      sums[line] = fma(x[line * quad + i], across, sums[line]);
  }
}

template <Real T>
void skinny(const SkinnyKernel& kernel) {
  const Division& division = kernel.division;
  describe(fmt::format("C = alpha A B{}, for a small {}. Groups: tiles of n x tiles of m x batch.",
                       kernel.form.reads_c ? " + beta C" : "", kernel.a_is_thin ? 'm' : 'n'));
  const GemmArguments<T> given(kernel.form, kernel.a, kernel.b, 1);
  const MatrixArgument<T>& c = given.c;
  const Side<T> a{given.a, kernel.a, given.work.a_offset, given.m, group_y(), c.leading_dimension};
  const Side<T> b{given.b, kernel.b, given.work.b_offset, given.n, group_x(), 1};
  const Side<T>& thin = kernel.a_is_thin ? a : b;
  const Side<T>& wide = kernel.a_is_thin ? b : a;
  group_size(division.threads());

  comment("Neighbouring threads read neighbouring addresses of the wide operand.");
  const bool along_k = wide.storage.along_k;
  LET(k_thread) = along_k ? thread_x() % division.k_threads : thread_x() / division.wide_threads;
  LET(wide_thread) = along_k ? thread_x() / division.k_threads : thread_x() % division.wide_threads;
  const bool is_spread = along_k || wide.storage.lanes == 1;
  const int spacing = is_spread ? division.wide_threads : 1;
  LET(own_line) = is_spread ? wide_thread : wide_thread * quad;
  LET(first_thin) = thin.group * division.thin_lines;
  LET(first_wide) = wide.group * division.wide_lines();
  const Lines<T> thin_lines("thin", thin.data, thin.storage,
                            {thin.offset, thin.extent, first_thin, division.thin_lines, 1});
  const Lines<T> wide_lines("wide", wide.data, wide.storage,
                            {wide.offset, wide.extent, first_wide + own_line, quad, spacing});

  std::vector<Var<Vec<T, quad>>> sums;
  sums.reserve(narrow<std::size_t>(division.thin_lines));
  for (int i = 0; i < division.thin_lines; ++i)
    sums.emplace_back(fmt::format("sums{}", i), splat<quad>(T{0}));
  const auto has_quads_of_k = [](Storage x) { return x.along_k && x.lanes == quad; };
  const bool in_quads = has_quads_of_k(kernel.a) || has_quads_of_k(kernel.b);
  FOR (k0, in_quads ? k_thread * quad : k_thread, given.work.k, division.k_threads * quad) {
    multiply(thin_lines, wide_lines, {k0, in_quads ? 1 : division.k_threads, given.work.k}, sums);
  }

  comment("Add what the threads along k have found, in their order.");
  const int at_once = division.lines_at_once();
  const Shared<T> shares("shares", {at_once, division.k_threads, division.wide_lines()},
                         Padding{1});
  for (int done = 0; done < division.thin_lines; done += at_once) {
    if (done != 0) barrier();
    for (int i = 0; i < at_once * quad; ++i) {
      shares(i / quad, k_thread, own_line + i % quad * spacing) =
          sums[narrow<std::size_t>(done + i / quad)][i % quad];
    }
    barrier();
    FOR (result, thread_x(), at_once * division.wide_lines(), division.threads()) {
      LET(row) = result / division.wide_lines();
      LET(column) = result % division.wide_lines();
      LET(thin_line) = first_thin + done + row;
      LET(wide_line) = first_wide + column;
      IF (thin_line < thin.extent && wide_line < wide.extent) {
        VAR(sum) = T{0};
        FOR (share, 0, division.k_threads) sum += shares(row, share, column);
        LET(at) = given.c_offset() + thin_line * thin.c_stride + wide_line * wide.c_stride;
        const Val<Vec<T>> product = splat(given.alpha * sum, 1);
        c[at] = kernel.form.reads_c ? fma(given.beta, c[at], product) : product;
      }
    }
  }
}

}  // namespace

std::shared_ptr<const ir::Kernel> SkinnyKernel::trace() const {
  return detail::record_kernel("skinny_gemm", [&] {
    with_real(sum_type_of(form.type), [&]<class T>(T) { skinny<T>(*this); });
  });
}

}  // namespace isotach::kernels
