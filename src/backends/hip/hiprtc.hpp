#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/hip/platform.hpp"
#include "runtime/compiler.hpp"

namespace isotach::hip {

/// A translation unit. hiprtc compiles a copy in a folder of its own, so the name is only for the
/// log, and files to include need -I.
struct Unit {
  std::string name;
  std::string text;
  std::vector<std::string> flags{};
  std::map<std::string, std::string> headers{};  ///< Texts by name, in place of files.
};

struct Compilation {
  std::string log{};
  std::string binary{};    ///< An AMD code object, or PTX on NVIDIA's platform.
  std::string compiler{};  ///< "hiprtc on comgr 2.8"

  bool succeeded() const { return !binary.empty(); }
};

/// hiprtc, compiling for one chip.
class Hiprtc final : public Compiler {
 public:
  /// `chip` is "gfx942" on AMD's platform, where an unknown one throws ErrorKind::unsupported. It
  /// is "compute_90" on NVIDIA's, where hiprtc is NVRTC.
  explicit Hiprtc(const std::string& chip, Platform platform = Platform::amd);

  /// "hiprtc on comgr 2.8", or "hiprtc on NVRTC 13.0"
  const std::string& version() const { return version_; }

  std::string identity() const override;
  std::string compile(const Source& source) const override;

  /// The same for a user's code. Bad source or flags give only a log, and do not throw.
  Compilation compile_unit(const Unit& unit) const;

 private:
  struct Api;

  std::shared_ptr<const Api> api_;
  std::string version_;
  std::string target_flag_;
};

}  // namespace isotach::hip
