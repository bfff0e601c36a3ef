#include "kernels/gemm/cuda/split_precision.hpp"

namespace isotach::kernels::cuda {

Product product_of_parts(Planner& planner, const Product& product) {
  const auto part_of = [&](const Matrices& whole) {
    return planner.scratch_like(whole, DType::f16, is_row_major(whole.layout));
  };
  return {.a = part_of(product.a),
          .b = part_of(product.b),
          .c = planner.scratch(DType::f32, product.batch(), product.m(), product.n()),
          .low = {{part_of(product.a), part_of(product.b)}},
          .alpha = real_scalar(DType::f32, 1)};
}

void plan_split_precision(Planner& planner, const Product& product,
                          const std::function<void(const Product&)>& multiply) {
  multiply(product_of_parts(planner, product));
}

}  // namespace isotach::kernels::cuda
