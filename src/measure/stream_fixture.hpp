#pragma once

#include "kernels/stream/problem.hpp"
#include "measure/fixture.hpp"
#include "measure/guarded_array.hpp"

namespace isotach {

inline constexpr double stream_scale = 0.4;  // BabelStream's

/// Inputs as GuardedArray::fill_random makes them: x from `seed`, y from the next one, and what
/// nstream finds in `out` from the one after.
struct RandomStream {
  DType type;
  u64 size;
  u64 seed;

  /// Each says what is wrong with a result, if anything is.
  std::optional<std::string> check_elements(StreamOp op, const GuardedArray& out) const;
  std::optional<std::string> check_sum(double sum, const Executable& executable,
                                       const Target& target) const;
};

/// The arrays that all six operations use on one device. They are large, so they are filled once.
struct StreamArrays {
  static constexpr u64 count = 4;

  StreamArrays(const std::shared_ptr<Context>& context, DType element_type, u64 elements,
               u64 first_seed);

  DType type;
  u64 size;
  u64 seed;
  GuardedArray x;
  GuardedArray y;
  GuardedArray first_out;  ///< What nstream finds in `out`.
  GuardedArray out;
  GuardedArray sum;
};

/// One STREAM operation on random arrays.
class StreamFixture final : public Fixture {
 public:
  StreamFixture(std::shared_ptr<StreamArrays> arrays, StreamOp op)
      : arrays_(std::move(arrays)), op_(op) {}

  Context& context() const override { return arrays_->x.context(); }
  void run(const Executable& executable) override;
  std::vector<Scalar> inputs() const override;
  std::optional<std::string> verify(const Executable& executable) override;
  bool works_in_place() const override { return op_ == StreamOp::nstream; }
  void restore() override { arrays_->out.copy_from(arrays_->first_out); }

 private:
  GuardedArray& result() const { return op_ == StreamOp::dot ? arrays_->sum : arrays_->out; }

  std::shared_ptr<StreamArrays> arrays_;
  StreamOp op_;
};

}  // namespace isotach
