#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "measure/fixture.hpp"
#include "user/launch.hpp"

namespace isotach {

/// An element is right if |actual - expected| <= absolute + relative |expected|. What is not given
/// has a default that suits the array's type and the size of its expected values.
struct Tolerance {
  std::optional<double> relative{};
  std::optional<double> absolute{};
};

/// What a kernel did to one of its arrays.
struct ArrayOutcome {
  std::string name;
  DType type = DType::f32;
  std::vector<u64> shape{};
  u64 elements = 0;
  bool is_output = false;  ///< It is marked `:out`.
  bool is_changed = false;
  u64 unwritten = 0;  ///< How many elements of an output still hold poison.
};

/// The arrays of a user's launch on one device. Random ones hold the same values in every process.
class UserFixture final : public Fixture {
 public:
  UserFixture(const std::shared_ptr<Context>& context, const user::Launch& launch,
              Tolerance tolerance);
  ~UserFixture() override;

  Context& context() const override;
  void run(const Executable& executable) override;

  /// Restores the inputs, poisons the outputs and runs it. It is wrong if it writes outside an
  /// array, or if an array differs from what `expect` or `adopt_result` said of it.
  std::optional<std::string> verify(const Executable& executable) override;

  /// Whether the last kernel verified changed an array that is not marked `:out`.
  bool works_in_place() const override;
  void restore() override;

  /// Makes a .npy file the right contents of the array `name`.
  void expect(const std::string& name, const std::filesystem::path& file);

  /// Makes what the last `verify` left the right contents of every array that nothing is expected
  /// of yet, and returns the names of the outputs and of the arrays that it changed.
  std::vector<std::string> adopt_result();

  /// Makes what `other`'s last `verify` left the right contents of each array that has a namesake
  /// there. Throws if the two differ in type or size.
  void expect_results_of(const UserFixture& other);

  /// Saves an array as the last `verify` left it. NumPy has no bf16, so that is widened to f32.
  void save(const std::string& name, const std::filesystem::path& file) const;
  /// The same, but the caller commits the file.
  void save(const std::string& name, OutputFile& file) const;

  /// Each array as the last `verify` left it.
  std::vector<ArrayOutcome> outcomes() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace isotach
