// The site for arrays on an NVIDIA GPU.

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>

#include <fmt/format.h>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/stream.hpp"
#include "backends/registry.hpp"
#include "base/memo.hpp"
#include "kept_scratch.hpp"
#include "kernels/gemm/run.hpp"
#include "site.hpp"

namespace isotach::python {
namespace {

constexpr u64 most_kept_scratch = 256 * mib;

/// One Context serves all the streams of a GPU, since none uses its scratch memory. So a kernel is
/// loaded once, and stays for as long as a captured graph may launch it.
class Gpu : Pinned {
 public:
  explicit Gpu(Adoption adoption)
      : driver_(adoption.driver.get()),
        context_(open_adopted("cuda", std::move(adoption))),
        kept_(context_->target().cuda_major >= 12 ? most_kept_scratch : 0) {}

  static Gpu& numbered(int index) {
    // Never destroyed: at exit the driver may be gone already.
    static auto* const open = new Memo<int, std::shared_ptr<Gpu>>(overflowed);
    return *open->get(index, [&] { return std::make_shared<Gpu>(cuda::adopt(index, nullptr)); });
  }

  const std::shared_ptr<Context>& context() const { return context_; }
  std::unique_ptr<Allocation> allocate(u64 bytes) { return driver_->allocate(round_up(bytes, 4)); }
  View view_of(const Matrices& matrices) const { return matrices.within(all_memory_); }
  /// A library's allocator promises no alignment, so there must be room to move up.
  Operand scratch_at(u64 address) const {
    return {all_memory_.get(), round_up(address, binding_alignment)};
  }

  template <class Work>
  auto on_stream(void* stream, const Work& work) {
    const std::scoped_lock lock(mutex_);
    queue().switch_to(stream);
    return work();
  }

  /// False, with nothing queued, if it needs more scratch memory than the stream may keep.
  bool try_to_run(const LoadedGemm& gemm, void* stream) {
    return on_stream(stream, [&] {
      const std::optional<u64> address = kept_.on(queue(), gemm.scratch_bytes());
      if (address) gemm.run(scratch_at(*address));
      return address.has_value();
    });
  }

 private:
  cuda::Stream& queue() { return static_cast<cuda::Stream&>(driver_->queue()); }

  Driver* driver_;  // the context's
  std::shared_ptr<Context> context_;
  /// DLPack has told where each array lies, so the driver need not be asked in every call.
  std::shared_ptr<Buffer> all_memory_ =
      std::make_shared<Buffer>(context_, Loan{.end = overflowed, .is_trusted = true});
  std::mutex mutex_;  // guards which stream the queue is, and what follows
  KeptScratch kept_;
};

constexpr u32 copy_threads = 256;

/// Its two sides are each an address and three strides, in bytes.
constexpr std::string_view copy_kernel = R"(
struct Copy {
  long long batch, rows, columns, to[4], from[4];
};

extern "C" __global__ void copy_strided(Copy copy) {
  const long long count = copy.batch * copy.rows * copy.columns;
  const long long step = (long long)gridDim.x * blockDim.x;
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
    const long long line = i / copy.columns;
    const auto element_of = [&](const long long* side) {
      return (Element*)(side[0] + line / copy.rows * side[1] + line % copy.rows * side[2] +
                        i % copy.columns * side[3]);
    };
    *element_of(copy.to) = *element_of(copy.from);
  }
}
)";

Plan plan_copy(const Matrices& to, const Matrices& from) {
  const u64 size = size_of(to.type);
  std::vector<i64> words;
  for (const Axis& axis : {to.batch, to.rows, to.columns})
    words.push_back(narrow<i64>(axis.extent));
  for (const Matrices& side : {to, from}) {
    if (std::bit_cast<std::uintptr_t>(side.data) % size != 0) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("gemm: an array on the GPU is not at a multiple of {} bytes", size),
                  "align it");
    }
    for (const i64 word : {std::bit_cast<i64>(side.data), side.batch.stride, side.rows.stride,
                           side.columns.stride}) {
      words.push_back(word);
    }
  }
  const std::span block = std::as_bytes(std::span(words));
  const char* const element = size == 2 ? "short" : size == 4 ? "int" : "long long";
  const u64 groups = ceil_div(to.packed_bytes() / size, copy_threads);
  return {{{.work = std::make_shared<const Source>(
                Source{.name = "copy_strided",
                       .entry = "copy_strided",
                       .text = fmt::format("using Element = {};\n{}", element, copy_kernel),
                       .threads = {copy_threads}}),
            .groups = {narrow<u32>(std::min<u64>(groups, 1U << 16U))},
            .cuda = std::make_shared<const CudaArguments>(
                CudaArguments{.block = {block.begin(), block.end()}})}}};
}

class CudaSite final : public Site {
 public:
  CudaSite(Gpu& gpu, std::optional<StreamOrder> order) : gpu_(gpu), order_(std::move(order)) {}

  std::byte* allocate(u64 bytes) override {
    if (order_) return order_->allocate(bytes);
    const Allocation& memory = *own_memory_.emplace_back(gpu_.allocate(bytes));
    return std::bit_cast<std::byte*>(static_cast<const cuda::Memory&>(memory).pointer.get());
  }

  void copy(const Matrices& to, const Matrices& from) override {
    const std::shared_ptr<const Executable> loaded = gpu_.context()->load(plan_copy(to, from));
    gpu_.on_stream(stream(), [&] { gpu_.context()->run(*loaded, {}, {}); });
  }

  void multiply(const Matrices& a, const Matrices& b, const Matrices& c,
                const GemmOptions& options) override {
    const LoadedGemm gemm = load_gemm(gpu_.view_of(a), gpu_.view_of(b), gpu_.view_of(c), options);
    if (gpu_.try_to_run(gemm, stream())) return;
    const Operand scratch = scratch_of(gemm.scratch_bytes());
    gpu_.on_stream(stream(), [&] { gemm.run(scratch); });
  }

  void finish() override {
    if (!order_) gpu_.on_stream(stream(), [&] { gpu_.context()->wait(); });
  }

 private:
  void* stream() const { return order_ ? order_->stream : nullptr; }

  Operand scratch_of(u64 bytes) {
    if (bytes > scratch_bytes_) {
      scratch_ = gpu_.scratch_at(std::bit_cast<u64>(allocate(bytes + binding_alignment)));
      scratch_bytes_ = bytes;
    }
    return scratch_;
  }

  Gpu& gpu_;
  std::optional<StreamOrder> order_;
  std::vector<std::unique_ptr<Allocation>> own_memory_;
  Operand scratch_;
  u64 scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Site> cuda_site(int gpu, std::optional<StreamOrder> order) {
  return std::make_unique<CudaSite>(Gpu::numbered(gpu), std::move(order));
}

}  // namespace isotach::python
