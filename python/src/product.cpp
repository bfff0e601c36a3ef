#include "product.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/gemm/cpu/interruption.hpp"
#include "overlap.hpp"

namespace isotach::python {
namespace {

/// As Python prints it.
std::string tuple_text(const std::vector<u64>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

[[noreturn]] void refuse_out(std::string_view problem, std::string_view remedy) {
  throw Error(ErrorKind::invalid_argument, fmt::format("gemm: out {}", problem), remedy);
}

/// A tensor as matrices along any number of batch axes. A vector lacks its rows or its columns.
struct Stack {
  Stack(const Tensor& tensor, bool has_rows, bool has_columns)
      : matrix{tensor.data, tensor.type}, batch(tensor.axes) {
    if (has_columns) matrix.columns = take_last();
    if (has_rows) matrix.rows = take_last();
  }

  static Stack left(const Tensor& a) { return {a, a.axes.size() > 1, true}; }
  static Stack right(const Tensor& b) { return {b, true, b.axes.size() > 1}; }

  /// Counted from the last. One that it lacks, or that has one element, is broadcast.
  Axis batch_axis(std::size_t place) const {
    if (place >= batch.size()) return {};
    const Axis& axis = batch[batch.size() - 1 - place];
    return axis.extent == 1 ? Axis{} : axis;
  }

  Axis take_last() {
    const Axis last = batch.back();
    batch = batch.first(batch.size() - 1);
    return last;
  }

  Matrices matrix;
  std::span<const Axis> batch;
};

/// A batch axis, as a, b and c each have it.
using Loop = std::array<Axis, 3>;

/// As few as will do, the longest first: axes that follow on in all three tensors become one.
std::vector<Loop> loops_over(const std::array<Stack, 3>& stacks) {
  const auto follows_on = [](const Axis& inner, const Axis& outer) {
    return outer.stride == inner.offset_of(inner.extent);
  };
  std::vector<Loop> loops;
  for (std::size_t place = 0; place < stacks[2].batch.size(); ++place) {
    const u64 extent = stacks[2].batch_axis(place).extent;
    if (extent == 1) continue;
    Loop loop;
    std::ranges::transform(stacks, loop.begin(), [&](const Stack& stack) {
      return Axis{extent, stack.batch_axis(place).stride};
    });
    if (!loops.empty() && std::ranges::equal(loops.back(), loop, follows_on)) {
      for (Axis& axis : loops.back()) axis.extent *= extent;
    } else {
      loops.push_back(loop);
    }
  }
  std::ranges::sort(loops, std::greater{}, [](const Loop& loop) { return loop[0].extent; });
  return loops;
}

class Multiplier {
 public:
  Multiplier(Site& site, const GemmOptions& options) : site_(site), options_(options) {}

  void run(const std::array<Matrices, 3>& operands, std::span<const Loop> loops) {
    if (loops.empty()) return run_once(operands[0], operands[1], operands[2]);
    for (u64 index = 0; index < loops.back()[0].extent && !must_stop(interruption_); ++index) {
      std::array<Matrices, 3> slices = operands;
      for (std::size_t i = 0; i < slices.size(); ++i)
        slices[i].data += loops.back()[i].offset_of(index);
      run(slices, loops.first(loops.size() - 1));
    }
  }

 private:
  void run_once(const Matrices& a, const Matrices& b, const Matrices& c) {
    const Matrices result = usable(c, rooms_[2], /*is_read=*/options_.beta != 0);
    site_.multiply(usable(a, rooms_[0]), usable(b, rooms_[1]), result, options_);
    if (result.data != c.data) site_.copy(c, result);
  }

  Matrices usable(const Matrices& matrices, std::byte*& room, bool is_read = true) {
    if (site_.takes(matrices)) return matrices;
    if (room == nullptr) room = site_.allocate(matrices.packed_bytes());
    const Matrices copy = matrices.packed_at(room);
    if (is_read) site_.copy(copy, matrices);
    return copy;
  }

  Site& site_;
  const GemmOptions& options_;
  std::array<std::byte*, 3> rooms_{};
  kernels::cpu::Interruption* interruption_ = kernels::cpu::Interruption::current();
};

}  // namespace

std::vector<u64> product_shape(const Tensor& a, const Tensor& b) {
  const auto refuse = [&](std::string_view problem, std::string_view remedy) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("gemm: a has shape {} and b has shape {}: {}", tuple_text(a.shape()),
                            tuple_text(b.shape()), problem),
                remedy);
  };
  if (a.axes.empty() || b.axes.empty())
    refuse("a scalar is not a matrix", "give it as alpha, or give it the shape (1, 1)");
  const Stack left = Stack::left(a);
  const Stack right = Stack::right(b);
  if (left.matrix.columns.extent != right.matrix.rows.extent) {
    refuse(fmt::format("a has {} columns but b has {} rows", left.matrix.columns.extent,
                       right.matrix.rows.extent),
           "make them equal, perhaps by transposing one");
  }
  std::vector<u64> shape;
  for (std::size_t place = std::max(left.batch.size(), right.batch.size()); place-- > 0;) {
    const u64 first = left.batch_axis(place).extent;
    const u64 second = right.batch_axis(place).extent;
    if (first != second && first != 1 && second != 1)
      refuse("their batches differ", "give each batch axis one size in both, or 1 in either");
    shape.push_back(first == 1 ? second : first);
  }
  if (a.axes.size() > 1) shape.push_back(left.matrix.rows.extent);
  if (b.axes.size() > 1) shape.push_back(right.matrix.columns.extent);
  return shape;
}

void check_shape(const Tensor& out, const std::vector<u64>& shape) {
  if (std::ranges::equal(shape, out.axes, {}, {}, &Axis::extent)) return;
  refuse_out(fmt::format("has shape {}", tuple_text(out.shape())),
             fmt::format("give it the product's, {}", tuple_text(shape)));
}

void check_apart(const Tensor& out, const Tensor& a, const Tensor& b) {
  if (overlaps_itself(out)) {
    refuse_out("overlaps itself, as a broadcast view does",
               "give each result an element of its own");
  }
  if (overlap(out, a)) refuse_out("overlaps a", "write the product to other memory");
  if (overlap(out, b)) refuse_out("overlaps b", "write the product to other memory");
}

void multiply(Site& site, const Tensor& a, const Tensor& b, const Tensor& c,
              const GemmOptions& options) {
  if (c.is_empty()) return;
  const std::array stacks{Stack::left(a), Stack::right(b),
                          Stack(c, a.axes.size() > 1, b.axes.size() > 1)};
  std::array operands{stacks[0].matrix, stacks[1].matrix, stacks[2].matrix};
  const std::vector<Loop> loops = loops_over(stacks);
  // The kernels take the longest axis as their batch, and the others are run through here.
  std::span<const Loop> others = loops;
  if (!loops.empty()) {
    others = others.subspan(1);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (loops.front()[i].stride != 0) operands[i].batch = loops.front()[i];
    }
  }
  Multiplier(site, options).run(operands, others);
}

}  // namespace isotach::python
