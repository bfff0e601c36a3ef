#pragma once

namespace isotach {

/// Base of classes that stay where they were made: interfaces, and owners of a driver's handles.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned& operator=(Pinned&&) = delete;
  virtual ~Pinned() = default;
};

}  // namespace isotach
