#include "user/cuda_toolkit.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/library.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace isotach::user {
namespace fs = std::filesystem;
namespace {

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots = cuda_toolkit_folders();
  for (fs::path& root : roots) root = root.parent_path();
  return roots;
}

std::optional<fs::path> find_nvcc() {
  std::vector<fs::path> candidates;
  if (const auto named = environment("ISOTACH_NVCC")) {
    candidates.emplace_back(*named);
  } else {
    if (const auto found = find_on_path("nvcc")) candidates.push_back(*found);
    for (const fs::path& root : toolkit_roots()) candidates.push_back(root / "bin" / "nvcc");
  }
  for (const fs::path& candidate : candidates) {
    std::error_code error;
    if (!fs::is_regular_file(candidate, error)) continue;
    // nvcc looks for the rest of itself beside the name that it was started by, so links to it are
    // followed. A link to a wrapper such as ccache needs its name.
    const fs::path real = fs::canonical(candidate, error);
    return real.filename() == "nvcc" ? real : fs::absolute(candidate, error);
  }
  return std::nullopt;
}

std::vector<fs::path> find_headers(const std::optional<fs::path>& nvcc) {
  std::vector<fs::path> roots = toolkit_roots();
  if (nvcc) roots.insert(roots.begin(), nvcc->parent_path().parent_path());
  for (const fs::path& root : roots) {
    for (const char* folder :
         {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
      std::error_code error;
      // Debian's are in /usr/include, where NVRTC would also find the host's headers.
      if (!fs::exists(root / folder / "cuda_fp16.h", error) ||
          fs::exists(root / folder / "stdio.h", error)) {
        continue;
      }
      return {root / folder, root / folder / "cccl"};
    }
  }
  return {};
}

std::string stamp(const fs::path& file) {
  std::error_code ignored;
  return fmt::format("{} {} {}\n", file.string(), fs::file_size(file, ignored),
                     fs::last_write_time(file, ignored).time_since_epoch().count());
}

/// " 13.0", from the comment that PTX opens with.
std::string release_of(std::string_view ptx) {
  constexpr std::string_view before = ", release";
  const std::size_t at = ptx.find(before);
  if (at == std::string_view::npos) return "";
  ptx.remove_prefix(at + before.size());
  return std::string(ptx.substr(0, ptx.find_first_of(",\n")));
}

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

CudaToolkit::CudaToolkit() : nvcc(find_nvcc()), header_folders(find_headers(nvcc)) {}

std::string CudaToolkit::identity() const {
  std::string lines = nvcc ? stamp(*nvcc) : "";
  if (!header_folders.empty()) lines += stamp(header_folders.front() / "cuda_fp16.h");
  for (const char* variable : {"NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    lines += environment(variable).value_or("") + '\n';
  return lines;
}

cuda::Compilation CudaToolkit::compile(const std::string& text, const CudaOptions& options,
                                       int architecture) const {
  if (!nvcc) internal_error("there is no nvcc to run");
  const TemporaryFolder scratch;
  const fs::path unit = scratch.path() / "isotach-unit";
  OutputFile source(unit.string() + ".cu");
  source.write(text);
  source.commit();

  // --keep leaves the PTX, so that one run gives both.
  Command command{.program = *nvcc,
                  .arguments = {"--cubin", fmt::format("--gpu-architecture=sm_{}", architecture),
                                "--keep", "--keep-dir", scratch.path().string(), "-o",
                                unit.string() + ".bin", unit.string() + ".cu"},
                  .environment = {{"LC_ALL", "C"}, {"TMPDIR", scratch.path().string()}}};
  command.arguments.insert(command.arguments.end(), options.nvcc_flags.begin(),
                           options.nvcc_flags.end());
  // nvcc splits its arguments at commas and hands them to a shell, so it is not shown the user's
  // paths, only links to them.
  const auto link = [&](std::size_t i) { return scratch.path() / fmt::format("folder-{}-", i); };
  for (std::size_t i = 0; i < options.folders.size(); ++i) {
    std::error_code error;
    fs::create_directory_symlink(options.folders[i], link(i), error);
    if (error) {
      throw Error(ErrorKind::file,
                  fmt::format("cannot make the link '{}': {}", link(i).string(), error.message()),
                  "set TMPDIR to a folder that can hold links");
    }
    command.arguments.push_back("-I" + link(i).string());
  }

  const Finished finished = run_process(command);
  cuda::Compilation result{.log = finished.output + finished.errors};
  for (std::size_t i = 0; i < options.folders.size(); ++i)
    replace_all(result.log, link(i).string(), options.folders[i].string());
  if (finished.exit_code != 0) return result;
  result.ptx = read_file(unit.string() + ".ptx");
  result.binary = read_file(unit.string() + ".bin");
  result.compiler = "nvcc" + release_of(result.ptx);
  return result;
}

}  // namespace isotach::user
