#include "user/glsl.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "backends/vulkan/tools.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "user/spirv_constants.hpp"

namespace isotach::user {
namespace {

namespace fs = std::filesystem;
using Macros = std::map<std::string, std::string>;

constexpr std::size_t deepest_include = 64;
constexpr std::size_t most_includes = 10'000;
constexpr std::string_view constant_keyword = "constant_id";

/// Whether preprocessed text holds `layout(constant_id = ...) const TYPE name = ...`.
bool declares_constant(std::string_view text, std::string_view name) {
  for (std::string_view statement : split(text, ';')) {
    const std::size_t keyword = statement.find(constant_keyword);
    const std::size_t layout_end = statement.find(')', keyword);
    const std::size_t equals = statement.find('=', layout_end);
    if (equals == std::string_view::npos) continue;
    statement = trim(statement.substr(0, equals));
    if (statement.substr(statement.find_last_of(" \t\n") + 1) == name) return true;
  }
  return false;
}

/// A file and those it includes. Each is read once, so what is compiled is what the key holds.
class Unit {
 public:
  explicit Unit(const CompileRequest& request) : folders_(request.include_folders) {
    files_.push_back({request.file.string(), read_source(request.file)});
  }

  /// The output of one of shaderc's steps, or nothing if it fails.
  std::optional<std::string> attempt(vulkan::GlslResult (*step)(const vulkan::GlslJob&),
                                     const Macros& macros) {
    includes_ = 0;
    include_error_.reset();
    vulkan::GlslResult result =
        step({&files_.front(), macros,
              [this](const vulkan::Include& include) -> const vulkan::GlslFile& {
                return answer(include);
              }});
    log_ = std::move(result.log);
    return std::move(result.output);
  }

  std::string run(vulkan::GlslResult (*step)(const vulkan::GlslJob&), const Macros& macros) {
    if (std::optional<std::string> output = attempt(step, macros)) return *std::move(output);
    // The log goes on with the failed include's consequences. Its start gives the file and line.
    if (include_error_) {
      const std::string_view log = log_;
      const std::string_view before = log.substr(0, log.find(": error: '#include'"));
      throw Error(
          ErrorKind::compile,
          fmt::format("{}: {}", before.substr(before.rfind('\n') + 1), include_error_->problem()),
          include_error_->remedy());
    }
    throw Error(ErrorKind::compile,
                fmt::format("'{}' does not compile as GLSL:\n{}", files_.front().path, trim(log_)),
                "correct it, or give the -D and -I that it needs");
  }

  const std::deque<vulkan::GlslFile>& files() const { return files_; }

 private:
  const vulkan::GlslFile& answer(const vulkan::Include& include) {
    try {
      check_limits(include);
      return load(find(include));
    } catch (const Error& error) {
      if (!include_error_) include_error_ = error;
      throw;
    }
  }

  // A guarded file may well include itself, so only depth tells of a recursion without end.
  void check_limits(const vulkan::Include& include) {
    if (include.depth > deepest_include) {
      throw Error(ErrorKind::compile,
                  fmt::format("the include of '{}' is recursive, or nested over {} deep",
                              include.name, deepest_include),
                  "guard the file with #ifndef, or remove the cycle");
    }
    if (++includes_ > most_includes || include_error_) {
      throw Error(ErrorKind::compile, fmt::format("there are over {} includes", most_includes),
                  "guard the files with #ifndef");
    }
  }

  fs::path find(const vulkan::Include& include) const {
    std::vector<fs::path> folders = folders_;
    if (include.is_quoted) folders.insert(folders.begin(), fs::path(include.from).parent_path());
    for (const fs::path& folder : folders) {
      std::error_code ignored;
      if (fs::is_regular_file(folder / include.name, ignored)) return folder / include.name;
    }
    throw Error(ErrorKind::compile, fmt::format("the include '{}' was not found", include.name),
                "give its folder with -I");
  }

  const vulkan::GlslFile& load(const fs::path& path) {
    const auto found = std::ranges::find(files_, path.string(), &vulkan::GlslFile::path);
    if (found != files_.end()) return *found;
    std::string text = read_file(path, 16 * mib);  // unlike a kernel, it may be empty
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
      text.erase(0, mark.size());
    return files_.emplace_back(vulkan::GlslFile{path.string(), std::move(text)});
  }

  std::vector<fs::path> folders_;
  std::deque<vulkan::GlslFile> files_;
  std::size_t includes_ = 0;
  std::optional<Error> include_error_;
  std::string log_;
};

/// The defines that name no specialisation constant. A declaration may lie in an included file,
/// behind an #if or inside a macro, so the preprocessor is asked what it sees without each one.
Macros find_macros(Unit& unit, Macros defines) {
  std::erase_if(defines, [](const auto& define) { return spirv::is_constant_id(define.first); });
  std::optional<std::string> seen = unit.attempt(vulkan::preprocess_glsl, defines);
  if (!seen) {
    // A constant's value need not be a token of GLSL: a 64-bit one without a suffix is not.
    const std::string bare = unit.attempt(vulkan::preprocess_glsl, {}).value_or("");
    std::erase_if(defines,
                  [&](const auto& define) { return declares_constant(bare, define.first); });
    seen = unit.run(vulkan::preprocess_glsl, defines);
  }
  if (seen->find(constant_keyword) == std::string::npos) return defines;

  Macros macros = defines;
  for (const auto& define : defines) {
    Macros others = defines;
    others.erase(define.first);
    const std::optional<std::string> text = unit.attempt(vulkan::preprocess_glsl, others);
    if (text && declares_constant(*text, define.first)) macros.erase(define.first);
  }
  if (macros != defines) unit.run(vulkan::preprocess_glsl, macros);  // may include other files
  return macros;
}

std::string cache_key(const Unit& unit, const Macros& macros) {
  std::string key = fmt::format("user's GLSL, {}\n", vulkan::glsl_compiler_identity());
  const auto add = [&](std::string_view kind, std::string_view name, std::string_view text) {
    key += fmt::format("{} {} {} {}\n{}\n", kind, name.size(), text.size(), name, text);
  };
  for (const auto& [name, value] : macros) add("macro", name, value);
  for (const vulkan::GlslFile& file : unit.files()) add("file", file.path, file.text);
  return key;
}

}  // namespace

TranslatedGlsl translate_glsl(const CompileRequest& request, const CompileCache& cache) {
  Unit unit(request);
  const Macros macros = find_macros(unit, request.defines);
  const std::string key = cache_key(unit, macros);
  std::optional<std::string> spirv = cache.find(key);
  if (!spirv) {
    spirv = unit.run(vulkan::compile_glsl, macros);
    cache.store(key, *spirv);
  }
  TranslatedGlsl translated{.spirv = *std::move(spirv)};
  for (const vulkan::GlslFile& file : unit.files()) translated.files.emplace_back(file.path);
  return translated;
}

}  // namespace isotach::user
