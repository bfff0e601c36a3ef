#pragma once

#include "emit/printer.hpp"

namespace isotach::emit {

/// CUDA C++. HIP derives from it, and overrides the few places where AMD's GPUs differ.
class CudaPrinter : public Printer {
 public:
  CudaPrinter(const ir::Kernel& traced, const Usage& used, Dialect dialect,
              std::string_view reserved_words);

 protected:
  std::string entry_name() const override { return entry_; }
  std::string argument_place(const Parameter& parameter, std::uint32_t slot) const override;
  std::string preamble() override;
  std::string type_name(ir::Type type) const override;
  std::string_view literal_suffix(DType type) const override;
  std::string builtin(ir::Builtin which) override;
  std::string_view barrier() const override { return "__syncthreads"; }
  std::string f32_from_bits(std::string_view bits) override;
  Expression compute(const ir::Node& node) override;

  /// What stands between `void` and the kernel's name, spaces included.
  virtual std::string launch_bounds() const;
  /// An expression for the number of threads in a warp.
  virtual std::string warp_size() { return "32u"; }
  /// An expression for the `x` of the lane whose index is this one's XOR `mask`.
  virtual std::string shuffle_xor(std::string_view x, std::string_view mask);
  /// The greatest mask that stays within a warp and is a power of two.
  virtual std::string half_a_warp() { return "16"; }
  /// Adds the overload that `node`, an operator on vectors, calls.
  virtual void need_operator(const ir::Node& node, std::string definition);

  std::uint32_t thread_count() const;

 private:
  Expression splat(const ir::Node& node);
  Expression bitcast(const ir::Node& node);
  Expression warp_sum(const ir::Node& node);
  void define_for_vectors(const ir::Node& node);
  void require_whole_warps() const;

  std::string entry_;
};

}  // namespace isotach::emit
