// STREAM on the CPU: shares the SIMD loops out among threads.

#include <algorithm>
#include <array>

#include "kernels/stream/simd_loops.hpp"
#include "kernels/stream/variants.hpp"

namespace isotach::kernels {
namespace {

constexpr u64 block = 1024;         // elements that dot adds up in their own type
constexpr u64 most_chunks = 1024;   // fixed, so that dot does not depend on the number of threads
constexpr u64 least_chunk = 32768;  // elements that are worth waking a thread for

/// Calls `work(chunk, first, count)` for each chunk of `size` elements, and returns their number.
template <class Work>
u64 for_each_chunk(u64 size, const Work& work) {
  const u64 length = std::max(round_up(ceil_div(size, most_chunks), block), least_chunk);
  const u64 chunks = ceil_div(size, length);
  if (chunks == 1) {
    work(0, 0, size);
    return 1;
  }
#pragma omp parallel for schedule(static)
  for (u64 chunk = 0; chunk < chunks; ++chunk)
    work(chunk, chunk * length, std::min(length, size - chunk * length));
  return chunks;
}

/// Adds up `term(first)` to `term(first + count - 1)` in pairs, so that error grows as a logarithm.
template <class Term>
double pairwise_sum(u64 first, u64 count, const Term& term) {
  if (count == 1) return term(first);
  const double left = pairwise_sum(first, count / 2, term);
  return left + pairwise_sum(first + count / 2, count - count / 2, term);
}

template <Real T>
void run(const StreamProblem& problem, const SimdLoops<T>& loops, const RoutineCall& call) {
  T* const out = static_cast<T*>(call.buffers[0]) + problem.offsets[0];
  const T* const x = static_cast<const T*>(call.buffers[1]) + problem.offsets[1];
  const T* const y =
      call.buffers.size() > 2 ? static_cast<const T*>(call.buffers[2]) + problem.offsets[2] : x;

  if (problem.op != StreamOp::dot) {
    const bool bypass_cache = problem.size * sizeof(T) >= 32 * mib;
    for_each_chunk(problem.size, [&](u64 /*chunk*/, u64 first, u64 count) {
      loops.elementwise(problem.op, out + first, x + first, y + first, call.scalars[0].as<T>(),
                        count, bypass_cache);
    });
    return;
  }
  std::array<double, most_chunks> sums{};
  const u64 chunks = for_each_chunk(problem.size, [&](u64 chunk, u64 first, u64 count) {
    sums[chunk] = pairwise_sum(0, ceil_div(count, block), [&](u64 i) {
      return loops.dot(x + first + i * block, y + first + i * block,
                       std::min(block, count - i * block));
    });
  });
  *out = static_cast<T>(pairwise_sum(0, chunks, [&](u64 chunk) { return sums[chunk]; }));
}

class SimdStream final : public StreamVariant {
 public:
  std::string_view name() const override { return "simd"; }

  Plan build(const Target& /*target*/, const StreamProblem& problem,
             const Config& /*config*/) const override {
    if (problem.size == 0) return {};
    Step step{.work = with_real(problem.type,
                                [&]<class T>(T) -> Routine {
                                  return
                                      [problem, loops = simd_loops(T{})](const RoutineCall& call) {
                                        run(problem, loops, call);
                                      };
                                }),
              .scalars = {StreamProblem::scale}};
    for (int operand = 0; operand <= traits_of(problem.op).inputs; ++operand) {
      const bool is_sum = problem.op == StreamOp::dot && operand == StreamProblem::operand_out;
      step.buffers.push_back(whole_binding(
          operand, problem.part(operand, 0, is_sum ? 1 : problem.size), problem.type));
    }
    return {{std::move(step)}};
  }
};

}  // namespace

const StreamVariant& simd_stream() {
  static const SimdStream variant;
  return variant;
}

}  // namespace isotach::kernels
