#include "measure/baselines.hpp"

#include <omp.h>

#include <algorithm>
#include <climits>
#include <memory>

#include <fmt/format.h>

#include "base/library.hpp"

namespace isotach::baselines {
namespace {

/// A problem as the reference BLAS takes it: column-major, with 32-bit sizes. A row-major
/// C = A B is the column-major C' = B' A', so `first` is B.
struct BlasCall {
  struct Matrix {
    bool transposed;
    int leading_dimension;
    long long stride;  // NOLINT(google-runtime-int): cuBLAS's type
    u64 offset;
  };

  explicit BlasCall(const RowMajorGemm& problem)
      : m(fit(problem.n())),
        n(fit(problem.m())),
        k(fit(problem.k())),
        batch(fit(problem.batch())),
        first(matrix(problem.b)),
        second(matrix(problem.a)),
        result(matrix(problem.c)) {}

  static int fit(u64 size) {
    if (size <= INT_MAX) return static_cast<int>(size);
    throw Error(ErrorKind::unsupported, fmt::format("{} is beyond BLAS's 32-bit sizes", size),
                "use a smaller shape");
  }

  static Matrix matrix(const Strided& layout) {
    // With one row the stride is never taken, but BLAS still wants it to be a row long.
    const Strided rows = as_row_major(layout);
    return {!is_row_major(layout), fit(std::max({rows.row_stride, rows.columns, u64{1}})),
            static_cast<std::int64_t>(layout.batch_stride), layout.offset};
  }

  int m;
  int n;
  int k;
  int batch;
  Matrix first;
  Matrix second;
  Matrix result;
};

constexpr int cblas_column_major = 102;

int cblas_operation(const BlasCall::Matrix& matrix) { return matrix.transposed ? 112 : 111; }

template <Real T>
struct BlasArguments {
  const T* first;
  const T* second;
  T* result;
  T alpha;
  T beta;
  void* stream;
};

/// A plan of one step, whose buffers are BlasCall's first, second and result.
Plan plan_of(const RowMajorGemm& problem, const Routine& routine) {
  return {{{.work = routine,
            .buffers = {whole_binding(problem.b_operand, problem.b, problem.type),
                        whole_binding(problem.a_operand, problem.a, problem.type),
                        whole_binding(GemmProblem::operand_c, problem.c, problem.type)},
            .scalars = {GemmProblem::alpha, GemmProblem::beta}}}};
}

/// A plan that calls `multiply(call, arguments)`.
template <Real T, class Multiply>
Plan blas_plan(const RowMajorGemm& problem, const Multiply& multiply) {
  const auto routine = [blas = BlasCall(problem), multiply](const RoutineCall& call) {
    multiply(blas, BlasArguments<T>{static_cast<const T*>(call.buffers[0]) + blas.first.offset,
                                    static_cast<const T*>(call.buffers[1]) + blas.second.offset,
                                    static_cast<T*>(call.buffers[2]) + blas.result.offset,
                                    call.scalars[0].as<T>(), call.scalars[1].as<T>(), call.stream});
  };
  return plan_of(problem, routine);
}

/// A cuBLAS handle. It is made on first use, when the device's context is current.
template <Real T>
class CublasSession : Pinned {
 public:
  ~CublasSession() override {
    if (handle_ != nullptr) destroy_(handle_);
  }

  void multiply(const BlasCall& c, const BlasArguments<T>& x) {
    if (handle_ == nullptr) {
      check(create_(&handle_));
      check(set_stream_(handle_, x.stream));
    }
    const int first = c.first.transposed ? 1 : 0;
    const int second = c.second.transposed ? 1 : 0;
    check(c.batch == 1 ? gemm_(handle_, first, second, c.m, c.n, c.k, &x.alpha, x.first,
                               c.first.leading_dimension, x.second, c.second.leading_dimension,
                               &x.beta, x.result, c.result.leading_dimension)
                       : batched_(handle_, first, second, c.m, c.n, c.k, &x.alpha, x.first,
                                  c.first.leading_dimension, c.first.stride, x.second,
                                  c.second.leading_dimension, c.second.stride, &x.beta, x.result,
                                  c.result.leading_dimension, c.result.stride, c.batch));
  }

 private:
  using Stride = decltype(BlasCall::Matrix::stride);
  static constexpr bool single = std::same_as<T, f32>;

  static void check(int status) {
    if (status == 0) return;
    throw Error(ErrorKind::device, fmt::format("cuBLAS failed with status {}", status),
                "check that its version suits the driver");
  }

