#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "measure/user_fixture.hpp"
#include "user/argument.hpp"

namespace isotach {

/// The right contents of one of a user's arrays, and how far a result may be from them.
class ExpectedArray {
 public:
  ExpectedArray(user::Argument array, std::vector<std::byte> elements, Tolerance tolerance);

  /// Reads them from a .npy file, rounded to the array's type.
  static ExpectedArray from_file(const user::Argument& array, const std::filesystem::path& file,
                                 Tolerance tolerance);

  /// Names the first element of `actual` that is wrong, if one is. A NaN matches any NaN, and an
  /// element that equals `poison` was never written.
  std::optional<std::string> check(std::span<const std::byte> actual,
                                   std::span<const std::byte> poison) const;

 private:
  template <class T>
  u64 first_wrong(std::span<const std::byte> actual) const;

  user::Argument array_;
  std::vector<std::byte> elements_;
  double relative_;
  double absolute_;
};

}  // namespace isotach
