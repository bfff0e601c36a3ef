#pragma once

#include <memory>
#include <string>

#include "base/npy.hpp"
#include "runtime/view.hpp"

// Moves matrices between .npy files and a device, a few megabytes at a time.
namespace isotach::cli {

/// The type that a file's elements have on the device. f16 is widened, which loses nothing, since
/// its products are summed in f32.
constexpr DType device_type(DType stored) { return stored == DType::f16 ? DType::f32 : stored; }

class MatrixFile {
 public:
  /// Reads only the header. Throws unless it is of a matrix or a batch of them. "-" is stdin.
  explicit MatrixFile(const std::string& path);

  const std::string& path() const { return path_; }
  DType stored_type() const { return reader_.header().type; }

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

/// Saves packed row-major matrices as `stored_type`. `destination` may be "-".
void save_matrices(const View& from, DType stored_type, const std::string& destination);

}  // namespace isotach::cli
