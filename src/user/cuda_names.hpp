#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/dtype.hpp>

// C++ names and types, as text.
namespace isotach::user {

/// As the source would write it: with no "void" before a template's name, and no unnamed
/// namespace. A name that is not mangled comes back as it is.
std::string demangled(std::string_view symbol);

/// The pieces between commas that are outside all brackets, trimmed.
std::vector<std::string> split_list(std::string_view list);

/// "ns::kernel<float, 4>(float*, int)" taken apart.
struct FunctionName {
  explicit FunctionName(std::string_view text);

  /// Whether `request` is its name, with or without namespaces and template arguments.
  bool answers_to(std::string_view request) const;

  std::string name;
  std::optional<std::vector<std::string>> parameters;  ///< Nothing if the text has no list.
};

struct CudaType {
  explicit CudaType(std::string_view text);

  bool is_pointer = false;
  bool is_fundamental = false;  ///< It, or what it points to, is a number or a built-in vector.
  std::optional<DType> numbers;
};

}  // namespace isotach::user
