#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace isotach {

struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  ///< Set on top of this process's own.
};

struct Finished {
  int exit_code = -1;  ///< -1 if a signal ended it.
  std::string output;
  std::string errors;
};

/// Runs a program to its end. No shell is involved, so arguments arrive as they are.
Finished run_process(const Command& command);

std::filesystem::path this_program();

}  // namespace isotach
