#include <isotach/gemm.hpp>

#include "kernels/gemm/run.hpp"

namespace isotach {

void detail::gemm(const View& a, const View& b, const View& c, const GemmOptions& options,
                  const std::optional<Scratch>& scratch) {
  run_gemm(a, b, c, options, {}, scratch);
}

void gemm(const Array<f32>& a, const Array<f32>& b, const Array<f32>& c,
          const GemmOptions& options) {
  run_gemm(a.view(), b.view(), c.view(), options);
}

void gemm(const Array<f64>& a, const Array<f64>& b, const Array<f64>& c,
          const GemmOptions& options) {
  run_gemm(a.view(), b.view(), c.view(), options);
}

GemmPlan::GemmPlan(const View& a, const View& b, const View& c, const GemmOptions& options,
                   const std::optional<Scratch>& scratch)
    : planned_(std::make_shared<const PlannedGemm>(a, b, c, options, Preference{}, scratch)),
      alpha_(options.alpha),
      beta_(options.beta) {}

void GemmPlan::run(const View& a, const View& b, const View& c, double alpha, double beta) const {
  planned_->run(a, b, c, alpha, beta);
}

std::uint64_t GemmPlan::scratch_bytes() const { return planned_->plan().scratch_bytes; }

std::string_view GemmPlan::variant() const { return planned_->variant(); }

}  // namespace isotach
