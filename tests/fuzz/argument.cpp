#include "user/argument.hpp"

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach;
  fuzz::may_refuse([&] {
    const user::Argument argument = user::parse_argument(fuzz::as_text(data, size));
    argument.type_text();

    // A path that the fuzzer made up is never opened.
    using enum user::Argument::Contents;
    const auto contents = argument.contents;
    const bool is_generated = contents == random || contents == filled || contents == iota;
    if (contents == numbers) user::contents_of(argument, 0);
    if (is_generated && argument.array_bytes() <= 4 * kib)
      ensure(user::contents_of(argument, 0).size() == argument.array_bytes(),
             "an array has the wrong size");
  });
  return 0;
}
