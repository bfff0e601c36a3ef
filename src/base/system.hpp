#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>

// What the operating system knows about this process and this machine.
namespace isotach {

/// The variable's value, or nothing if it is unset or empty.
std::optional<std::string> environment(const char* name);

/// $ISOTACH_CACHE, else isotach's folder in the XDG cache, else nothing.
std::optional<std::filesystem::path> cache_folder();

bool is_terminal(std::FILE* stream);

/// Makes a write to a closed pipe fail with EPIPE, where it would have ended the process.
void survive_closed_pipes();

std::string processor_name();
std::uint64_t physical_memory_bytes();

/// Seconds on a clock that never runs backwards.
double host_seconds();

}  // namespace isotach
