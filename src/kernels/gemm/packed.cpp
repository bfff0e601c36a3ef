// GEMM on the CPU, blocked for the caches as Goto and van de Geijn describe: a panel of B is packed
// for the shared cache, a block of A for each core's L2, and a sliver of B stays in L1.

#include <omp.h>

#include <algorithm>
#include <array>

#include "kernels/gemm/micro_kernel.hpp"
#include "kernels/gemm/variants.hpp"

namespace isotach::kernels {
namespace {

/// Copies up to `width` rows of `block`, so that each column's elements are together. Rows that
/// are not there become zeros.
template <Real T>
void pack_sliver(const T* data, const Strided& block, u64 width, T* sliver) {
  const T* from = data + block.offset;
  for (u64 p = 0; p < block.columns; ++p, from += block.column_stride, sliver += width) {
    if (block.row_stride == 1) {
      std::copy_n(from, block.rows, sliver);
    } else {
      for (u64 i = 0; i < block.rows; ++i) sliver[i] = from[i * block.row_stride];
    }
    for (u64 i = block.rows; i < width; ++i) sliver[i] = 0;
  }
}

template <Real T>
class BlockedGemm {
 public:
  BlockedGemm(const RowMajorGemm& problem, const Config& config)
      : problem_(problem),
        micro_(micro_kernel(T{})),
        block_m_(block(config, "block_m", problem.m(), micro_.rows)),
        block_n_(block(config, "block_n", problem.n(), micro_.columns)),
        block_k_(block(config, "block_k", problem.k(), 1)) {
    // Waking threads costs microseconds, in which one core does about this many multiplications.
    constexpr double products_per_thread = 0x1p18;
    const double products =
        static_cast<double>(problem.m() * problem.n()) * static_cast<double>(problem.k());
    const auto worth = [&](double work) {
      return static_cast<int>(
          std::clamp<double>(work / products_per_thread, 1, omp_get_max_threads()));
    };
    const int batch_threads = worth(products * static_cast<double>(problem.batch()));
    by_matrix_ =
        problem.batch() >= narrow<u64>(batch_threads) && worth(products / 64) < batch_threads;
    threads_ = by_matrix_ ? batch_threads : worth(products);
  }

  u64 scratch_bytes() const {
    return narrow<u64>(threads_) * a_elements() * sizeof(T) +
           narrow<u64>(by_matrix_ ? threads_ : 1) * b_elements() * sizeof(T);
  }

  void operator()(const RoutineCall& call) const {
    T* const scratch = static_cast<T*>(call.buffers[3]);
    const Operands operands{
        static_cast<const T*>(call.buffers[0]), static_cast<const T*>(call.buffers[1]),
        static_cast<T*>(call.buffers[2]), call.scalars[0].as<T>(), call.scalars[1].as<T>()};
    const auto work = [&](u64 thread, u64 threads) {
      T* const a_block = scratch + thread * a_elements();
      T* const b_panel =
          scratch + narrow<u64>(threads_) * a_elements() + (by_matrix_ ? thread * b_elements() : 0);
      const Worker worker =
          by_matrix_ ? Worker{0, 1, a_block, b_panel} : Worker{thread, threads, a_block, b_panel};
      for (u64 matrix = by_matrix_ ? thread : 0; matrix < problem_.batch();
           matrix += by_matrix_ ? threads : 1) {
        multiply_matrix(operands, matrix, worker);
      }
    };
    if (threads_ == 1) return work(0, 1);
#pragma omp parallel num_threads(threads_)
    work(static_cast<u64>(omp_get_thread_num()), static_cast<u64>(omp_get_num_threads()));
  }

 private:
  struct Operands {
    const T* a;
    const T* b;
    T* c;
    T alpha;
    T beta;
  };

  /// One of the threads that share a matrix, and with it `b_panel`.
  struct Worker {
    u64 index;
    u64 count;
    T* a_block;
    T* b_panel;

    void wait_for_others() const {
      if (count > 1) {
#pragma omp barrier
      }
    }
  };

  /// A block size near the configured one that cuts `extent` into equal parts.
  static u64 block(const Config& config, const char* name, u64 extent, u64 multiple) {
    return round_up(ceil_div(extent, ceil_div(extent, narrow<u64>(config.at(name)))), multiple);
  }

  u64 a_elements() const { return round_up(block_m_ * block_k_, binding_alignment); }
  u64 b_elements() const { return round_up(block_n_ * block_k_, binding_alignment); }

  void multiply_matrix(Operands operands, u64 matrix, const Worker& worker) const {
    const Strided a = some_matrices(problem_.a, matrix, 1);
    const Strided b_columns = transposed(some_matrices(problem_.b, matrix, 1));
    const Strided c = some_matrices(problem_.c, matrix, 1);
    for (u64 k0 = 0; k0 < problem_.k(); k0 += block_k_) {
      const u64 depth = std::min(block_k_, problem_.k() - k0);
      for (u64 n0 = 0; n0 < problem_.n(); n0 += block_n_) {
        const u64 width = std::min(block_n_, problem_.n() - n0);
        const u64 slivers = ceil_div(width, micro_.columns);
        pack(operands.b, some_columns(some_rows(b_columns, n0, width), k0, depth), micro_.columns,
             share(slivers, worker.index, worker.count), worker.b_panel);
        worker.wait_for_others();
        multiply_panel(operands, some_columns(a, k0, depth), some_columns(c, n0, width), worker);
        worker.wait_for_others();
      }
      operands.beta = 1;
    }
  }

