#include "backends/sycl/bundle.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace isotach::sycl {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view format_line = "isotach-sycl-bundle 1";
constexpr std::string_view make_it_again = "make it with `isotach sycl-bundle`, in an empty folder";

std::string hash_of(std::string_view bytes) { return fmt::format("{:016x}", stable_hash(bytes)); }

bool is_object_name(std::string_view name) {
  return name.ends_with(".so") &&
         parse_whole<std::uint64_t>(name.substr(0, name.size() - 3), 16).has_value();
}

}  // namespace

Bundle::Bundle(fs::path folder) : folder_(std::move(folder)) {
  const fs::path path = folder_ / "contents";
  const auto refuse = [&](std::string_view why) {
    throw Error(ErrorKind::file,
                fmt::format("'{}' is not a SYCL bundle: {}", folder_.string(), why), make_it_again);
  };
  std::string text;
  try {
    text = read_file(path);
  } catch (const Error& error) {
    refuse(error.problem());
  }
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  if (lines.size() < 3 || trim(lines[0]) != format_line)
    refuse(fmt::format("'{}' does not start with \"{}\"", path.string(), format_line));
  compiler_version_ = trim(lines[1]);
  identity_ = trim(lines[2]);
  for (std::size_t i = 3; i < lines.size(); ++i) {
    const std::vector<std::string_view> words = split(trim(lines[i]), ' ');
    if (words.size() != 2 || !is_object_name(words[1]))
      refuse(fmt::format("line {} of '{}' is not a symbol and its file", i + 1, path.string()));
    files_.emplace(words[0], words[1]);
  }
}

Bundle::Bundle(fs::path folder, const Compiler& compiler)
    : folder_(std::move(folder)),
      compiler_version_(compiler.version()),
      identity_(hash_of(compiler.identity())) {}

bool Bundle::is_from(const Compiler& compiler) const {
  return identity_ == hash_of(compiler.identity());
}

fs::path Bundle::object_of(const Unit& unit) const {
  if (!has(unit)) {
    throw Error(ErrorKind::unsupported,
                fmt::format("the SYCL bundle '{}' lacks {} in the form that is needed here",
                            folder_.string(), unit.name),
                "add it with `isotach sycl-bundle` and this command's problem, variant and "
                "configuration, or unset ISOTACH_SYCL_BUNDLE to compile it here");
  }
  const fs::path object = folder_ / files_.at(unit.symbol);
  if (hash_of(read_file(object)) != object.stem())
    throw Error(ErrorKind::file, fmt::format("'{}' is damaged", object.string()), make_it_again);
  return fs::absolute(object);
}

void Bundle::save() const {
  OutputFile file(folder_ / "contents");
  file.write(fmt::format("{}\n{}\n{}\n", format_line, compiler_version_, identity_));
  for (const auto& [symbol, object] : files_) file.write(fmt::format("{} {}\n", symbol, object));
  file.commit();
}

std::size_t Bundle::extend(const fs::path& folder, const Compiler& compiler,
                           std::span<const Unit> units) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  OutputFile::check_writable(folder / "contents");
  const Bundle fresh(folder, compiler);
  const Bundle old = fs::exists(folder / "contents", ignored) ? Bundle(folder) : fresh;
  Bundle bundle = old.is_from(compiler) ? old : fresh;

  std::vector<Unit> missing;
  for (const Unit& unit : units) {
    if (!bundle.has(unit) && std::ranges::count(missing, unit.symbol, &Unit::symbol) == 0)
      missing.push_back(unit);
  }
  if (missing.empty()) return 0;

  const std::string object = compiler.compile(missing);
  const std::string name = hash_of(object) + ".so";
  OutputFile file(folder / name);
  file.write(object);
  file.commit();
  for (const Unit& unit : missing) bundle.files_[unit.symbol] = name;
  bundle.save();
  if (!old.is_from(compiler)) {
    for (const auto& [symbol, stale] : old.files_) {
      if (stale != name) fs::remove(folder / stale, ignored);
    }
  }
  return missing.size();
}

}  // namespace isotach::sycl
