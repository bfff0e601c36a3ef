#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "user/frontend.hpp"

namespace isotach::user {

/// A request's macros, folders and flags, with -D and -I moved from the flags to their places.
struct CudaOptions {
  /// Throws for a macro that is not one line, and for a flag that is not known to be about device
  /// code: flags come from T1 files too, and some of nvcc's run programs or write files.
  explicit CudaOptions(const CompileRequest& request);

  std::map<std::string, std::string> defines;
  std::vector<std::filesystem::path> folders;  ///< Absolute, the file's own first.
  std::vector<std::string> nvrtc_flags;
  std::vector<std::string> nvcc_flags;
};

}  // namespace isotach::user
