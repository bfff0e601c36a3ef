#pragma once

#include <functional>

#include "kernels/gemm/cuda/planner.hpp"

// f32's accuracy from products of f16. device/split.cuh gives the method and its error.
namespace isotach::kernels::cuda {

/// Whether it is faster than the exact product: its extra passes over memory must be paid for.
bool split_precision_pays(const GemmProblem& problem);

/// Room for the parts of an f32 product's operands, and for their unscaled sums.
Product product_of_parts(Planner& planner, const Product& product);

/// Splits the operands, has `multiply` plan the product of the parts, and finishes C from it.
void plan_split_precision(Planner& planner, const Product& product,
                          const std::function<void(const Product&)>& multiply);

}  // namespace isotach::kernels::cuda
