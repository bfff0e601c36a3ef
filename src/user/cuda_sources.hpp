#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "user/cuda_options.hpp"

namespace isotach::user {

/// A .cu file and the user's files that it may include. NVRTC does not say what it read, so they
/// are found by reading every #include, whatever condition it stands under.
struct CudaSources {
  struct File {
    std::filesystem::path path;
    std::string text{};  ///< Without its byte-order mark.
    /// If it had a mark, which NVRTC rejects: the names by which it is included.
    std::set<std::string> marked_as{};
  };

  CudaSources(const std::filesystem::path& file, const CudaOptions& options);

  bool mentions(std::string_view text) const;

  /// Changes whenever a file does.
  std::string fingerprint() const;

  std::vector<File> files;  ///< The .cu file first.
  bool is_complete = true;  ///< Not so if a macro of the source's own names an included file.
  std::set<std::string> unroll_counts;  ///< The words that follow `#pragma unroll`.
};

/// `#line 1 "path"`, so that a log names the user's file.
std::string line_directive(const std::filesystem::path& path, u64 line = 1);

}  // namespace isotach::user
