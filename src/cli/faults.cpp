#include "cli/faults.hpp"

#include <cstdio>

#include <fmt/format.h>

namespace isotach::cli {

ExitCode exit_code_for(ErrorKind kind) {
  const bool is_ours =
      kind == ErrorKind::device || kind == ErrorKind::out_of_memory || kind == ErrorKind::internal;
  return is_ours ? exit_device_failed : exit_bad_input;
}

ExitCode exit_code_for(Status status) {
  if (status == Status::wrong) return exit_wrong_result;
  return status == Status::failed ? exit_device_failed : exit_fine;
}

void complain_of(const Result& result) {
  fmt::print(stderr, "isotach: '{}' on {}: {}: {}\n", result.variant, result.device,
             name_of(result.status), result.note);
}

}  // namespace isotach::cli
