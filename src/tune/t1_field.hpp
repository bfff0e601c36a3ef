#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "expr/expression.hpp"

namespace isotach::tuning::t1 {

/// A part of a T1 document that knows where it is, so that every error can say so. It refers to
/// the document and its path, and must not outlive them.
class Field {
 public:
  Field(const Json& document, const std::filesystem::path& file) : json_(&document), file_(&file) {}

  const Json& json() const { return *json_; }
  std::filesystem::path folder() const { return file_->parent_path(); }

  /// A member that is null counts as missing.
  std::optional<Field> find(std::string_view key) const;
  Field operator[](std::string_view key) const;

  /// A list's elements. Anything else is a list of itself, as Kernel Tuner has it.
  std::vector<Field> items() const;
  /// The same for a member, with none if it is missing.
  std::vector<Field> items(std::string_view key) const;

  std::string text() const;
  std::string identifier() const;
  double number() const;

  /// A string is parsed, and a whole number stands for itself.
  expr::Expression expression() const;
  expr::Value evaluate(const expr::Names& names) const;

  [[noreturn]] void refuse(std::string_view problem, std::string_view remedy) const;

  /// For a string that is none of `choices`.
  [[noreturn]] void refuse_choice(std::string_view choices) const;

  /// Says of any error in `action` that it is about this field.
  template <class Action>
  auto blame(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      refuse(error.problem(), error.remedy());
    }
  }

 private:
  Field child(const Json& json, std::string place) const;

  const Json* json_;
  const std::filesystem::path* file_;
  std::string place_;  // such as KernelSpecification.Arguments[2].Size
};

}  // namespace isotach::tuning::t1
