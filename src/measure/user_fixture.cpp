#include "measure/user_fixture.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/npy.hpp"
#include "measure/guarded_array.hpp"
#include "measure/user_check.hpp"
#include "user/element.hpp"

namespace isotach {
namespace {

struct Array {
  Array(const std::shared_ptr<Context>& context, user::Argument spec, std::size_t place)
      : argument(std::move(spec)),
        position(place),
        live(context, argument.type, argument.element_count(), position),
        pristine(context, argument.type, argument.element_count(), position) {}

  bool is_output() const { return argument.contents == user::Argument::Contents::output; }

  void fill() {
    if (is_output()) return pristine.poison();
    initial = user::contents_of(argument, position);
    pristine.fill(initial);
  }

  void read_back() {
    result.resize(argument.array_bytes());
    live.read_all(result);
    is_changed_input =
        !is_output() && std::memcmp(result.data(), initial.data(), result.size()) != 0;
    needs_restoring = needs_restoring || is_changed_input;
  }

  std::optional<std::string> fault() const {
    if (const auto stray = live.check_zones())
      return fmt::format("in {}, {}", argument.name, *stray);
    if (expected) return expected->check(result, live.poison_element());
    if (!must_stay || !is_changed_input) return std::nullopt;
    const auto change =
        ExpectedArray(argument, initial, {0.0, 0.0}).check(result, live.poison_element());
    if (change) return fmt::format("an input was changed: {}", *change);
    return std::nullopt;
  }

  u64 count_unwritten() const {
    const std::span poison = live.poison_element();
    return user::with_element(argument.type, [&]<class T>(T) {
      u64 count = 0;
      for (u64 at = 0; at < result.size(); at += sizeof(T))
        count += std::memcmp(&result[at], poison.data(), sizeof(T)) == 0 ? 1U : 0U;
      return count;
    });
  }

  user::Argument argument;
  std::size_t position;
  GuardedArray live;
  GuardedArray pristine;  ///< Restoring from the device is far quicker than from the host.
  std::vector<std::byte> initial{};  ///< Empty for an output.
  std::vector<std::byte> result{};   ///< Empty until the first `verify`.
  std::optional<ExpectedArray> expected{};
  bool must_stay = false;  ///< It is an input that the reference left alone.
  bool is_changed_input = false;
  bool needs_restoring = false;  ///< Any kernel has changed it, and several may be timed together.
};

}  // namespace

struct UserFixture::State {
  std::shared_ptr<Context> context;
  Tolerance tolerance;
  std::vector<Array> arrays{};
  std::vector<Operand> operands{};

  Array& named(const std::string& name) {
    std::vector<std::string> names;
    for (Array& array : arrays) {
      if (array.argument.name == name) return array;
      names.push_back(array.argument.name);
    }
    throw Error(
        ErrorKind::invalid_argument, fmt::format("no array is named '{}'", name),
        fmt::format("use the name of an --arg that is an array: {}", fmt::join(names, ", ")));
  }
};

UserFixture::UserFixture(const std::shared_ptr<Context>& context, const user::Launch& launch,
                         Tolerance tolerance)
    : state_(std::make_unique<State>(State{context, tolerance})) {
  const std::vector<user::Argument> arguments = user::read_arguments(launch.arguments);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_array()) state_->arrays.emplace_back(context, arguments[i], i);
  }
  // Only now that all are known to fit.
  for (Array& array : state_->arrays) {
    array.fill();
    array.live.copy_from(array.pristine);
    state_->operands.push_back(array.live.operand());
  }
}

UserFixture::~UserFixture() = default;

Context& UserFixture::context() const { return *state_->context; }

void UserFixture::run(const Executable& executable) {
  context().run(executable, state_->operands, {});
}

std::optional<std::string> UserFixture::verify(const Executable& executable) {
  for (Array& array : state_->arrays) array.live.copy_from(array.pristine);
  run(executable);
  context().wait();
  for (Array& array : state_->arrays) array.read_back();
  for (const Array& array : state_->arrays) {
    if (auto fault = array.fault()) return fault;
  }
  return std::nullopt;
}

bool UserFixture::works_in_place() const {
  return std::ranges::any_of(state_->arrays, &Array::is_changed_input);
}

void UserFixture::restore() {
  for (Array& array : state_->arrays) {
    if (array.needs_restoring) array.live.copy_from(array.pristine);
  }
}

void UserFixture::expect(const std::string& name, const std::filesystem::path& file) {
  Array& array = state_->named(name);
  array.expected = ExpectedArray::from_file(array.argument, file, state_->tolerance);
}

std::vector<std::string> UserFixture::adopt_result() {
  std::vector<std::string> names;
  for (Array& array : state_->arrays) {
    ensure(!array.result.empty(), "a result is adopted before there is one");
    const bool is_result = array.is_output() || array.is_changed_input;
    if (is_result) names.push_back(array.argument.name);
    if (array.expected || array.must_stay) continue;
    if (is_result) array.expected.emplace(array.argument, array.result, state_->tolerance);
    array.must_stay = !is_result;
  }
  return names;
}

void UserFixture::expect_results_of(const UserFixture& other) {
  for (Array& array : state_->arrays) {
    const user::Argument& ours = array.argument;
    for (const Array& namesake : other.state_->arrays) {
      const user::Argument& theirs = namesake.argument;
      if (theirs.name != ours.name) continue;
      if (theirs.type != ours.type || theirs.element_count() != ours.element_count()) {
        throw Error(ErrorKind::invalid_argument,
                    fmt::format("{} is {} for one kernel and {} for another", ours.name,
                                theirs.type_text(), ours.type_text()),
                    "give them the same array, or give the two arrays different names");
      }
      ensure(!namesake.result.empty(), "a result is expected before there is one");
      array.expected.emplace(ours, namesake.result, state_->tolerance);
    }
  }
}

void UserFixture::save(const std::string& name, const std::filesystem::path& file) const {
  OutputFile output(file);
  save(name, output);
  output.commit();
}

void UserFixture::save(const std::string& name, OutputFile& file) const {
  const Array& array = state_->named(name);
  ensure(!array.result.empty(), "a result is saved before there is one");
  const user::Argument& argument = array.argument;
  const bool is_widened = argument.type == DType::bf16;
  file.write(npy_preamble(is_widened ? DType::f32 : argument.type, argument.shape));
  if (!is_widened) return file.write(array.result);
  file.write(user::make_elements(DType::f32, argument.element_count(), [&](u64 i) {
    return user::element_at<user::BrainHalf>(array.result, i);
  }));
}

std::vector<ArrayOutcome> UserFixture::outcomes() const {
  std::vector<ArrayOutcome> outcomes;
  for (const Array& array : state_->arrays) {
    const user::Argument& argument = array.argument;
    const u64 unwritten = array.is_output() ? array.count_unwritten() : 0;
    outcomes.push_back({.name = argument.name,
                        .type = argument.type,
                        .shape = argument.shape,
                        .elements = argument.element_count(),
                        .is_output = array.is_output(),
                        .is_changed = array.is_output() ? unwritten != argument.element_count()
                                                        : array.is_changed_input,
                        .unwritten = unwritten});
  }
  return outcomes;
}

}  // namespace isotach
