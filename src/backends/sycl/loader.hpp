#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "backends/sycl/bundle.hpp"
#include "backends/sycl/compiler.hpp"
#include "base/library.hpp"
#include "runtime/compile_cache.hpp"

namespace isotach::sycl {

/// Brings units into this process. With $ISOTACH_SYCL_BUNDLE they come from that bundle alone.
/// Otherwise they come from the pinned bundle, the cache or the compiler, in that order.
///
/// Safe from many threads.
class Loader : Pinned {
 public:
  /// Throws ErrorKind::device if there is neither a bundle nor a compiler.
  static Loader& instance();

  const std::string& compiler_version() const { return compiler_version_; }

  /// Compiles at one go all that is not to be found. A unit's error waits until it is asked for.
  void prepare(std::span<const Unit> units, const CompileCache& cache);

  /// The table that `unit` exports, which lasts as long as the process.
  template <class Table>
  const Table& table(const Unit& unit, const CompileCache& cache) {
    return *static_cast<const Table*>(find(unit, cache));
  }

 private:
  Loader();

  const void* find(const Unit& unit, const CompileCache& cache);
  bool load_cached(const Compiler& compiler, const Unit& unit, const CompileCache& cache);
  void compile(const Compiler& compiler, std::span<const Unit> units, const CompileCache& cache);
  const Library& load_object(const std::string& key, std::string_view bytes);

  std::optional<Compiler> compiler_;
  std::optional<Bundle> bundle_;
  std::string compiler_version_;

  std::mutex mutex_;
  std::map<std::string, Library> objects_;     ///< By their keys in the cache.
  std::map<std::string, const void*> tables_;  ///< By symbol, as is the next.
  std::map<std::string, Error> failures_;
};

}  // namespace isotach::sycl
