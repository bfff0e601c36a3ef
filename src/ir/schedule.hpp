#pragma once

#include "ir/ir.hpp"

namespace isotach::ir {

/// Turns a trace into what a person would have written.
///
/// A trace lists every node in the order that C++ happened to evaluate it. Afterwards each block
/// lists only its lines: dead values are gone, a value with one use is left to be printed there,
/// and the rest are named temporaries. Those are ordered and numbered by first use, because g++
/// and clang evaluate a call's arguments in opposite orders and both must print the same text.
void schedule(Kernel& kernel);

}  // namespace isotach::ir
