#pragma once

#include <array>
#include <list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "backends/dawn/host.hpp"
#include "runtime/driver.hpp"

namespace isotach::dawn {

/// Some bytes of a buffer.
struct Range {
  u64 buffer = 0;
  u64 offset = 0;
  u64 bytes = 0;

  friend auto operator<=>(const Range&, const Range&) = default;
};

/// The storage buffers of a launch. Those past the last are left empty.
using Ranges = std::array<Range, most_buffers>;

/// A compute pipeline, and the sets of buffers that it has been bound to.
class Pipeline final : public Program {
 public:
  /// Ours take storage buffers, then a uniform buffer of scalars, which the host keeps.
  Pipeline(Host& host, const Source& source);
  /// A user's has the groups and bindings that its slots list.
  Pipeline(Host& host, const Module& module);

  u64 id() const { return kernel_.id(); }
  const std::vector<Access>& accesses() const { return accesses_; }

  /// The host's index for the bind groups of `ranges`, which are kept for the next launch. Throws
  /// if they do not suit the kernel. It needs the Context's lock.
  u64 bind(const Ranges& ranges) const;

 private:
  struct Entry {
    std::string name;
    std::optional<Range> uniform{};  ///< Nothing for a storage buffer.
  };

  /// Returns Dawn's log if it fails.
  std::optional<std::string> compile(std::string_view entry, std::string_view code,
                                     std::span<const u64> layout) const;
  Range make_uniform(std::vector<std::byte> contents);

  std::string name_;
  Handle kernel_;
  std::vector<Access> accesses_;
  std::vector<Entry> entries_;
  std::list<Handle> uniforms_;
  mutable std::map<Ranges, u64> bound_;
};

}  // namespace isotach::dawn
