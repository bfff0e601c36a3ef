#pragma once

#include "base/pinned.hpp"

namespace isotach {

/// While one of these lives, the buffers that its thread makes are for a few values that kernels
/// write once and the host then waits for. A back end may keep them in the host's memory, which
/// spares the read a transfer of its own. That is only a hint: they work as any buffer does.
class ReadbackScope : Pinned {
 public:
  ReadbackScope() { ++depth(); }
  ~ReadbackScope() override { --depth(); }

  static bool is_open() { return depth() != 0; }

 private:
  static int& depth() {
    thread_local int scopes = 0;
    return scopes;
  }
};

}  // namespace isotach
