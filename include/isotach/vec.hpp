#pragma once

// GLSL's vectors, matrices and functions for host C++, CUDA, HIP and SYCL: see docs/vec.md.
// These headers need C++17 and nothing else, not even the standard library.

#include <isotach/vec/common.hpp>
#include <isotach/vec/exponential.hpp>
#include <isotach/vec/geometric.hpp>
#include <isotach/vec/matrix.hpp>
#include <isotach/vec/matrix_functions.hpp>
#include <isotach/vec/operators.hpp>
#include <isotach/vec/relational.hpp>
#include <isotach/vec/vector.hpp>
#include <isotach/vec/views.hpp>
