#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isotach {

std::string_view trim(std::string_view text);

/// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Reads "4096", "2^25" or "32Mi" (also Ki and Gi).
std::uint64_t parse_size(std::string_view text);

/// "1.5 GiB"
std::string format_bytes(std::uint64_t bytes);

/// "2x3x4"
std::string format_shape(std::span<const std::uint64_t> extents);

/// The usual 8-4-4-4-12 form, in lower case.
std::string format_uuid(std::span<const std::uint8_t, 16> bytes);

}  // namespace isotach
