#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <isotach/detail/foreign.hpp>
#include <isotach/device_info.hpp>

#include "base/pinned.hpp"
#include "runtime/compile_cache.hpp"
#include "runtime/cuda_arguments.hpp"
#include "runtime/module.hpp"
#include "runtime/target.hpp"

// What a back end implements. Context checks every argument before it gets here, serialises all
// calls but those that compile or borrow, and frees nothing that queued work still uses.
namespace isotach {

/// Device memory and a loaded kernel. Only their own back end looks inside.
class Allocation : Pinned {};
class Program : Pinned {};

using detail::Foreign;

/// The part of a caller's memory that a Buffer is to stand for.
struct Loan {
  /// An address has been moved back to a multiple of `binding_alignment`, which offsets count from.
  Foreign memory;
  u64 begin = 0;  ///< The caller's bytes are from `begin` to `end`. No other may be touched.
  u64 end = 0;
  bool is_trusted = false;  ///< The API need not be asked whether those bytes are its own.
};

struct Slice {
  Allocation* allocation = nullptr;
  u64 offset = 0;
  u64 bytes = 0;
};

/// What C++ code in a plan is given: a CPU kernel, or a call to a vendor's library.
struct RoutineCall {
  void* stream = nullptr;  ///< The API's own queue, on which the routine must do its work.
  std::span<void* const> buffers;
  std::span<const Scalar> scalars;
  /// In bytes, into each of `buffers`, where those are handles and not addresses.
  std::span<const u64> offsets{};
};

using Routine = std::function<void(const RoutineCall&)>;

/// Two readings of a clock that ticks `tick_seconds` apart.
struct Timestamps {
  u64 begin = 0;
  u64 end = 0;
  double tick_seconds = 1e-9;

  /// Nothing if the clock ran backwards, as GPUs' do when they wrap or change power state.
  std::optional<double> seconds() const {
    if (end < begin) return std::nullopt;
    return static_cast<double>(end - begin) * tick_seconds;
  }
};

/// Runs work in order. It may hold work back to submit it as one batch, until `flush` or `wait`.
class Queue : Pinned {
 public:
  /// Both are done with `bytes` when they return. Any offset and size will do.
  virtual void write(Allocation& to, u64 offset, std::span<const std::byte> bytes) = 0;
  virtual void read(Allocation& from, u64 offset, std::span<std::byte> bytes) = 0;

  /// These two take whole 4-byte words, and `copy` takes two different allocations.
  virtual void clear(Slice slice) = 0;
  virtual void copy(Slice to, Slice from) = 0;

  virtual void launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
                      std::span<const Scalar> scalars) = 0;
  virtual void launch_cuda(const Program& program, Dim3 groups, const CudaArguments& arguments,
                           std::span<const Slice> buffers, std::span<const Scalar> scalars);
  virtual void call(const Routine& routine, std::span<const Slice> buffers,
                    std::span<const Scalar> scalars);

  virtual void flush() = 0;
  virtual void wait() = 0;
  /// Waits, before something is freed. By then a caller may have destroyed the queue that it lent.
  virtual void drain() { wait(); }

  /// While the queue is captured in a graph: memory that the graph owns, for the work queued before
  /// this is destroyed. Otherwise null.
  virtual std::unique_ptr<Allocation> allocate_in_graph(u64 /*bytes*/) { return nullptr; }

  /// Times what `enqueue` adds, and waits for it. Unless overridden, by the host's clock.
  virtual Timestamps time(const std::function<void()>& enqueue);
  virtual bool has_device_clock() const { return false; }

  /// The API's own queue, where users may have it.
  virtual void* native() const { return nullptr; }
};

/// One open device.
class Driver : Pinned {
 public:
  /// All but what DeviceInfo holds, which Context fills in.
  virtual Target target() const = 0;

  /// `bytes` is a positive multiple of 4.
  virtual std::unique_ptr<Allocation> allocate(u64 bytes) = 0;
  /// The same for Buffer::Purpose::readback.
  virtual std::unique_ptr<Allocation> allocate_readback(u64 bytes) { return allocate(bytes); }
  /// Null if the device takes no memory of that kind. Throws if it is not fit for use here.
  /// Unlike any other, this Allocation may be destroyed while submitted work uses its memory.
  virtual std::unique_ptr<Allocation> borrow(const Loan& /*loan*/) { return nullptr; }
  virtual std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) = 0;
  /// Its launches take only buffers. Throws ErrorKind::unsupported if it is beyond the device.
  virtual std::unique_ptr<Program> load_module(const Module& module, const CompileCache& cache);
  /// A hint that these are about to be loaded, for a compiler that is slow to start.
  virtual void precompile(std::span<const std::shared_ptr<const Source>> /*sources*/,
                          const CompileCache& /*cache*/) {}
  virtual Queue& queue() = 0;
};

/// A device that a back end has found and can open.
struct Adapter {
  DeviceInfo info;  ///< All but the id.
  std::function<std::unique_ptr<Driver>()> open;
  u64 largest_buffer = overflowed;
};

/// A caller's queue, which a back end has wrapped.
struct Adoption {
  DeviceInfo info;  ///< All but the id.
  std::unique_ptr<Driver> driver;
};

/// Scalars as GLSL and WGSL kernels take them: see Source. Returns the bytes used.
std::uint32_t pack_scalars(std::span<const Scalar> scalars,
                           std::span<std::byte, most_scalar_bytes> block);

}  // namespace isotach
