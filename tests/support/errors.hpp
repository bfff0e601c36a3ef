#pragma once

#include <initializer_list>
#include <string_view>

#include <gtest/gtest.h>

#include <isotach/error.hpp>

namespace isotach::test {

/// Whether `action` throws an Error of `kind` that has a remedy and mentions each of `phrases`.
template <class Action>
testing::AssertionResult fails_with(const Action& action, ErrorKind kind,
                                    std::initializer_list<std::string_view> phrases) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.kind() != kind) return testing::AssertionFailure() << "wrong kind: " << message;
    if (error.remedy().empty()) return testing::AssertionFailure() << "no remedy: " << message;
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "'" << phrase << "' is not in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace isotach::test
