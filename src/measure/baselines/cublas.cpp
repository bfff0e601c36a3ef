#include <bit>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backends/cuda/api.hpp"
#include "base/system.hpp"
#include "measure/baselines.hpp"
#include "measure/baselines/blas_call.hpp"
#include "measure/baselines/cublas_api.hpp"
#include "measure/baselines/race.hpp"

namespace isotach::baselines {
namespace {

using cublas_api::Algorithm;
using cublas_api::api;
using cublas_api::check;
using cublas_api::data_type;
using cublas_api::Handle;

constexpr u64 workspace_bytes = 64 * mib;
constexpr int suggestions_tried = 6;

/// Where a routine finds its buffers, after BlasCall's three.
constexpr std::size_t workspace_buffer = 3;
constexpr std::size_t spare_c_buffer = 4;

/// The libraries' handles on one device. Starting them takes longer than most measurements, so they
/// last as long as the process, and keep the device's primary context for as long.
struct Session {
  /// The device's context must be current.
  static Session& on_current_device() {
    int (*current_device)(int*) = cuda::api().library["cuCtxGetDevice"];
    int device = 0;
    check(current_device(&device));

    static std::mutex mutex;
    static std::map<int, Session> sessions;
    const std::scoped_lock lock(mutex);
    return sessions.try_emplace(device, device).first->second;
  }

  explicit Session(int device) {
    cuda::Handle context = nullptr;
    cuda::check(cuda::api().context_retain(&context, device), "keep a context");
    for (cuda::Handle& event : events)
      cuda::check(cuda::api().event_create(&event, 0), "create an event");
    check(api().create(&blas));
    check(api().set_math(blas, cublas_api::math_without_narrow_reductions));
    check(api().lt_create(&lt));
  }

  /// Tells cuBLAS where to work, if that has changed.
  void follow(const RoutineCall& call) {
    const std::pair wanted{call.stream, call.buffers[workspace_buffer]};
    if (stream_and_workspace == wanted) return;
    check(api().set_stream(blas, wanted.first));  // which forgets the workspace
    check(api().set_workspace(blas, wanted.second, workspace_bytes));
    stream_and_workspace = wanted;
  }

  template <class Enqueue>
  double time(cuda::Handle stream, const Enqueue& enqueue) const {
    cuda::check(cuda::api().event_record(events[0], stream), "record an event");
    enqueue();
    cuda::check(cuda::api().event_record(events[1], stream), "record an event");
    cuda::check(cuda::api().stream_wait(stream), "finish its work");
    float milliseconds = 0;
    cuda::check(cuda::api().event_elapsed(&milliseconds, events[0], events[1]), "read an event");
    return double{milliseconds} * 1e-3;
  }

