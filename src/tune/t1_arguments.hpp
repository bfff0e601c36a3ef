#pragma once

#include "tune/t1_field.hpp"
#include "tune/task.hpp"

namespace isotach::tuning::t1 {

/// Gives `task` the Arguments and ReferenceArguments of a KernelSpecification. Their sizes are
/// expressions over `names`.
void read_arguments(const Field& specification, const expr::Names& names, KernelTask& task);

}  // namespace isotach::tuning::t1
