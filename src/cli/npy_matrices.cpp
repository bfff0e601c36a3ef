#include "cli/npy_matrices.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/output.hpp"

namespace isotach::cli {
namespace {

constexpr u64 chunk_elements = u64{1} << 20U;

}  // namespace

MatrixFile::MatrixFile(const std::string& path)
    : path_(path), reader_(path == "-" ? "/dev/stdin" : path, NpyTypes::reals) {
  const NpyHeader& header = reader_.header();
  const std::size_t rank = header.shape.size();
  if (rank != 2 && rank != 3) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("'{}' has the shape ({}), which is not a matrix or a batch of them",
                            path, fmt::join(header.shape, ", ")),
                "reshape it to two dimensions, or to three with the batch first");
  }
  const u64 batch = rank == 3 ? header.shape.front() : 1;
  view_ = {.type = header.type,
           .rank = narrow<int>(rank),
           .layout = packed(batch, header.shape[rank - 2], header.shape[rank - 1],
                            !header.fortran_order || batch != 1)};
}

std::vector<std::byte> MatrixFile::read_elements(u64 count) {
  std::vector<std::byte> bytes(count * size_of(view_.type));
  reader_.read(bytes);
  return bytes;
}

void MatrixFile::upload(const View& to) {
  const Strided& layout = to.layout;
  const u64 count = element_count(layout);
  const u64 size = size_of(to.type);
  const bool is_as_stored =
      layout == view_.layout && (!reader_.header().fortran_order || layout.batch == 1);

  // Otherwise the file is in Fortran order, where the batch varies fastest, and `to` is row-major.
  // That needs the whole operand at hand.
  const std::vector<std::byte> whole = read_elements(is_as_stored ? 0 : count);
  const auto reordered = [&](u64 first, u64 length) {
    std::vector<std::byte> bytes(length * size);
    for (u64 i = first; i < first + length; ++i) {
      const u64 row = i / layout.columns % layout.rows;
      const u64 stored_at =
          i / layout.batch_stride + layout.batch * (row + layout.rows * (i % layout.columns));
      std::memcpy(&bytes[(i - first) * size], &whole[stored_at * size], size);
    }
    return bytes;
  };
  for (u64 first = 0; first < count; first += chunk_elements) {
    const u64 length = std::min(chunk_elements, count - first);
    to.buffer->write(first * size, is_as_stored ? read_elements(length) : reordered(first, length));
  }
}

void save_matrices(const View& from, const std::string& destination) {
  std::optional<OutputFile> file;
  if (destination != "-") file.emplace(destination);
  const auto write = [&](std::span<const std::byte> bytes) {
    file ? file->write(bytes)
         : write_to("-", {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };

  const std::array extents{from.layout.batch, from.layout.rows, from.layout.columns};
  const std::string preamble =
      npy_preamble(from.type, std::span(extents).last(narrow<std::size_t>(from.rank)));
  write(std::as_bytes(std::span(preamble)));
  const u64 count = element_count(from.layout);
  std::vector<std::byte> bytes;
  for (u64 first = 0; first < count; first += chunk_elements) {
    bytes.resize(std::min(chunk_elements, count - first) * size_of(from.type));
    from.buffer->read(first * size_of(from.type), bytes);
    write(bytes);
  }
  if (file) file->commit();
}

}  // namespace isotach::cli