  Handle blas = nullptr;
  Handle lt = nullptr;
  std::array<cuda::Handle, 2> events{};
  std::pair<void*, void*> stream_and_workspace{};
};

/// One of cuBLASLt's descriptions.
using Description = std::unique_ptr<void, int (*)(Handle)>;

template <class Create, class... Arguments>
Description describe(Create create, int (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  check(create(&handle, arguments...));
  return {handle, destroy};
}

template <class Setter, class Value>
void set(Setter setter, const Description& description, int attribute, Value value) {
  check(setter(description.get(), attribute, &value, sizeof value));
}

int operation_of(const BlasCall::Matrix& matrix) { return matrix.transposed ? 1 : 0; }

int compute_type(const GemmProblem& problem) {
  if (problem.type == DType::f64) return cublas_api::compute_f64;
  return problem.precision == Precision::tf32 ? cublas_api::compute_tf32 : cublas_api::compute_f32;
}

/// One problem, by cuBLAS or by one of cuBLASLt's algorithms: whichever its first run finds
/// fastest.
class Multiplier {
 public:
  explicit Multiplier(const RowMajorGemm& problem)
      : problem_(problem),
        blas_(problem),
        starts_{blas_.first.offset * size_of(problem.type),
                blas_.second.offset * size_of(problem.type),
                blas_.result.offset * size_of(problem.c_type())} {}

  void run(const RoutineCall& call) {
    if (session_ == nullptr) choose(call);
    check(multiply(call, chosen_));
  }

  std::string_view library() const { return chosen_ ? "cublasLt" : "cublas"; }

 private:
  /// None stands for cuBLAS.
  using Candidate = std::optional<Algorithm>;

  void* matrix(const RoutineCall& call, std::size_t i) const {
    return static_cast<std::byte*>(call.buffers[i]) + starts_.at(i);
  }

  int multiply(const RoutineCall& call, const Candidate& candidate) const {
    const void* alpha = &call.scalars[0].bits;
    const void* beta = &call.scalars[1].bits;
    const void* first = matrix(call, 0);
    const void* second = matrix(call, 1);
    void* result = matrix(call, 2);
    if (candidate) {
      return api().matmul(session_->lt, operation_.get(), alpha, first, layouts_[0].get(), second,
                          layouts_[1].get(), beta, result, layouts_[2].get(), result,
                          layouts_[2].get(), &*candidate, call.buffers[workspace_buffer],
                          workspace_bytes, call.stream);
    }
    session_->follow(call);
    const BlasCall& c = blas_;
    const int in = data_type(problem_.type);
    const int out = data_type(problem_.c_type());
    if (c.batch == 1) {
      return api().gemm(session_->blas, operation_of(c.first), operation_of(c.second), c.m, c.n,
                        c.k, alpha, first, in, c.first.leading_dimension, second, in,
                        c.second.leading_dimension, beta, result, out, c.result.leading_dimension,
                        compute_type(problem_), cublas_api::default_algorithm);
    }
    return api().gemm_batched(session_->blas, operation_of(c.first), operation_of(c.second), c.m,
                              c.n, c.k, alpha, first, in, c.first.leading_dimension, c.first.stride,
                              second, in, c.second.leading_dimension, c.second.stride, beta, result,
                              out, c.result.leading_dimension, c.result.stride, c.batch,
                              compute_type(problem_), cublas_api::default_algorithm);
  }

  void describe_layout(const BlasCall::Matrix& matrix, DType type, int rows, int columns) {
    if (matrix.transposed) std::swap(rows, columns);
    const Description& layout = layouts_.emplace_back(
        describe(api().layout_create, api().layout_destroy, data_type(type), narrow<u64>(rows),
                 narrow<u64>(columns), matrix.leading_dimension));
    if (blas_.batch == 1) return;
    set(api().layout_set, layout, cublas_api::layout_batch, blas_.batch);
    set(api().layout_set, layout, cublas_api::layout_batch_stride, matrix.stride);
  }

  void describe_problem() {
    operation_ = describe(api().operation_create, api().operation_destroy, compute_type(problem_),
                          data_type(problem_.sum_type()));
    set(api().operation_set, operation_, cublas_api::operation_transposes_first,
        operation_of(blas_.first));
    set(api().operation_set, operation_, cublas_api::operation_transposes_second,
        operation_of(blas_.second));
    describe_layout(blas_.first, problem_.type, blas_.m, blas_.k);
    describe_layout(blas_.second, problem_.type, blas_.k, blas_.n);
    describe_layout(blas_.result, problem_.c_type(), blas_.m, blas_.n);
  }

  /// cuBLAS, and the algorithms that cuBLASLt expects most of.
  std::vector<Candidate> candidates() {
    std::vector<Candidate> all{std::nullopt};
    if (element_count(problem_.c) == 0 || problem_.k() == 0) return all;
    describe_problem();
    const Description preference = describe(api().preference_create, api().preference_destroy);
    set(api().preference_set, preference, cublas_api::preference_workspace_bytes, workspace_bytes);
    if (is_half(problem_.c_type())) {
      set(api().preference_set, preference, cublas_api::preference_reductions,
          cublas_api::reductions_in_compute_type);
    }
    for (std::size_t i = 0; i < cublas_api::preference_alignments.size(); ++i) {
      const u64 start = starts_.at(std::min<std::size_t>(i, 2)) | binding_alignment;  // D is C
      set(api().preference_set, preference, cublas_api::preference_alignments.at(i),
          u32{1} << narrow<u32>(std::countr_zero(start)));
    }
    std::array<cublas_api::Suggestion, suggestions_tried> suggestions{};
    int count = 0;
    // It fails if it has nothing to suggest, and cuBLAS then runs unopposed.
    api().suggest(session_->lt, operation_.get(), layouts_[0].get(), layouts_[1].get(),
                  layouts_[2].get(), layouts_[2].get(), preference.get(), suggestions_tried,
                  suggestions.data(), &count);
    for (const auto& suggestion : std::span(suggestions).first(narrow<std::size_t>(count))) {
      if (suggestion.status == 0) all.emplace_back(suggestion.algorithm);
    }
    return all;
  }

  void choose(const RoutineCall& call) {
    session_ = &Session::on_current_device();
    const std::vector<Candidate> all = candidates();
    if (problem_.reads_c) copy_c(call, call.buffers[spare_c_buffer], matrix(call, 2));
    chosen_ = all[fastest_of(all.size(), [&](std::size_t i, u64 runs) {
      int status = 0;
      const double seconds = session_->time(call.stream, [&] {
        for (u64 run = 0; run < runs && status == 0; ++run) status = multiply(call, all[i]);
      });
      return status == 0 ? seconds : std::numeric_limits<double>::infinity();
    })];
    if (problem_.reads_c) copy_c(call, matrix(call, 2), call.buffers[spare_c_buffer]);
  }

  void copy_c(const RoutineCall& call, void* to, void* from) const {
    cuda::check(
        cuda::api().copy(std::bit_cast<cuda::Pointer>(to), std::bit_cast<cuda::Pointer>(from),
                         span_of(problem_.c) * size_of(problem_.c_type()), call.stream),
        "copy memory");
  }

  RowMajorGemm problem_;
  BlasCall blas_;
  std::array<u64, 3> starts_;  ///< In bytes, into each buffer.
  Session* session_ = nullptr;
  Description operation_{nullptr, nullptr};
  std::vector<Description> layouts_;
  Candidate chosen_;
};

/// It has a name so that cublas_winner can find it in a plan.
struct MultiplierRoutine {
  std::shared_ptr<Multiplier> multiplier;

  void operator()(const RoutineCall& call) const { multiplier->run(call); }
};

/// No call overrides these variables, under which cuBLAS makes f32 and f64 from narrower products.
void refuse_emulation() {
  for (const char* name : {"CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (environment(name).value_or("0") == "0") continue;
    throw Error(ErrorKind::unsupported,
                fmt::format("under {} cuBLAS would not compute in the precision asked for", name),
                "unset it");
  }
}

class Cublas final : public GemmVariant {
 public:
  std::string_view name() const override { return "cublas"; }

  Plan build(const Target& /*target*/, const GemmProblem& problem,
             const Config& /*config*/) const override {
    refuse_emulation();
    api();
    const RowMajorGemm rows(problem);
    Plan plan = plan_of(rows, MultiplierRoutine{std::make_shared<Multiplier>(rows)});
    const auto bind_scratch = [&](u64 bytes) {
      plan.steps.front().buffers.push_back({Binding::scratch, plan.scratch_bytes, bytes});
      plan.scratch_bytes += bytes;
    };
    bind_scratch(workspace_bytes);
    if (problem.reads_c) bind_scratch(span_of(problem.c) * size_of(problem.c_type()));
    return plan;
  }
};

}  // namespace

const GemmVariant& cublas() {
  static const Cublas variant;
  return variant;
}

std::string_view cublas_winner(const Plan& plan) {
  const auto* routine = plan.steps.empty() ? nullptr : std::get_if<Routine>(&plan.steps[0].work);
  const auto* ours = routine != nullptr ? routine->target<MultiplierRoutine>() : nullptr;
  return ours != nullptr ? ours->multiplier->library() : "";
}

}  // namespace isotach::baselines
