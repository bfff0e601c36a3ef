#include "user/cuda_sources.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace isotach::user {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t most_files = 10'000;
constexpr u64 most_header_bytes = 16 * mib;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Takes `word` and the blanks after it from the front of `text`, if it is there.
bool take(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text = trim(text.substr(word.size()));
  return true;
}

std::string first_word(std::string_view text) {
  return std::string(text.substr(0, text.find_first_of(" \t/)")));
}

class Scanner {
 public:
  Scanner(CudaSources& sources, const CudaOptions& options)
      : sources_(sources), options_(options) {}

  void scan(std::size_t index) {
    const CudaSources::File file = sources_.files[index];  // a copy, since the list grows
    for (std::string_view line : split(file.text, '\n')) {
      if (const std::size_t end = line.find("*/"); end < line.find('#'))
        line.remove_prefix(end + 2);
      line = trim(line);
      if (!take(line, "#")) continue;
      if (take(line, "include")) {
        include(line, file.path);
      } else if (take(line, "pragma") && take(line, "unroll")) {
        take(line, "(");
        sources_.unroll_counts.insert(first_word(line));
      }
    }
  }

 private:
  void include(std::string_view operand, const fs::path& from) {
    if (const auto macro = options_.defines.find(first_word(operand));
        macro != options_.defines.end()) {
      operand = trim(macro->second);
    }
    const bool is_quoted = operand.starts_with('"');
    if (!is_quoted && !operand.starts_with('<')) {
      sources_.is_complete = false;
      return;
    }
    const std::string name(operand.substr(1, operand.find(is_quoted ? '"' : '>', 1) - 1));
    if (is_quoted && add(from.parent_path() / name, name)) return;
    for (const fs::path& folder : options_.folders) {
      if (add(folder / name, name)) return;
    }
  }

  /// Whether there is such a file.
  bool add(const fs::path& path, const std::string& name) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return false;
    const fs::path place = fs::canonical(path.parent_path(), error) / path.filename();
    if (fs::equivalent(place, sources_.files.front().path, error)) return true;
    const auto [known, is_new] = indices_.try_emplace(place, sources_.files.size());
    if (!is_new) {
      std::set<std::string>& names = sources_.files[known->second].marked_as;
      if (!names.empty()) names.insert(name);
      return true;
    }
    if (sources_.files.size() == most_files) {
      throw Error(ErrorKind::file,
                  fmt::format("'{}' includes over {} files", sources_.files.front().path.string(),
                              most_files),
                  "include only what the kernel needs");
    }
    CudaSources::File file{.path = place, .text = read_file(place, most_header_bytes)};
    if (file.text.starts_with(byte_order_mark)) {
      file.text.erase(0, byte_order_mark.size());
      file.marked_as.insert(name);
    }
    sources_.files.push_back(std::move(file));
    return true;
  }

  CudaSources& sources_;
  const CudaOptions& options_;
  std::map<fs::path, std::size_t> indices_;
};

}  // namespace

CudaSources::CudaSources(const fs::path& file, const CudaOptions& options)
    : files{{.path = file, .text = read_source(file)}} {
  files.front().path = fs::absolute(file);
  Scanner scanner(*this, options);
  for (std::size_t i = 0; i < files.size(); ++i) scanner.scan(i);
}

bool CudaSources::mentions(std::string_view text) const {
  return std::ranges::any_of(
      files, [&](const File& file) { return file.text.find(text) != std::string::npos; });
}

std::string CudaSources::fingerprint() const {
  std::string lines;
  for (const File& file : files) {
    lines += fmt::format("{} {} {:016x}\n", file.path.string(), file.text.size(),
                         stable_hash(file.text));
  }
  return lines;
}

std::string line_directive(const fs::path& path, u64 line) {
  std::string name = path.string();
  std::ranges::replace_if(name, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("#line {} \"{}\"\n", line, name);
}

}  // namespace isotach::user
