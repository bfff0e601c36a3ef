#include "conformance/rigged_driver.hpp"

#include <utility>

#include "backends/registry.hpp"
#include "base/system.hpp"

namespace isotach::test {
namespace {

class RiggedDriver final : public Driver {
 public:
  RiggedDriver(std::unique_ptr<Driver> real, Target target, std::shared_ptr<Rig> rig)
      : real_(std::move(real)), target_(std::move(target)), rig_(std::move(rig)) {}

  Target target() const override { return target_; }
  Queue& queue() override { return real_->queue(); }

  std::unique_ptr<Allocation> allocate(u64 bytes) override {
    ++rig_->allocations;
    if (rig_->fails_allocations) throw Error(ErrorKind::out_of_memory, "rigged", "none");
    return real_->allocate(bytes);
  }

  std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) override {
    if (!rig_->spoils_kernels) return real_->load(source, cache);
    Source spoilt = source;
    spoilt.text += "\nthis is not a program\n";
    return real_->load(spoilt, cache);
  }

 private:
  std::unique_ptr<Driver> real_;
  Target target_;
  std::shared_ptr<Rig> rig_;
};

}  // namespace

RiggedDevice open_rigged(std::string_view id, const std::function<void(Target&)>& adjust) {
  const Adapter adapter = find_adapter(id);
  std::unique_ptr<Driver> real = adapter.open();
  Target target = real->target();
  if (adjust) adjust(target);
  const auto rig = std::make_shared<Rig>();
  auto driver = std::make_unique<RiggedDriver>(std::move(real), std::move(target), rig);
  return {rig,
          std::make_shared<Context>(adapter.info, std::move(driver), CompileCache(cache_folder()))};
}

}  // namespace isotach::test
