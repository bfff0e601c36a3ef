#include "runtime/compile_cache.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/hash.hpp"

namespace isotach {
namespace {

std::string file_name(std::string_view key) { return fmt::format("{:016x}", stable_hash(key)); }

/// An entry is this line, the key and the binary. The 1 is the version of that format.
std::string header(std::string_view key, std::string_view binary) {
  return fmt::format("isotach-kernel 1 {} {} {:016x}\n", key.size(), binary.size(),
                     stable_hash(binary));
}

}  // namespace

CompileCache::CompileCache(std::optional<std::filesystem::path> root) {
  if (root) folder_ = *root / "kernels";
}

std::string CompileCache::compile(const Compiler& compiler, const Source& source) const {
  const std::string key = fmt::format("{}\n{}", compiler.identity(), source.text);
  if (std::optional<std::string> binary = find(key)) return *std::move(binary);
  std::string binary = compiler.compile(source);
  store(key, binary);
  return binary;
}

std::optional<std::string> CompileCache::find(std::string_view key) const {
  if (!folder_) return std::nullopt;
  std::string entry;
  try {
    entry = read_file(*folder_ / file_name(key));
  } catch (const Error&) {
    return std::nullopt;
  }
  const std::size_t key_at = entry.find('\n') + 1;
  if (entry.compare(key_at, key.size(), key) != 0) return std::nullopt;
  std::string binary = entry.substr(key_at + key.size());
  if (!entry.starts_with(header(key, binary))) return std::nullopt;
  return binary;
}

void CompileCache::store(std::string_view key, std::string_view binary) const {
  if (!folder_) return;
  std::error_code ignored;
  std::filesystem::create_directories(*folder_, ignored);
  try {
    OutputFile file(*folder_ / file_name(key));
    file.write(header(key, binary));
    file.write(key);
    file.write(binary);
    file.commit();
  } catch (const Error&) {  // a full or read-only disk costs only time
  }
}

}  // namespace isotach
