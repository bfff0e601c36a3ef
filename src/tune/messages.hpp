#pragma once

#include <string_view>

#include "base/json.hpp"
#include "tune/outcome.hpp"
#include "tune/task.hpp"

// What a tuner and its worker say to each other, one JSON object a line:
//
//   {"task": T, "threads": N}           {"ready": FINGERPRINT}, or {"error": E} and an exit
//   {"precompile": [POINT]}             nothing; a "compile" of each follows
//   {"compile": POINT}                  {"compiled": EVALUATION}, in any order
//   {"time": POINT, "best": SECONDS}    {"timed": EVALUATION}
//   {"finals": [POINT], "seconds": S}   {"finals": [EVALUATION]}
namespace isotach::tuning {

std::string_view name_of(Verdict verdict);

Json encode(const Task& task);
Json encode(const Evaluation& evaluation);
Json encode(const Error& error);

Task decode_task(const Json& json);
Evaluation decode_evaluation(const Json& json);
Error decode_error(const Json& json);

}  // namespace isotach::tuning
