#pragma once

#include <memory>
#include <tuple>

#include "base/memo.hpp"
#include "emit/source.hpp"
#include "runtime/target.hpp"

namespace isotach::kernels {

/// `kernel.trace()` printed for a GPU target. It is remembered, since a new shape needs a new plan
/// but seldom a new kernel.
template <class Kernel>
std::shared_ptr<const Source> printed(const Kernel& kernel, const Target& target) {
  static Memo<std::tuple<Kernel, Dialect, Features>, std::shared_ptr<const Source>> sources(256);
  if (!target.dialect) internal_error("a GPU kernel was planned for the CPU");
  const Dialect dialect = *target.dialect;
  return sources.get({kernel, dialect, target.features}, [&] {
    return std::make_shared<const Source>(print(*kernel.trace(), dialect, target.features));
  });
}

}  // namespace isotach::kernels
