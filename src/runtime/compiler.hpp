#pragma once

#include <string>

#include "base/pinned.hpp"
#include "emit/source.hpp"

namespace isotach {

/// Turns source into a binary for one target. It needs no GPU, and is safe from many threads.
class Compiler : Pinned {
 public:
  /// Its name, version, target and flags: all that decides the binary, apart from the source.
  virtual std::string identity() const = 0;

  virtual std::string compile(const Source& source) const = 0;
};

/// The error for source that a compiler refused. It holds the whole log.
Error compile_error(const Source& source, std::string_view log);

}  // namespace isotach