  Library library_{
      {.files = {library_file("cublas", "13"), library_file("cublas", "12"),
                 library_file("cublas", "11")},
       .folders = cuda_toolkit_folders(),
       .remedy = "install conda-forge's libcublas, or the CUDA toolkit with CUDA_HOME set"}};
  int (*create_)(void**) = library_["cublasCreate_v2"];
  int (*destroy_)(void*) = library_["cublasDestroy_v2"];
  int (*set_stream_)(void*, void*) = library_["cublasSetStream_v2"];
  int (*gemm_)(void*, int, int, int, int, int, const T*, const T*, int, const T*, int, const T*, T*,
               int) = library_[single ? "cublasSgemm_v2" : "cublasDgemm_v2"];
  int (*batched_)(void*, int, int, int, int, int, const T*, const T*, int, Stride, const T*, int,
                  Stride, const T*, T*, int, Stride, int) =
      library_[single ? "cublasSgemmStridedBatched" : "cublasDgemmStridedBatched"];
  void* handle_ = nullptr;
};

class Cublas final : public GemmVariant {
 public:
  std::string_view name() const override { return "cublas"; }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& /*config*/) const override {
    return with_real(problem.type, [&]<class T>(T) {
      return blas_plan<T>(RowMajorGemm(problem), [session = std::make_shared<CublasSession<T>>()](
                                                     const BlasCall& c, const BlasArguments<T>& x) {
        session->multiply(c, x);
      });
    });
  }
};

/// The calls of CLBlast's C API, whose buffers are handles.
template <Real T>
class ClblastCalls {
 public:
  void multiply(const BlasCall& c, const RoutineCall& call) const {
    const auto size = [](auto value) { return narrow<Size>(value); };
    const auto start = [&](std::size_t i, const BlasCall::Matrix& matrix) {
      return call.offsets[i] / sizeof(T) + matrix.offset;
    };
    void* queue = call.stream;
    const T alpha = call.scalars[0].as<T>();
    const T beta = call.scalars[1].as<T>();
    const int first = cblas_operation(c.first);
    const int second = cblas_operation(c.second);
    const int status =
        c.batch == 1
            ? gemm_(cblas_column_major, first, second, size(c.m), size(c.n), size(c.k), alpha,
                    call.buffers[0], start(0, c.first), size(c.first.leading_dimension),
                    call.buffers[1], start(1, c.second), size(c.second.leading_dimension), beta,
                    call.buffers[2], start(2, c.result), size(c.result.leading_dimension), &queue,
                    nullptr)
            : batched_(cblas_column_major, first, second, size(c.m), size(c.n), size(c.k), alpha,
                       call.buffers[0], start(0, c.first), size(c.first.leading_dimension),
                       size(c.first.stride), call.buffers[1], start(1, c.second),
                       size(c.second.leading_dimension), size(c.second.stride), beta,
                       call.buffers[2], start(2, c.result), size(c.result.leading_dimension),
                       size(c.result.stride), size(c.batch), &queue, nullptr);
    if (status == 0) return;
    throw Error(ErrorKind::device, fmt::format("CLBlast failed with status {}", status),
                "clblast_c.h says what that means");
  }

 private:
  using Size = std::size_t;
  static constexpr bool single = std::same_as<T, f32>;

  Library library_{
      {.files = {library_file("clblast", "1")},
       .folders = {ISOTACH_PINNED_OPENCL "/lib"},
       .remedy = "install CLBlast (libclblast1 on Debian), or run scripts/setup --opencl"}};
  int (*gemm_)(int, int, int, Size, Size, Size, T, void*, Size, Size, void*, Size, Size, T, void*,
               Size, Size, void**, void**) = library_[single ? "CLBlastSgemm" : "CLBlastDgemm"];
  int (*batched_)(int, int, int, Size, Size, Size, T, void*, Size, Size, Size, void*, Size, Size,
                  Size, T, void*, Size, Size, Size, Size, void**, void**) =
      library_[single ? "CLBlastSgemmStridedBatched" : "CLBlastDgemmStridedBatched"];
};

class Clblast final : public GemmVariant {
 public:
  std::string_view name() const override { return "clblast"; }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& /*config*/) const override {
    const RowMajorGemm rows(problem);
    return with_real(problem.type, [&]<class T>(T) {
      return plan_of(rows, [calls = ClblastCalls<T>(), blas = BlasCall(rows)](
                               const RoutineCall& call) { calls.multiply(blas, call); });
    });
  }
};

class Openblas final : public GemmVariant {
 public:
  std::string_view name() const override { return "openblas"; }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& /*config*/) const override {
    const Library library({.files = {library_file("openblas", "0")},
                           .remedy = "install OpenBLAS (libopenblas0 on Debian)"});
    // Under OMP_PROC_BIND it finds this thread bound to one core, and takes that for the machine.
    int (*thread_count)() = library["openblas_get_num_threads"];
    if (thread_count() < omp_get_max_threads()) {
      throw Error(
          ErrorKind::unsupported,
          fmt::format("OpenBLAS would run on {} threads against our {}", thread_count(),
                      omp_get_max_threads()),
          "unset OMP_PROC_BIND, OMP_PLACES and OPENBLAS_NUM_THREADS, or lower OMP_NUM_THREADS");
    }
    return with_real(problem.type, [&]<class T>(T) {
      void (*gemm)(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int) =
          library[std::same_as<T, f32> ? "cblas_sgemm" : "cblas_dgemm"];
      return blas_plan<T>(
          RowMajorGemm(problem), [gemm](const BlasCall& c, const BlasArguments<T>& x) {
            for (int i = 0; i < c.batch; ++i) {
              gemm(cblas_column_major, cblas_operation(c.first), cblas_operation(c.second), c.m,
                   c.n, c.k, x.alpha, x.first + i * c.first.stride, c.first.leading_dimension,
                   x.second + i * c.second.stride, c.second.leading_dimension, x.beta,
                   x.result + i * c.result.stride, c.result.leading_dimension);
            }
          });
    });
  }
};

class DriverCopyVariant final : public StreamVariant {
 public:
  std::string_view name() const override { return "driver-copy"; }

  Plan build(const Target& /*target*/, const StreamProblem& problem,
             const Config& /*config*/) const override {
    ensure(problem.op == StreamOp::copy && problem.offsets == std::array<u64, 3>{},
           "the driver only copies whole arrays");
    const u64 bytes = problem.size * size_of(problem.type);
    return {{{.work = DriverCopy{},
              .buffers = {{StreamProblem::operand_out, 0, bytes},
                          {StreamProblem::operand_x, 0, bytes}}}}};
  }
};

}  // namespace

const GemmVariant& cublas() {
  static const Cublas variant;
  return variant;
}

const GemmVariant& clblast() {
  static const Clblast variant;
  return variant;
}

const GemmVariant& openblas() {
  static const Openblas variant;
  return variant;
}

const StreamVariant& driver_copy() {
  static const DriverCopyVariant variant;
  return variant;
}

}  // namespace isotach::baselines
