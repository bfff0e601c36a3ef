#include "base/files.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isotach {
namespace fs = std::filesystem;
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

Error read_error(const fs::path& path, std::error_code cause) {
  return {ErrorKind::file, fmt::format("cannot read '{}': {}", path.string(), cause.message()),
          "check the path and its permissions"};
}

Error write_error(const fs::path& path, std::error_code cause) {
  return {ErrorKind::file, fmt::format("cannot write '{}': {}", path.string(), cause.message()),
          "check that its folder exists, is writable and has room"};
}

std::string unique_name() {
  std::random_device entropy;
  return fmt::format("isotach-{:08x}{:08x}", entropy(), entropy());
}

/// Where a chain of links ends, whether or not there is a file there yet.
fs::path link_target(fs::path path) {
  std::error_code error;
  while (fs::is_symlink(path, error)) {
    const fs::path next = fs::read_symlink(path, error);
    if (error) throw write_error(path, error);
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

void FileCloser::operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }

InputFile::InputFile(fs::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
  if (!file_) throw read_error(path_, last_error());
}

std::size_t InputFile::read(std::span<std::byte> bytes) {
  const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
  if (std::ferror(file_.get()) != 0) throw read_error(path_, last_error());
  return count;
}

std::optional<std::uint64_t> InputFile::size() const {
  std::error_code error;
  const std::uint64_t bytes = fs::file_size(path_, error);
  return error ? std::nullopt : std::optional(bytes);
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (!fs::status_known(status)) throw write_error(path_, error);  // a loop of links, for one
  // A link may lead to a file that has no name to take over: /dev/stdout to a deleted one.
  const fs::path target = link_target(path_);
  if (fs::exists(status) && !fs::is_regular_file(target, error)) {
    file_.reset(std::fopen(path_.c_str(), "wbe"));
    if (!file_) throw write_error(path_, last_error());
    return;
  }
  // A rename would get round a read-only file, and would replace a link instead of its target.
  if (fs::exists(status) && ::access(path_.c_str(), W_OK) != 0)
    throw write_error(path_, last_error());
  path_ = target;
  if (!path_.has_filename()) throw write_error(path_, make_error_code(std::errc::is_a_directory));
  draft_ = path_.parent_path() / fmt::format(".{}.part", unique_name());
  file_.reset(std::fopen(draft_.c_str(), "wbxe"));
  if (!file_) throw write_error(path_, last_error());
  if (fs::exists(status)) fs::permissions(draft_, status.permissions(), error);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::check_writable(const fs::path& path) {
  std::error_code ignored;
  // Opening a pipe and closing it again would tell its reader that the output had ended.
  if (!fs::is_fifo(path, ignored)) const OutputFile probe(path);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  // Flushed, so that a full disk shows now, before the caller commits this file or any other.
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0) {
    throw write_error(path_, last_error());
  }
}

void OutputFile::commit() {
  if (std::fclose(file_.release()) != 0) throw write_error(path_, last_error());
  if (draft_.empty()) return;
  std::error_code error;
  fs::rename(draft_, path_, error);
  if (error) throw write_error(path_, error);
  draft_.clear();
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  path_ = fs::temp_directory_path(error) / unique_name();
  if (!error) fs::create_directory(path_, error);
  if (error) throw write_error(path_, error);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path, std::uint64_t most_bytes) {
  InputFile file(path);
  std::string contents;
  std::array<char, 16384> chunk{};
  while (const std::size_t count = file.read(std::as_writable_bytes(std::span(chunk)))) {
    contents.append(chunk.data(), count);
    if (contents.size() <= most_bytes) continue;
    throw Error(ErrorKind::file,
                fmt::format("'{}' is larger than {}, the most that is read", path.string(),
                            format_bytes(most_bytes)),
                "check that it is the right file");
  }
  return contents;
}

}  // namespace isotach
