#pragma once

#include <filesystem>

#include "base/json.hpp"
#include "tune/outcome.hpp"
#include "tune/task.hpp"

// Other tools' formats.
namespace isotach::tuning {

/// A T1 file's parameters and conditions. Its kernel need not be there.
SearchSpace read_t1_space(const std::filesystem::path& file);

/// All of a T1 file.
KernelTask read_t1(const std::filesystem::path& file);

/// Every evaluation, as a T4 document.
Json to_t4(const Outcome& outcome);

}  // namespace isotach::tuning
