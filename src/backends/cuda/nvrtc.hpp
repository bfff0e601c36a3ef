#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/compiler.hpp"

namespace isotach::cuda {

inline constexpr int newest_known_major = 13;

/// A translation unit. Its name is the path that includes are relative to.
struct Unit {
  std::string name;
  std::string text;
  std::vector<std::string> flags{};
  std::map<std::string, std::string> headers{};  ///< Texts by name, in place of files.
  bool is_chip_specific = false;
};

struct Compilation {
  std::string log{};
  std::string ptx{};
  std::string binary{};    ///< A cubin, or the PTX again.
  std::string compiler{};  ///< "NVRTC 13.0"

  bool succeeded() const { return !binary.empty(); }
};

/// NVRTC, compiling for one architecture.
class Nvrtc final : public Compiler {
 public:
  /// `architecture` is 90 for sm_90. A driver runs no code from a later major version of CUDA than
  /// its own, so `newest_major` bounds which NVRTC is loaded.
  explicit Nvrtc(int architecture, int newest_major = newest_known_major);

  /// "NVRTC 13.0"
  const std::string& version() const { return version_; }

  std::string identity() const override;

  /// A cubin, or PTX for the driver to finish if the GPU is newer than this NVRTC.
  std::string compile(const Source& source) const override;

  /// The same for a user's code. Bad source or flags give only a log, and do not throw.
  Compilation compile_unit(const Unit& unit) const;

 private:
  struct Api;

  std::shared_ptr<const Api> api_;
  std::string version_;
  std::string target_flag_;
  bool gives_ptx_ = false;
  bool has_own_cache_ = false;
};

}  // namespace isotach::cuda