  struct Share {
    u64 begin;
    u64 end;
  };

  static Share share(u64 items, u64 index, u64 count) {
    return {items * index / count, items * (index + 1) / count};
  }

  /// Packs some of the slivers of `width` rows that `block` is made of.
  static void pack(const T* data, const Strided& block, u64 width, Share slivers, T* packed) {
    for (u64 first = slivers.begin * width; first < slivers.end * width; first += width) {
      pack_sliver(data, some_rows(block, first, std::min(width, block.rows - first)), width,
                  packed + first * block.columns);
    }
  }

  // Threads divide the rows, and when those are few, the columns too.
  void multiply_panel(const Operands& operands, const Strided& a, const Strided& c,
                      const Worker& worker) const {
    u64 row_teams = worker.count;
    while (worker.count % row_teams != 0 || (row_teams > 1 && c.rows < 4 * micro_.rows * row_teams))
      --row_teams;
    const Share rows = share(ceil_div(c.rows, micro_.rows), worker.index % row_teams, row_teams);
    const Share columns = share(ceil_div(c.columns, micro_.columns), worker.index / row_teams,
                                worker.count / row_teams);

    const u64 end_row = std::min(rows.end * micro_.rows, c.rows);
    for (u64 m0 = rows.begin * micro_.rows; m0 < end_row; m0 += block_m_) {
      const u64 height = std::min(block_m_, end_row - m0);
      pack(operands.a, some_rows(a, m0, height), micro_.rows, {0, ceil_div(height, micro_.rows)},
           worker.a_block);
      for (u64 j = columns.begin * micro_.columns; j < columns.end * micro_.columns;
           j += micro_.columns) {
        for (u64 i = 0; i < height; i += micro_.rows) {
          multiply_tile(operands, a.columns, worker.a_block + i * a.columns,
                        worker.b_panel + j * a.columns, operands.c + index_of(c, 0, m0 + i, j),
                        std::min(micro_.rows, height - i), std::min(micro_.columns, c.columns - j));
        }
      }
    }
  }

  void multiply_tile(const Operands& operands, u64 depth, const T* a, const T* b, T* c, u64 rows,
                     u64 columns) const {
    const u64 ldc = problem_.c.row_stride;
    if (rows == micro_.rows && columns == micro_.columns) {
      return micro_.multiply(depth, a, b, operands.alpha, operands.beta, c, ldc);
    }
    // At an edge the micro-kernel works on a copy, so that it rounds as it does elsewhere.
    std::array<T, MicroKernel<T>::most_elements> tile{};
    for (u64 i = 0; i < rows && operands.beta != 0; ++i)
      std::copy_n(c + i * ldc, columns, &tile[i * micro_.columns]);
    micro_.multiply(depth, a, b, operands.alpha, operands.beta, tile.data(), micro_.columns);
    for (u64 i = 0; i < rows; ++i) std::copy_n(&tile[i * micro_.columns], columns, c + i * ldc);
  }

  RowMajorGemm problem_;
  MicroKernel<T> micro_;
  u64 block_m_;
  u64 block_n_;
  u64 block_k_;
  bool by_matrix_ = false;  ///< Whether each thread takes whole matrices of the batch.
  int threads_ = 1;
};

template <Real T>
void scale(const Strided& c, const RoutineCall& call) {
  const T beta = call.scalars[0].as<T>();
  for (u64 row = 0; row < c.batch * c.rows; ++row) {
    for (T& x :
         std::span(static_cast<T*>(call.buffers[0]) + index_of(c, row / c.rows, row % c.rows, 0),
                   c.columns)) {
      x = beta == 0 ? 0 : beta * x;
    }
  }
}

template <Real T>
Plan plan_for(const RowMajorGemm& problem, const Config& config) {
  const auto whole = [](int operand, const Strided& layout) {
    return whole_binding(operand, layout, dtype_of<T>);
  };
  if (!problem.has_product) {
    return {{{.work = [c = problem.c](const RoutineCall& call) { scale<T>(c, call); },
              .buffers = {whole(GemmProblem::operand_c, problem.c)},
              .scalars = {GemmProblem::beta}}}};
  }
  const BlockedGemm<T> gemm(problem, config);
  return {{{.work = gemm,
            .buffers = {whole(problem.a_operand, problem.a),
                        whole(problem.b_operand, problem.b),
                        whole(GemmProblem::operand_c, problem.c),
                        {Binding::scratch, 0, gemm.scratch_bytes()}},
            .scalars = {GemmProblem::alpha, GemmProblem::beta}}},
          gemm.scratch_bytes()};
}

class PackedGemm final : public GemmVariant {
 public:
  std::string_view name() const override { return "packed"; }

  Space space() const override {
    return {{"block_m", {24, 48, 96, 144, 192, 384}},
            {"block_n", {64, 512, 1024, 2048, 4096}},
            {"block_k", {32, 128, 192, 256, 384, 512}}};
  }

  Config default_config(const Target& /*target*/, const GemmProblem& problem) const override {
    return {
        {"block_m", problem.type == DType::f32 ? 144 : 96}, {"block_n", 2048}, {"block_k", 256}};
  }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& config) const override {
    if (element_count(problem.c) == 0) return {};
    return with_real(problem.type,
                     [&]<class T>(T) { return plan_for<T>(RowMajorGemm(problem), config); });
  }
};

}  // namespace

const GemmVariant& packed_gemm() {
  static const PackedGemm variant;
  return variant;
}

}  // namespace isotach::kernels
