#include <omp.h>

#include <fmt/format.h>

#include "base/library.hpp"
#include "measure/baselines.hpp"
#include "measure/baselines/blas_call.hpp"

namespace isotach::baselines {
namespace {

class Openblas final : public GemmVariant {
 public:
  std::string_view name() const override { return "openblas"; }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& /*config*/) const override {
    require_real("OpenBLAS", problem.type);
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
    const RowMajorGemm rows(problem);
    return with_real(problem.type, [&]<class T>(T) {
      void (*gemm)(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int) =
          library[std::same_as<T, f32> ? "cblas_sgemm" : "cblas_dgemm"];
      return plan_of(rows, [gemm, c = BlasCall(rows)](const RoutineCall& call) {
        const T* first = static_cast<const T*>(call.buffers[0]) + c.first.offset;
        const T* second = static_cast<const T*>(call.buffers[1]) + c.second.offset;
        T* result = static_cast<T*>(call.buffers[2]) + c.result.offset;
        for (int i = 0; i < c.batch; ++i) {
          gemm(cblas_column_major, cblas_operation(c.first), cblas_operation(c.second), c.m, c.n,
               c.k, call.scalars[0].as<T>(), first + i * c.first.stride, c.first.leading_dimension,
               second + i * c.second.stride, c.second.leading_dimension, call.scalars[1].as<T>(),
               result + i * c.result.stride, c.result.leading_dimension);
        }
      });
    });
  }
};

}  // namespace

const GemmVariant& openblas() {
  static const Openblas variant;
  return variant;
}

}  // namespace isotach::baselines
