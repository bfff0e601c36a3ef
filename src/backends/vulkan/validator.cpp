#include <memory>

#include <fmt/format.h>

#include "backends/vulkan/tools.hpp"
#include "base/error.hpp"
#include "base/library.hpp"
#include "base/text.hpp"
#include "base/warnings.hpp"

namespace isotach::vulkan {
namespace {

/// The little that we use of SPIRV-Tools' C interface, so that building needs no header of it.
struct Tools {
  struct Context;
  struct Options;
  struct Binary {
    const std::uint32_t* words;
    std::size_t count;
  };
  struct Diagnostic {
    std::size_t line, column, index;
    const char* text;
  };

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
  void (*destroy_diagnostic)(Diagnostic*) = library["spvDiagnosticDestroy"];
};

std::optional<Tools> load_tools() {
  try {
    return Tools{};
  } catch (const Error& error) {
    warn(fmt::format("{}, so only the structure of SPIR-V is checked", error.problem()));
    return std::nullopt;
  }
}

const char* oldest_environment(std::uint32_t spirv_version) {
  if (spirv_version <= 0x10300) return "vulkan1.1";
  return spirv_version <= 0x10500 ? "vulkan1.2" : "vulkan1.3";
}

}  // namespace

std::optional<std::string> check_spirv(std::span<const std::uint32_t> words, BlockLayout layout) {
  static const std::optional<Tools> tools = load_tools();
  if (!tools) return std::nullopt;

  int environment = 0;
  ensure(tools->parse_environment(oldest_environment(words[1]), &environment),
         "SPIRV-Tools does not know this version of Vulkan");
  const std::unique_ptr<Tools::Context, decltype(tools->destroy_context)> context(
      tools->create_context(environment), tools->destroy_context);
  const std::unique_ptr<Tools::Options, decltype(tools->destroy_options)> options(
      tools->create_options(), tools->destroy_options);
  tools->allow_scalar_layout(options.get(), layout == BlockLayout::scalar);
  tools->allow_local_size_id(options.get(), true);

  Tools::Binary binary{words.data(), words.size()};
  Tools::Diagnostic* found = nullptr;
  const int status = tools->validate(context.get(), options.get(), &binary, &found);
  const std::unique_ptr<Tools::Diagnostic, decltype(tools->destroy_diagnostic)> diagnostic(
      found, tools->destroy_diagnostic);
  if (status == 0) return std::nullopt;
  return diagnostic ? std::string(trim(diagnostic->text)) : fmt::format("error {}", status);
}

}  // namespace isotach::vulkan
