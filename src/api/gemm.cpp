#include <isotach/gemm.hpp>

#include "kernels/gemm/run.hpp"

namespace isotach {

void gemm(const Array<f32>& a, const Array<f32>& b, const Array<f32>& c,
          const GemmOptions& options) {
  run_gemm(a.view(), b.view(), c.view(), options.alpha, options.beta);
}

void gemm(const Array<f64>& a, const Array<f64>& b, const Array<f64>& c,
          const GemmOptions& options) {
  run_gemm(a.view(), b.view(), c.view(), options.alpha, options.beta);
}

}  // namespace isotach
