#include "backends/hip/hiprtc.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace isotach::hip {
namespace {

struct Comgr {
  Library library = load_comgr();

  void (*version)(std::size_t*, std::size_t*) = library["amd_comgr_get_version"];
  int (*isa_count)(std::size_t*) = library["amd_comgr_get_isa_count"];
  int (*isa_name)(std::size_t, const char**) = library["amd_comgr_get_isa_name"];

  /// Each is the end of a name such as "amdgcn-amd-amdhsa--gfx942".
  std::vector<std::string_view> chips() const {
    std::size_t count = 0;
    isa_count(&count);
    std::vector<std::string_view> found;
    for (std::size_t i = 0; i < count; ++i) {
      const char* name = "";
      isa_name(i, &name);
      const std::string_view isa = name;
      if (const auto at = isa.find("gfx"); at != std::string_view::npos)
        found.push_back(isa.substr(at));
    }
    return found;
  }
};

/// hiprtc crashes on a chip that it does not know, and always calls itself version 9.0.
std::string checked_amd_version(const std::string& chip) {
  const Comgr comgr;
  std::size_t major = 0;
  std::size_t minor = 0;
  comgr.version(&major, &minor);
  std::string version = fmt::format("hiprtc on comgr {}.{}", major, minor);
  const std::vector<std::string_view> known = comgr.chips();
  if (std::ranges::find(known, chip) != known.end()) return version;
  throw Error(ErrorKind::unsupported, fmt::format("{} cannot compile for '{}'", version, chip),
              fmt::format("install a newer ROCm, or name one of {}", fmt::join(known, ", ")));
}

}  // namespace

struct Hiprtc::Api {
  using GetSize = int (*)(void*, std::size_t*);
  using GetBytes = int (*)(void*, char*);

  Functions functions;

  // clang-format off
  int (*version)(int*, int*) = functions["hiprtcVersion"];
  const char* (*error_string)(int) = functions["hiprtcGetErrorString"];
  int (*create)(void**, const char*, const char*, int, const char**, const char**) =
      functions["hiprtcCreateProgram"];
  int (*destroy)(void**) = functions["hiprtcDestroyProgram"];
  int (*compile)(void*, int, const char**) = functions["hiprtcCompileProgram"];
  GetSize log_size = functions["hiprtcGetProgramLogSize"];
  GetBytes log = functions["hiprtcGetProgramLog"];
  GetSize code_size = functions["hiprtcGetCodeSize"];
  GetBytes code = functions["hiprtcGetCode"];
  // clang-format on

  void check(int result) const {
    if (result == 0) return;
    throw Error(ErrorKind::device, fmt::format("hiprtc failed: {}", error_string(result)),
                "check that it is installed whole, and that the temporary folder can be written");
  }

  std::string fetch(void* program, GetSize get_size, GetBytes get_bytes) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) check(get_bytes(program, bytes.data()));
    return bytes;
  }
};

Hiprtc::Hiprtc(const std::string& chip, Platform platform)
    : api_(std::make_shared<const Api>(Api{Functions(platform, "hiprtc")})) {
  if (platform == Platform::amd) {
    version_ = checked_amd_version(chip);
    target_flag_ = "--offload-arch=" + chip;
    return;
  }
  int major = 0;
  int minor = 0;
  api_->check(api_->version(&major, &minor));
  version_ = fmt::format("hiprtc on NVRTC {}.{}", major, minor);
  target_flag_ = "--gpu-architecture=" + chip;
}

std::string Hiprtc::identity() const { return fmt::format("{} {}", version_, target_flag_); }

std::string Hiprtc::compile(const Source& source) const {
  Compilation result = compile_unit({.name = source.name + ".hip", .text = source.text});
  if (!result.succeeded()) throw compile_error(source, result.log);
  return std::move(result.binary);
}

Compilation Hiprtc::compile_unit(const Unit& unit) const {
  std::vector<const char*> names;
  std::vector<const char*> headers;
  for (const auto& [name, text] : unit.headers) {
    names.push_back(name.c_str());
    headers.push_back(text.empty() ? "\n" : text.c_str());  // hiprtc refuses an empty one
  }
  const std::string name = std::filesystem::path(unit.name).filename().string();
  void* program = nullptr;
  api_->check(api_->create(&program, unit.text.c_str(), name.c_str(),
                           static_cast<int>(headers.size()), headers.data(), names.data()));
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, api_->destroy);

  constexpr int invalid_option = 5;
  constexpr int compilation_error = 6;
  std::vector<const char*> flags{target_flag_.c_str()};
  for (const std::string& flag : unit.flags) flags.push_back(flag.c_str());
  const int status = api_->compile(program, static_cast<int>(flags.size()), flags.data());
  Compilation result{.log = api_->fetch(program, api_->log_size, api_->log), .compiler = version_};
  std::erase(result.log, '\0');
  if (status == invalid_option || status == compilation_error) return result;
  api_->check(status);
  result.binary = api_->fetch(program, api_->code_size, api_->code);
  return result;
}

}  // namespace isotach::hip
