#include "user/cuda.hpp"

#include <algorithm>

#include "user/cuda_compiler.hpp"
#include "user/cuda_signature.hpp"

namespace isotach::user {
namespace {

CudaModule parsed(cuda::Compilation compilation, const CompileRequest& request) {
  return {parse_ptx(compilation.ptx, "the PTX of " + request.file.string()),
          std::move(compilation)};
}

// Only a probe shows the types of an extern "C" kernel, and only compiling shows that a kernel is
// one. So the first compilation guesses what to probe, and later ones are told.
CudaModule compile_with_types(const CudaCompiler& compiler, const CompileRequest& request) {
  if (needs_probe(request.entry)) return parsed(compiler.compile(request.entry), request);

  const std::string question = "probe for " + request.entry;
  const std::optional<std::string> known = compiler.recall(question);
  const std::string probed =
      known.value_or(compiler.sources().mentions("extern \"C\"") ? request.entry : "");
  std::optional<cuda::Compilation> first;
  if (!probed.empty()) first = compiler.try_probe(probed);
  const bool has_probe = first.has_value();
  CudaModule compiled = parsed(first ? *std::move(first) : compiler.compile(""), request);

  const std::string name = choose_entry(compiled.ptx, request).name;
  if (name.starts_with("_Z") || name == probed) {
    if (!known) compiler.remember(question, has_probe ? probed : "");
    return compiled;
  }
  if (known && known->empty()) return compiled;
  // This fails for one in a namespace, which its symbol does not tell. The PTX must then do.
  std::optional<cuda::Compilation> second = compiler.try_probe(name);
  compiler.remember(question, second ? name : "");
  return second ? parsed(*std::move(second), request) : compiled;
}

}  // namespace

CudaModule compile_cuda_module(const CompileRequest& request, const Target& target,
                               const CompileCache& cache) {
  if (request.file.extension() == ".ptx") {
    std::string text = read_source(request.file);
    // The assembler refuses anything but ASCII, even in a comment.
    std::ranges::replace_if(text, [](unsigned char c) { return c > 127; }, '?');
    return {parse_ptx(text, request.file.string()), {.ptx = text, .binary = text}};
  }
  const CudaCompiler compiler(request, target, cache);
  CudaModule compiled = compile_with_types(compiler, request);
  compiled.sources = compiler.sources().files;
  compiled.sources.front().path = request.file;
  return compiled;
}

CompiledKernel compile_cuda(const CompileRequest& request, const Target& target,
                            const CompileCache& cache) {
  CudaModule compiled = compile_cuda_module(request, target, cache);
  CompiledKernel kernel = describe_kernel(compiled.ptx, request);
  kernel.module.code = std::move(compiled.output.binary);
  kernel.ptx = std::move(compiled.output.ptx);
  for (const CudaSources::File& file : compiled.sources) kernel.files.push_back(file.path);
  if (kernel.files.empty()) kernel.files = {request.file};
  return kernel;
}

}  // namespace isotach::user
