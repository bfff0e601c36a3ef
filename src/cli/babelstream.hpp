#pragma once

#include <string>
#include <string_view>

#include "cli/commands.hpp"

namespace isotach::cli {

struct BabelStreamFlags {
  std::string backend;
  std::string device;
  std::string size = "2^25";
  std::string rounds = "100";
  std::string only = "Classic";  ///< A kernel's name, a set's, or one of the two below.
  std::string order = "Classic";
  std::string unit = "MB";
  std::string format = "4";
  bool is_float = false;
  bool csv = false;
  bool list = false;
  bool print_names = false;
  bool silence_errors = false;
  bool driver_copy = false;
  KernelFlags kernel;

  /// Versions 4 and 5 report these in ways of their own.
  static constexpr const char* triad_only = "triad-only";
  static constexpr const char* nstream_only = "nstream-only";
};

/// If `program` is named as one of BabelStream's, such as cuda-stream, fills in what the name says.
bool apply_program_name(std::string_view program, BabelStreamFlags& flags);

ExitCode babelstream_command(const BabelStreamFlags& flags);

}  // namespace isotach::cli
