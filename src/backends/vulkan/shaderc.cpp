#include "backends/vulkan/shaderc.hpp"

#include <shaderc/shaderc.h>

#include <array>
#include <cstring>
#include <deque>

#include <fmt/format.h>

#include "base/library.hpp"

namespace isotach::vulkan {
namespace {

/// Answers shaderc's requests for files, and keeps the answers until the job is done.
class Includer {
 public:
  explicit Includer(const GlslJob& job) : job_(job) {}

  static shaderc_include_result* resolve(void* self, const char* name, int type, const char* from,
                                         std::size_t depth) {
    return static_cast<Includer*>(self)->answer(
        {name, type == shaderc_include_type_relative, from, depth});
  }
  static void release(void* /*self*/, shaderc_include_result* /*answer*/) {}

 private:
  shaderc_include_result* answer(const Include& include) {
    const GlslFile* file = nullptr;
    try {
      file = &job_.include(include);
    } catch (const std::exception& error) {
      file = &failures_.emplace_back(GlslFile{.text = error.what()});  // no path means failure
    }
    return &answers_.emplace_back(shaderc_include_result{file->path.data(), file->path.size(),
                                                         file->text.data(), file->text.size()});
  }

  const GlslJob& job_;
  std::deque<GlslFile> failures_;
  std::deque<shaderc_include_result> answers_;
};

}  // namespace

struct Shaderc::Api {
  Library library{
      {.files = {library_file("shaderc", "1"), library_file("shaderc_shared", "1"),
                 library_file("shaderc_shared")},
       .remedy = "install a working shaderc, as scripts/run does when it finds micromamba"}};

#define ISOTACH_LOAD(name) decltype(&shaderc_##name) name = library["shaderc_" #name]
  ISOTACH_LOAD(compile_into_preprocessed_text);
  ISOTACH_LOAD(compile_into_spv);
  ISOTACH_LOAD(compile_options_add_macro_definition);
  ISOTACH_LOAD(compile_options_initialize);
  ISOTACH_LOAD(compile_options_release);
  ISOTACH_LOAD(compile_options_set_include_callbacks);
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

const Shaderc& Shaderc::instance() {
  static const Shaderc& loaded = *new Shaderc;  // never destroyed, for the same reason as vk()
  return loaded;
}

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
  const GlslFile file{source.name + ".comp", source.text};
  GlslResult result = translate({.file = &file}, Output::vulkan_1_1);
  if (!result.output) throw compile_error(source, result.log);
  return *std::move(result.output);
}

bool Shaderc::has_extension(std::string_view name) const {
  const GlslFile file{
      "probe.comp", fmt::format("#version 450\n#extension {} : require\nvoid main() {{}}\n", name)};
  return translate({.file = &file}, Output::vulkan_1_1).output.has_value();
}

GlslResult Shaderc::translate(const GlslJob& job, Output output) const {
  const std::unique_ptr<shaderc_compile_options, decltype(api_->compile_options_release)> options(
      api_->compile_options_initialize(), api_->compile_options_release);
  api_->compile_options_set_target_env(options.get(), shaderc_target_env_vulkan,
                                       output == Output::vulkan_1_1
                                           ? shaderc_env_version_vulkan_1_1
                                           : shaderc_env_version_vulkan_1_2);
  for (const auto& [name, value] : job.macros) {
    api_->compile_options_add_macro_definition(options.get(), name.data(), name.size(),
                                               value.data(), value.size());
  }
  Includer includer(job);
  if (job.include) {
    api_->compile_options_set_include_callbacks(options.get(), Includer::resolve, Includer::release,
                                                &includer);
  }
  const auto run =
      output == Output::text ? api_->compile_into_preprocessed_text : api_->compile_into_spv;
  const std::unique_ptr<shaderc_compilation_result, decltype(api_->result_release)> result(
      run(api_->compiler.get(), job.file->text.data(), job.file->text.size(),
          shaderc_compute_shader, job.file->path.c_str(), "main", options.get()),
      api_->result_release);
  if (!result) return {.log = "shaderc ran out of memory"};
  if (api_->result_get_compilation_status(result.get()) != shaderc_compilation_status_success) {
    return {.log = api_->result_get_error_message(result.get())};
  }
  return {std::string(api_->result_get_bytes(result.get()), api_->result_get_length(result.get()))};
}

std::string glsl_compiler_identity() { return Shaderc::instance().identity(); }

GlslResult preprocess_glsl(const GlslJob& job) {
  return Shaderc::instance().translate(job, Shaderc::Output::text);
}

GlslResult compile_glsl(const GlslJob& job) {
  GlslResult result = Shaderc::instance().translate(job, Shaderc::Output::vulkan_1_1);
  // glslang names the version of SPIR-V when that is what stands in the way.
  if (result.log.find("SPIR-V") == std::string::npos) return result;
  return Shaderc::instance().translate(job, Shaderc::Output::vulkan_1_2);
}

}  // namespace isotach::vulkan
