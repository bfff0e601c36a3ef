#include <memory>

#include <fmt/format.h>

#include "backends/vulkan/tools.hpp"
#include "base/error.hpp"
#include "base/library.hpp"
#include "base/text.hpp"
#include "base/warnings.hpp"

// The little that we use of SPIRV-Tools' C interface is declared here, so that building needs no
// header of it.
namespace isotach::vulkan {
namespace {

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

struct Binary {
  const std::uint32_t* words;
  std::size_t count;
};

struct Tools {
  struct Context;
  struct Options;
  struct Text {
    const char* characters;
    std::size_t length;
  };
  struct Diagnostic {
    std::size_t line, column, index;
    const char* text;
  };

  static constexpr std::uint32_t indented = 1U << 3U;
  static constexpr std::uint32_t without_header = 1U << 5U;
  static constexpr std::uint32_t with_friendly_names = 1U << 6U;

  Library library{{.files = {library_file("SPIRV-Tools"), library_file("SPIRV-Tools-shared")},
                   .remedy = "install SPIRV-Tools"}};

  bool (*parse_environment)(const char*, int*) = library["spvParseTargetEnv"];
  Context* (*create_context)(int) = library["spvContextCreate"];
  void (*destroy_context)(Context*) = library["spvContextDestroy"];
  Options* (*create_options)() = library["spvValidatorOptionsCreate"];
  void (*destroy_options)(Options*) = library["spvValidatorOptionsDestroy"];
  void (*allow_scalar_layout)(Options*, bool) = library["spvValidatorOptionsSetScalarBlockLayout"];
  void (*allow_local_size_id)(Options*, bool) = library["spvValidatorOptionsSetAllowLocalSizeId"];
  int (*validate)(const Context*, const Options*, Binary*,
                  Diagnostic**) = library["spvValidateWithOptions"];
  int (*to_text)(const Context*, const std::uint32_t*, std::size_t, std::uint32_t, Text**,
                 Diagnostic**) = library["spvBinaryToText"];
  int (*to_binary)(const Context*, const char*, std::size_t, Binary**,
                   Diagnostic**) = library["spvTextToBinary"];
  void (*destroy_text)(Text*) = library["spvTextDestroy"];
  void (*destroy_binary)(Binary*) = library["spvBinaryDestroy"];
  void (*destroy_diagnostic)(Diagnostic*) = library["spvDiagnosticDestroy"];

  int environment_for(std::uint32_t spirv_version) const {
    const char* name = spirv_version <= 0x10300   ? "vulkan1.1"
                       : spirv_version <= 0x10500 ? "vulkan1.2"
                                                  : "vulkan1.3";
    int environment = 0;
    ensure(parse_environment(name, &environment),
           "SPIRV-Tools does not know this version of Vulkan");
    return environment;
  }

  /// Makes one call that takes a context and may leave a diagnostic, and says what went wrong.
  template <class Call>
  std::optional<std::string> fault_of(std::uint32_t spirv_version, const Call& call) const {
    const Handle<Context> context(create_context(environment_for(spirv_version)), destroy_context);
    Diagnostic* found = nullptr;
    const int status = call(context.get(), &found);
    const Handle<Diagnostic> diagnostic(found, destroy_diagnostic);
    if (status == 0) return std::nullopt;
    return diagnostic ? std::string(trim(diagnostic->text)) : fmt::format("error {}", status);
  }
};

const Tools& tools() {
  static const Tools loaded;
  return loaded;
}

struct OptimiserTools {
  struct Optimiser;
  struct Options;

  Library library{{.files = {library_file("SPIRV-Tools-opt")}, .remedy = "install SPIRV-Tools"}};

  Optimiser* (*create)(int) = library["spvOptimizerCreate"];
  void (*destroy)(Optimiser*) = library["spvOptimizerDestroy"];
  void (*aim_for_speed)(Optimiser*) = library["spvOptimizerRegisterPerformancePasses"];
  int (*run)(Optimiser*, const std::uint32_t*, std::size_t, Binary**,
             Options*) = library["spvOptimizerRun"];
  Options* (*create_options)() = tools().library["spvOptimizerOptionsCreate"];
  void (*destroy_options)(Options*) = tools().library["spvOptimizerOptionsDestroy"];
  void (*validate_first)(Options*, bool) = tools().library["spvOptimizerOptionsSetRunValidator"];
};

bool can_validate() {
  try {
    tools();
    return true;
  } catch (const Error& error) {
    warn(fmt::format("{}, so only the structure of SPIR-V is checked", error.problem()));
    return false;
  }
}

[[noreturn]] void refuse(std::string_view action, std::string_view fault) {
  throw Error(ErrorKind::compile, fmt::format("SPIRV-Tools cannot {} a module: {}", action, fault),
              "install a newer SPIRV-Tools");
}

Spirv take_words(Binary* made) {
  const Handle<Binary> binary(made, tools().destroy_binary);
  return {binary->words, binary->words + binary->count};
}

}  // namespace

std::optional<std::string> check_spirv(std::span<const std::uint32_t> words, BlockLayout layout) {
  static const bool is_installed = can_validate();
  if (!is_installed) return std::nullopt;

  const Handle<Tools::Options> options(tools().create_options(), tools().destroy_options);
  tools().allow_scalar_layout(options.get(), layout == BlockLayout::scalar);
  tools().allow_local_size_id(options.get(), true);
  Binary binary{words.data(), words.size()};
  return tools().fault_of(words[1], [&](auto* context, auto** diagnostic) {
    return tools().validate(context, options.get(), &binary, diagnostic);
  });
}

std::string disassemble(std::span<const std::uint32_t> words, IdNames names) {
  const std::uint32_t style =
      Tools::without_header |
      (names == IdNames::friendly ? Tools::with_friendly_names | Tools::indented : 0);
  Tools::Text* made = nullptr;
  const auto fault = tools().fault_of(words[1], [&](auto* context, auto** diagnostic) {
    return tools().to_text(context, words.data(), words.size(), style, &made, diagnostic);
  });
  if (fault) refuse("read", *fault);
  const Handle<Tools::Text> text(made, tools().destroy_text);
  return {text->characters, text->length};
}

Spirv assemble(std::string_view text, std::uint32_t version) {
  Binary* made = nullptr;
  const auto fault = tools().fault_of(version, [&](auto* context, auto** diagnostic) {
    return tools().to_binary(context, text.data(), text.size(), &made, diagnostic);
  });
  if (fault) refuse("assemble", *fault);
  Spirv words = take_words(made);
  words[1] = version;  // in place of the newest that its environment has
  return words;
}

Spirv optimise(std::span<const std::uint32_t> words) {
  static const OptimiserTools api;
  const Handle<OptimiserTools::Optimiser> optimiser(api.create(tools().environment_for(words[1])),
                                                    api.destroy);
  const Handle<OptimiserTools::Options> options(api.create_options(), api.destroy_options);
  api.aim_for_speed(optimiser.get());
  api.validate_first(options.get(), false);  // wgpu's modules run, but do not pass
  Binary* made = nullptr;
  const int status = api.run(optimiser.get(), words.data(), words.size(), &made, options.get());
  if (status != 0) refuse("optimise", fmt::format("error {}", status));
  return take_words(made);
}

}  // namespace isotach::vulkan
