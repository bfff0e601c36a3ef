#include "fuzz.hpp"
#include "user/wgsl_rewrite.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace isotach;
  using namespace user::wgsl;
  fuzz::may_refuse([&] {
    const Defines defines{{"N", "8"}};
    const std::string text(fuzz::as_text(data, size));
    const Declarations module =
        parse_declarations(fill_placeholders(text, "input.wgsl", defines), "input.wgsl");
    fuzz::may_refuse([&] { apply_defines(module, defines); });

    // Types and constants are parsed only when they are asked for.
    for (const Declaration& declaration : module.all) {
      Constants constants(module);
      Types types(module, constants);
      fuzz::may_refuse([&] {
        constants.attribute(declaration, "binding");
        if (declaration.is_entry_point()) specialise(module, declaration);
        if (declaration.kind == Declaration::Kind::constant) constants.evaluate(declaration.value);
        if (!declaration.type.empty()) types.resolve(declaration.type);
      });
    }
  });
  return 0;
}
