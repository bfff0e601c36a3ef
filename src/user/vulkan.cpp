#include <fmt/format.h>

#include "backends/vulkan/tools.hpp"
#include "base/files.hpp"
#include "user/frontend.hpp"
#include "user/glsl.hpp"
#include "user/spirv_constants.hpp"
#include "user/spirv_interface.hpp"

namespace isotach::user {

CompiledKernel compile_vulkan(const CompileRequest& request, const Target& /*target*/,
                              const CompileCache& cache) {
  const TranslatedGlsl input =
      request.file.extension() == ".spv"
          ? TranslatedGlsl{read_file(request.file, 16 * mib), {request.file}}
          : translate_glsl(request, cache);
  spirv::Binary binary(request.file.string(), input.spirv);
  const spirv::Entry entry = spirv::find_entry(binary, request.entry);
  // What this device in particular lacks is found as the module is loaded.
  if (const auto fault = vulkan::check_spirv(binary.words(), vulkan::BlockLayout::scalar)) {
    binary.refuse(ErrorKind::compile, fmt::format("is not valid SPIR-V for Vulkan:\n{}", *fault),
                  "correct it, or compile it again for Vulkan");
  }
  const Dim3 threads = spirv::specialise(binary, entry, request);

  CompiledKernel kernel = spirv::reflect(binary, entry);
  Module& module = kernel.module;
  module.name = binary.file();
  module.dialect = Dialect::glsl;
  module.code.assign(reinterpret_cast<const char*>(binary.words().data()),
                     binary.words().size_bytes());
  module.entry = entry.name;
  module.threads = threads;
  kernel.files = input.files;
  return kernel;
}

}  // namespace isotach::user
