#pragma once

#include <vector>

#include "kernels/gemm/cuda/planner.hpp"

namespace isotach::kernels::cuda {

/// A piece keeps the tiling of the whole, so one with a smaller C would leave the device half idle.
inline u64 least_sums_of_piece(const Target& target) {
  return std::max<u64>(target.compute_units, 1) * 64 * 128;
}

/// What the hand-written variants share. It cuts a problem until each piece fits the scratch memory
/// and 30-bit extents, turns the split precision into a product of f16 parts, and leaves a problem
/// with no product to the portable kernel. A variant sees only Products.
class CudaGemm : public GemmVariant {
 public:
  bool suits(const Target& target, const GemmProblem& problem) const final;
  Config default_config(const Target& target, const GemmProblem& problem) const final;
  std::optional<std::string> check(const Target& target, const GemmProblem& problem,
                                   const Config& config) const final;
  bool is_worth_trying(const Target& target, const GemmProblem& problem,
                       const Config& config) const final;
  Plan build(const Target& target, const GemmProblem& problem, const Config& config) const final;

  /// Whether it has a kernel for this device, type and precision at all.
  virtual bool applies(const Target& target, const GemmProblem& problem) const = 0;

 private:
  /// If not, it is given the exact product whatever the precision.
  virtual bool uses_tensor_cores() const { return false; }

  // These four are `suits`, `default_config`, `check` and `is_worth_trying`.
  virtual bool is_best_for(const Target& target, const Product& product) const = 0;
  virtual Config config_for(const Target& target, const Product& product) const = 0;
  virtual std::optional<std::string> check_config(const Target& target, const Product& product,
                                                  const Config& config) const = 0;
  virtual bool is_promising(const Target& target, const Product& product,
                            const Config& config) const = 0;

  virtual void plan(Planner& planner, const Product& product, const Config& config) const = 0;

  /// The product that its kernel is given, as far as shapes and types go.
  Product outline(const Target& target, const GemmProblem& problem) const;
  void plan_piece(Planner& planner, const GemmProblem& piece, const Config& config) const;
  u64 scratch_for(const Target& target, const GemmProblem& piece, const Config& config) const;
  /// Nothing if no cut into pieces that fill the device makes them fit.
  std::optional<std::vector<GemmProblem>> pieces(const Target& target, const GemmProblem& problem,
                                                 const Config& config) const;
};

}  // namespace isotach::kernels::cuda
