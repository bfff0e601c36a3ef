#pragma once

#include <gtest/gtest.h>

#include "base/system.hpp"

/// For a test that only a GPU can run. It is the one skip that `scripts/test --all` allows.
#define SKIP_FOR_WANT_OF_GPU(reason) GTEST_SKIP() << "needs a GPU: " << (reason)

/// For a test whose software is not installed. Under `scripts/test --all` that is a failure.
#define SKIP_FOR_WANT_OF_SOFTWARE(reason)                               \
  do {                                                                  \
    if (::isotach::environment("ISOTACH_TEST_ALL")) FAIL() << (reason); \
    GTEST_SKIP() << "not installed: " << (reason);                      \
  } while (false)
