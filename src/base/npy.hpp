#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "base/files.hpp"

// NumPy's .npy format, versions 1 to 3, for arrays of f16, f32, f64, i32 and u32.
namespace isotach {

struct NpyHeader {
  DType type = DType::f32;
  std::vector<std::uint64_t> shape;
  bool fortran_order = false;
  bool big_endian = false;

  /// Saturates: see `overflowed`.
  std::uint64_t element_count() const;
};

enum class NpyTypes : std::uint8_t { reals, reals_and_integers };

/// Reads a file from start to end, a piece at a time, so that a large one needs little memory.
class NpyReader {
 public:
  /// Reads the header, and checks that the file is as long as it says.
  explicit NpyReader(const std::filesystem::path& path,
                     NpyTypes accepted = NpyTypes::reals_and_integers);

  const NpyHeader& header() const { return header_; }

  /// The next elements, in the order stored and in the host's byte order.
  void read(std::span<std::byte> elements);

  /// All the elements in C order, whichever order they are stored in. Call it in place of `read`.
  std::vector<std::byte> read_whole();

 private:
  InputFile file_;
  NpyHeader header_;
  std::uint64_t data_read_ = 0;
};

/// All that comes before the data of a little-endian array in C order.
std::string npy_preamble(DType type, std::span<const std::uint64_t> shape);

}  // namespace isotach
