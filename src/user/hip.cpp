#include "user/hip.hpp"

#include <algorithm>
#include <utility>

#include "backends/hip/code_object.hpp"
#include "user/cuda_signature.hpp"
#include "user/hip_compiler.hpp"

namespace isotach::user {
namespace {

/// A code object tells sizes and which arguments are pointers, but no types.
PtxVariable variable_of(const hip::KernelArgument& argument) {
  const bool is_pointer = argument.kind == "global_buffer";
  return {
      .bytes = argument.bytes, .is_array = !is_pointer, .is_pointer = is_pointer, .is_used = true};
}

/// In PTX's terms, so that entry points and their types are found as they are for CUDA.
PtxSignature signature_of(const hip::CodeObject& object) {
  PtxSignature signature;
  for (const hip::KernelRecord& kernel : object.kernels) {
    PtxEntry entry{.name = kernel.name,
                   .required_threads = kernel.required_threads,
                   .shared_bytes = kernel.lds_bytes};
    for (const hip::KernelArgument& argument : kernel.arguments)
      entry.parameters.push_back(variable_of(argument));
    signature.entries.push_back(std::move(entry));
  }
  for (const hip::CodeSymbol& symbol : object.symbols) {
    if (symbol.kind == hip::CodeSymbol::Kind::variable && !symbol.name.starts_with("__"))
      signature.constants.push_back({.name = symbol.name, .bytes = symbol.bytes, .is_array = true});
  }
  return signature;
}

struct HipModule {
  HipModule(HipCompiler::Output compiled, const CompileRequest& request)
      : output(std::move(compiled)) {
    const std::string origin = "the code of " + request.file.string();
    signature = output.ptx.empty() ? signature_of(hip::read_code_object(output.binary, origin))
                                   : parse_ptx(output.ptx, origin);
  }

  HipCompiler::Output output;
  PtxSignature signature;
};

/// A mangled name tells a kernel's types. For one that is extern "C", only a probe does.
HipModule compile_with_types(const HipCompiler& compiler, const CompileRequest& request) {
  if (needs_probe(request.entry)) return {compiler.compile(request.entry), request};
  if (!request.entry.empty() && compiler.sources().mentions("extern \"C\"")) {
    if (auto probed = compiler.try_probe(request.entry)) return {*std::move(probed), request};
  }
  HipModule plain(compiler.compile(""), request);
  const std::string name = choose_entry(plain.signature, request).name;
  if (name.starts_with("_Z") || name == request.entry) return plain;
  std::optional<HipCompiler::Output> probed = compiler.try_probe(name);
  return probed ? HipModule(*std::move(probed), request) : plain;
}

}  // namespace

CompiledKernel compile_hip(const CompileRequest& request, const Target& target,
                           const CompileCache& cache) {
  const HipCompiler compiler(request, target, cache);
  HipModule compiled = compile_with_types(compiler, request);
  CompiledKernel kernel = describe_kernel(compiled.signature, request);
  kernel.module.dialect = Dialect::hip;
  kernel.module.code = std::move(compiled.output.binary);
  kernel.ptx = std::move(compiled.output.ptx);
  for (const CudaSources::File& file : compiler.sources().files) kernel.files.push_back(file.path);
  kernel.files.front() = request.file;
  return kernel;
}

}  // namespace isotach::user
