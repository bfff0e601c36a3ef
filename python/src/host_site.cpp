// The sites for arrays in the host's memory.

#include <cstring>
#include <list>
#include <mutex>

#include "backends/registry.hpp"
#include "base/memo.hpp"
#include "base/system.hpp"
#include "kernels/gemm/cpu/interruption.hpp"
#include "kernels/gemm/run.hpp"
#include "site.hpp"

namespace isotach::python {
namespace {

/// Contexts on the CPU that no call is using. A Context runs one call at a time, and a thread that
/// waited for another's could not be interrupted.
class IdleContexts {
 public:
  std::shared_ptr<Context> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      const Adapter cpu = find_adapter("cpu");
      return std::make_shared<Context>(cpu.info, cpu.open(), CompileCache(cache_folder()));
    }
    std::shared_ptr<Context> context = std::move(idle_.back());
    idle_.pop_back();
    return context;
  }

  void put_back(std::shared_ptr<Context> context) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(context));
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Context>> idle_;
};

// These two are never destroyed, since a daemon thread may still be at work during exit.
IdleContexts& idle_contexts() {
  static auto* const contexts = new IdleContexts;
  return *contexts;
}

Memo<std::string, std::shared_ptr<Context>>& upload_devices() {
  static auto* const devices = new Memo<std::string, std::shared_ptr<Context>>(overflowed);
  return *devices;
}

template <std::size_t Size>
void copy_elements(const Matrices& to, const Matrices& from) {
  kernels::cpu::Interruption* const interruption = kernels::cpu::Interruption::current();
  for (u64 matrix = 0; matrix < to.batch.extent; ++matrix) {
    for (u64 row = 0; row < to.rows.extent && !must_stop(interruption); ++row) {
      const auto line_of = [&](const Matrices& side) {
        return side.data + side.batch.offset_of(matrix) + side.rows.offset_of(row);
      };
      std::byte* const target = line_of(to);
      const std::byte* const source = line_of(from);
      for (u64 i = 0; i < to.columns.extent; ++i)
        std::memcpy(target + to.columns.offset_of(i), source + from.columns.offset_of(i), Size);
    }
  }
}

class HostMemorySite : public Site {
 public:
  std::byte* allocate(u64 bytes) final { return blocks_.emplace_back(bytes).data(); }

  void copy(const Matrices& to, const Matrices& from) final {
    with_float(to.type, [&]<class T>(T) { copy_elements<sizeof(T)>(to, from); });
  }

 private:
  std::list<std::vector<std::byte>> blocks_;
};

class HostSite final : public HostMemorySite {
 public:
  void multiply(const Matrices& a, const Matrices& b, const Matrices& c,
                const GemmOptions& options) override {
    run_gemm(a.borrowed_on(context_), b.borrowed_on(context_), c.borrowed_on(context_), options);
  }

  void finish() override { idle_contexts().put_back(std::move(context_)); }

 private:
  std::shared_ptr<Context> context_ = idle_contexts().take();
};

class UploadSite final : public HostMemorySite {
 public:
  explicit UploadSite(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// Those that are one run of memory, in which each element has a place of its own.
  bool takes(const Matrices& matrices) const override {
    const std::optional<Strided> layout = matrices.layout();
    return layout && is_contiguous(as_row_major(*layout));
  }

  void multiply(const Matrices& a, const Matrices& b, const Matrices& c,
                const GemmOptions& options) override {
    const View result = options.beta != 0 ? upload(c) : room_for(c);
    run_gemm(upload(a), upload(b), result, options);
    result.buffer->read(0, {c.data, c.packed_bytes()});
  }

 private:
  View room_for(const Matrices& matrices) const {
    return allocated(context_, matrices.without_memory());
  }

  View upload(const Matrices& matrices) const {
    View view = room_for(matrices);
    view.buffer->write(0, {matrices.data, matrices.packed_bytes()});
    return view;
  }

  std::shared_ptr<Context> context_;
};

}  // namespace

std::unique_ptr<Site> host_site() { return std::make_unique<HostSite>(); }

std::unique_ptr<Site> upload_site(std::string_view device) {
  return std::make_unique<UploadSite>(
      upload_devices().get(std::string(device), [&] { return open_device(device); }));
}

void close_upload_devices() { upload_devices().clear(); }

}  // namespace isotach::python
