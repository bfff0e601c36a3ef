#pragma once

#include <memory>
#include <string>

#include "base/npy.hpp"
#include "runtime/view.hpp"

// Moves matrices between .npy files and a device, a few megabytes at a time.
namespace isotach::cli {

class MatrixFile {
 public:
  /// Reads only the header. Throws unless it is of a matrix or a batch of them. "-" is stdin.
  explicit MatrixFile(const std::string& path);

  const std::string& path() const { return path_; }

  /// How it would lie on a device as stored, with no memory yet.
  const View& view() const { return view_; }

  /// Fills `to`, which has this file's shape and no gaps, in either layout.
  void upload(const View& to);

 private:
  std::vector<std::byte> read_elements(u64 count);

  std::string path_;
  NpyReader reader_;
  View view_;
};

/// Saves packed row-major matrices. `destination` may be "-".
void save_matrices(const View& from, const std::string& destination);

}  // namespace isotach::cli
