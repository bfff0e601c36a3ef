#include "backends/opencl/backend.hpp"

#include "backends/opencl/queue.hpp"

namespace isotach::opencl {
namespace {

class OpenclDriver final : public Driver {
 public:
  explicit OpenclDriver(const Description& description)
      : gpu_(open_gpu(description)), queue_(*gpu_) {}

  Target target() const override { return gpu_->description().target; }

  std::unique_ptr<Allocation> allocate(u64 bytes) override { return queue_.allocate(bytes); }

  std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) override {
    return load_kernel(*gpu_, source, cache);
  }

  std::unique_ptr<Program> load_module(const Module& module, const CompileCache& cache) override {
    return load_kernel(*gpu_, module, cache);
  }

  Queue& queue() override { return queue_; }

 private:
  std::shared_ptr<const Gpu> gpu_;
  CommandQueue queue_;
};

}  // namespace

std::vector<Adapter> adapters() {
  std::vector<Adapter> found;
  for (const Description& description : find_devices()) {
    found.push_back({description.info, [=] { return std::make_unique<OpenclDriver>(description); },
                     description.target.limits.buffer_bytes});
  }
  return found;
}

}  // namespace isotach::opencl
