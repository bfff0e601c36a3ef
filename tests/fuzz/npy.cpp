#include "base/npy.hpp"

#include <fstream>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach;
  static const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "input.npy";
  std::filesystem::remove(path);  // rewriting a file makes some file systems wait for the disk
  std::ofstream(path, std::ios::binary) << fuzz::as_text(data, size);

  fuzz::may_refuse([&] {
    NpyReader reader(path);
    const NpyHeader& header = reader.header();
    ensure(reader.read_whole().size() == header.element_count() * size_of(header.type),
           "an array has the wrong size");
  });
  return 0;
}
