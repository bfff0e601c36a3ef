#pragma once

// The kernel language, without its macros: see docs/kernel-language.md.

#include <isotach/lang/arithmetic.hpp>
#include <isotach/lang/control.hpp>
#include <isotach/lang/fragment.hpp>
#include <isotach/lang/group.hpp>
#include <isotach/lang/memory.hpp>
#include <isotach/lang/value.hpp>
