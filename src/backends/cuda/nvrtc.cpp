#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/library.hpp"

namespace isotach::cuda {
namespace {

/// The last major version of CUDA that compiles for an architecture before sm_75.
int last_major_for(int architecture) { return architecture < 50 ? 11 : 12; }

Library load_nvrtc(int architecture, int newest_major) {
  const int best =
      architecture < 75 ? std::min(newest_major, last_major_for(architecture)) : newest_major;
  Library::Search search{
      .folders = cuda_toolkit_folders(),
      .remedy = fmt::format("install NVRTC {}: conda-forge's cuda-nvrtc, or the CUDA toolkit with "
                            "CUDA_HOME set",
                            best)};
  for (int major = best; major >= 12; --major) {
    search.files.push_back(library_file("nvrtc", std::to_string(major)));
  }
  search.files.push_back(library_file("nvrtc", "11.2"));  // the name that all of 11.2 to 11.8 use
  // One that is too new can at least say so.
  for (int major = best + 1; major <= newest_major; ++major) {
    search.files.push_back(library_file("nvrtc", std::to_string(major)));
  }
  return Library(std::move(search));
}

}  // namespace

struct Nvrtc::Api {
  using GetSize = int (*)(void*, std::size_t*);
  using GetBytes = int (*)(void*, char*);

  Library library;

  // clang-format off
  int (*version)(int*, int*) = library["nvrtcVersion"];
  const char* (*error_string)(int) = library["nvrtcGetErrorString"];
  int (*architecture_count)(int*) = library["nvrtcGetNumSupportedArchs"];
  int (*architectures)(int*) = library["nvrtcGetSupportedArchs"];
  int (*create)(void**, const char*, const char*, int, const char* const*, const char* const*) =
      library["nvrtcCreateProgram"];
  int (*destroy)(void**) = library["nvrtcDestroyProgram"];
  int (*compile)(void*, int, const char* const*) = library["nvrtcCompileProgram"];
  GetSize log_size = library["nvrtcGetProgramLogSize"];
  GetBytes log = library["nvrtcGetProgramLog"];
  GetSize cubin_size = library["nvrtcGetCUBINSize"];
  GetBytes cubin = library["nvrtcGetCUBIN"];
  GetSize ptx_size = library["nvrtcGetPTXSize"];
  GetBytes ptx = library["nvrtcGetPTX"];
  // clang-format on

  void check(int result) const {
    if (result == 0) return;
    throw Error(ErrorKind::device, fmt::format("NVRTC failed: {}", error_string(result)),
                "check that it is installed whole, with libnvrtc-builtins beside it");
  }

  std::string fetch(void* program, GetSize get_size, GetBytes get_bytes) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get_bytes(program, bytes.data()));
    return bytes;
  }

  std::string fetch_text(void* program, GetSize get_size, GetBytes get_bytes) const {
    const std::string bytes = fetch(program, get_size, get_bytes);
    return bytes.substr(0, bytes.find('\0'));
  }
};

Nvrtc::Nvrtc(int architecture, int newest_major)
    : api_(std::make_shared<const Api>(Api{load_nvrtc(architecture, newest_major)})) {
  int major = 0;
  int minor = 0;
  api_->check(api_->version(&major, &minor));
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  has_own_cache_ = std::pair(major, minor) >= std::pair(12, 9);

  int count = 0;
  api_->check(api_->architecture_count(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  api_->check(api_->architectures(known.data()));
  std::erase_if(known, [&](int candidate) { return candidate > architecture; });
  if (known.empty()) {
    throw Error(ErrorKind::device,
                fmt::format("{} cannot compile for sm_{}", version_, architecture),
                fmt::format("install NVRTC {}, the last that can, or reach the GPU through vulkan",
                            last_major_for(architecture)));
  }
  const int nearest = std::ranges::max(known);
  gives_ptx_ = nearest != architecture;
  target_flag_ = fmt::format("--gpu-architecture={}_{}", gives_ptx_ ? "compute" : "sm", nearest);
}

std::string Nvrtc::identity() const { return fmt::format("{} {}", version_, target_flag_); }

std::string Nvrtc::compile(const Source& source) const {
  Compilation result = compile_unit({.name = source.name + ".cu",
                                     .text = source.text,
                                     .is_chip_specific = source.is_chip_specific});
  if (!result.succeeded()) throw compile_error(source, result.log);
  return std::move(result.binary);
}

Compilation Nvrtc::compile_unit(const Unit& unit) const {
  std::vector<const char*> names;
  std::vector<const char*> headers;
  for (const auto& [name, text] : unit.headers) {
    names.push_back(name.c_str());
    headers.push_back(text.c_str());
  }
  void* program = nullptr;
  api_->check(api_->create(&program, unit.text.c_str(), unit.name.c_str(),
                           static_cast<int>(headers.size()), headers.data(), names.data()));
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, api_->destroy);

  constexpr int invalid_option = 5;
  constexpr int compilation_error = 6;
  const std::string target = target_flag_ + (unit.is_chip_specific ? "a" : "");
  std::vector<const char*> flags{target.c_str()};
  // Where there is a driver, NVRTC would keep a second copy of all that CompileCache keeps.
  if (has_own_cache_) flags.push_back("--no-cache");
  for (const std::string& flag : unit.flags) flags.push_back(flag.c_str());
  const int status = api_->compile(program, static_cast<int>(flags.size()), flags.data());
  Compilation result{.log = api_->fetch_text(program, api_->log_size, api_->log),
                     .compiler = version_};
  if (status == invalid_option || status == compilation_error) return result;
  api_->check(status);
  result.ptx = api_->fetch_text(program, api_->ptx_size, api_->ptx);
  result.binary = gives_ptx_ ? result.ptx : api_->fetch(program, api_->cubin_size, api_->cubin);
  return result;
}

}  // namespace isotach::cuda
