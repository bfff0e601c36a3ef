#include "tune/replay_scanner.hpp"

#include <utility>

#include <fmt/format.h>
#include <zlib.h>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"

namespace isotach::tuning {
namespace {

constexpr u64 most_bytes = 2 * gib;
constexpr u64 most_piece_bytes = mib;
constexpr int most_depth = 64;
constexpr int entries_depth = 2;
constexpr std::string_view blanks = " \t\r\n";

/// Whether `text` ends as `"cache": {` does.
bool opens_entries(std::string_view text) {
  for (const std::string_view token : {"{", ":", "\"cache\""}) {
    text = text.substr(0, text.find_last_not_of(blanks) + 1);
    if (!text.ends_with(token)) return false;
    text.remove_suffix(token.size());
  }
  return true;
}

}  // namespace

void CacheScanner::Closer::operator()(gzFile_s* stream) const { gzclose(stream); }

CacheScanner::CacheScanner(std::filesystem::path file)
    : file_(std::move(file)), stream_(gzopen(file_.c_str(), "rbe")), buffer_(64 * kib) {
  if (stream_) return;
  const InputFile probe(file_);  // throws, with the cause
  throw error("it cannot be opened");
}

Json CacheScanner::header() {
  while (next_bracket()) {
    if (depth_ <= 0) break;
    if (depth_ != entries_depth || !opens_entries(piece_)) continue;
    return parse(std::exchange(piece_, {}) + "}}");
  }
  throw error("there is no \"cache\" object");
}

std::optional<Json> CacheScanner::entry() {
  piece_.clear();
  while (next_bracket()) {
    if (depth_ > entries_depth) continue;
    const std::string_view text =
        std::string_view(piece_).substr(piece_.find_first_not_of(", \t\r\n"));
    if (text == "}") break;
    Json members = parse(fmt::format("{{{}}}", text));
    if (members.size() != 1 || !members.front().is_object())
      throw error("an entry is not an object");
    return std::move(members.front());
  }
  while (refill()) unread_ = {};  // gzip's checksum comes last
  return std::nullopt;
}

Error CacheScanner::error(std::string_view problem) const {
  return {ErrorKind::file, fmt::format("'{}', line {}: {}", file_.string(), line_, problem),
          "give a cache file as Kernel Tuner writes it, plain or gzipped"};
}

bool CacheScanner::refill() {
  const int count = gzread(stream_.get(), buffer_.data(), narrow<unsigned>(buffer_.size()));
  if (count < 0) {
    int code = Z_OK;
    const std::string_view message = gzerror(stream_.get(), &code);  // "path: cause"
    throw error(fmt::format("it cannot be read: {}", trim(message.substr(message.rfind(':') + 1))));
  }
  unread_ = {buffer_.data(), narrow<std::size_t>(count)};
  bytes_ += unread_.size();
  if (bytes_ > most_bytes)
    throw error(fmt::format("it holds over {}, the most that is read", format_bytes(most_bytes)));
  return count > 0;
}

/// Adds to the piece, up to and including the next bracket or brace outside a string, if any.
bool CacheScanner::next_bracket() {
  while (!unread_.empty() || refill()) {
    const char letter = unread_.front();
    unread_.remove_prefix(1);
    append(letter);
    if (in_string_) {
      in_string_ = is_escaped_ || letter != '"';
      is_escaped_ = !is_escaped_ && letter == '\\';
    } else if (letter == '"') {
      in_string_ = true;
    } else if (letter == '{' || letter == '[') {
      if (++depth_ > most_depth) throw error(fmt::format("it nests over {} deep", most_depth));
      return true;
    } else if (letter == '}' || letter == ']') {
      --depth_;
      return true;
    }
  }
  return false;
}

void CacheScanner::append(char letter) {
  if (letter == '\n') ++line_;
  piece_ += letter;
  if (piece_.size() > most_piece_bytes) {
    throw error(fmt::format("the header or an entry is longer than {}, the most that is read",
                            format_bytes(most_piece_bytes)));
  }
  if (in_string_ || (letter != 'N' && letter != 'y')) return;
  // Python writes these, though JSON has no such numbers.
  for (const std::string_view word : {"NaN", "-Infinity", "Infinity"})
    if (piece_.ends_with(word)) piece_.replace(piece_.size() - word.size(), word.size(), "null");
}

Json CacheScanner::parse(std::string_view text) const {
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) throw error("what ends here is not a valid JSON object");
  return json;
}

}  // namespace isotach::tuning
