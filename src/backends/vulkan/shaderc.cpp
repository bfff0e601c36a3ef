#include "backends/vulkan/shaderc.hpp"

#include <shaderc/shaderc.h>

#include <array>
#include <cstring>

#include <fmt/format.h>

#include "base/library.hpp"

namespace isotach::vulkan {

struct Shaderc::Api {
  Library library{{.files = {library_file("shaderc", "1"), library_file("shaderc_shared", "1"),
                             library_file("shaderc_shared")},
                   .remedy = "install shaderc (libshaderc1 on Debian)"}};

#define ISOTACH_LOAD(name) decltype(&shaderc_##name) name = library["shaderc_" #name]
  ISOTACH_LOAD(compile_into_spv);
  ISOTACH_LOAD(compile_options_initialize);
  ISOTACH_LOAD(compile_options_release);
  ISOTACH_LOAD(compile_options_set_target_env);
  ISOTACH_LOAD(compiler_initialize);
  ISOTACH_LOAD(compiler_release);
  ISOTACH_LOAD(result_get_bytes);
  ISOTACH_LOAD(result_get_compilation_status);
  ISOTACH_LOAD(result_get_error_message);
  ISOTACH_LOAD(result_get_length);
  ISOTACH_LOAD(result_release);
#undef ISOTACH_LOAD

  std::unique_ptr<shaderc_compiler, decltype(compiler_release)> compiler{compiler_initialize(),
                                                                         compiler_release};
};

Shaderc::Shaderc() : api_(std::make_shared<const Api>()) {
  // The third word of a module says what made it. This first compile also builds glslang's tables
  // of built-in functions, which would otherwise fall to the first real kernel.
  const std::string module = compile({.name = "probe", .text = "#version 450\nvoid main() {}\n"});
  std::array<std::uint32_t, 3> header{};
  std::memcpy(header.data(), module.data(), sizeof header);
  version_ = fmt::format("shaderc, glslang generator {}", header[2] & 0xFFFFU);
}

std::string Shaderc::identity() const { return version_ + ", vulkan1.1, unoptimised"; }

std::string Shaderc::compile(const Source& source) const {
  const std::unique_ptr<shaderc_compile_options, decltype(api_->compile_options_release)> options(
      api_->compile_options_initialize(), api_->compile_options_release);
  api_->compile_options_set_target_env(options.get(), shaderc_target_env_vulkan,
                                       shaderc_env_version_vulkan_1_1);
  const std::unique_ptr<shaderc_compilation_result, decltype(api_->result_release)> result(
      api_->compile_into_spv(api_->compiler.get(), source.text.data(), source.text.size(),
                             shaderc_compute_shader, (source.name + ".comp").c_str(), "main",
                             options.get()),
      api_->result_release);
  if (!result) throw compile_error(source, "shaderc ran out of memory");
  if (api_->result_get_compilation_status(result.get()) != shaderc_compilation_status_success) {
    throw compile_error(source, api_->result_get_error_message(result.get()));
  }
  return {api_->result_get_bytes(result.get()), api_->result_get_length(result.get())};
}

}  // namespace isotach::vulkan
