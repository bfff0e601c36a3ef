#pragma once

#include "cli/commands.hpp"
#include "measure/result.hpp"

// How a command ends when something went wrong.
namespace isotach::cli {

ExitCode exit_code_for(ErrorKind kind);
ExitCode exit_code_for(Status status);

/// Says on stderr why a kernel has no time, since the table may go unprinted.
void complain_of(const Result& result);

}  // namespace isotach::cli
