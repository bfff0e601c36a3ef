#include "user/cuda_signature.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/dtype.hpp"
#include "user/cuda_names.hpp"

namespace isotach::user {
namespace {

constexpr std::string_view mangled_probe = "_Z13isotach_probeI";
constexpr std::size_t most_listed = 32;

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

/// The function that the probe was given, with the types of its parameters.
std::optional<FunctionName> probed_function(const PtxSignature& ptx) {
  const auto probe = std::ranges::find_if(
      ptx.entries, [](const PtxEntry& entry) { return entry.name.starts_with(mangled_probe); });
  if (probe == ptx.entries.end()) return std::nullopt;
  // isotach_probe<void (float*), &(void k<4>(float*))>(), or with &k for its second argument
  const std::string name = FunctionName(demangled(probe->name)).name;
  const std::size_t opening = name.find('<');
  if (opening == std::string::npos) return std::nullopt;
  const auto arguments = split_list(name.substr(opening + 1, name.size() - opening - 2));
  if (arguments.size() != 2) return std::nullopt;
  std::string_view address = arguments[1];
  if (address.starts_with('&')) address.remove_prefix(1);
  if (address.starts_with('(') && address.ends_with(')'))
    address = address.substr(1, address.size() - 2);
  if (address.starts_with("void ")) address.remove_prefix(5);
  FunctionName function(address);
  function.parameters = FunctionName(arguments[0]).parameters;
  return function;
}

using Entries = std::vector<const PtxEntry*>;

template <class Test>
Entries those_named(Entries entries, const Test& test) {
  std::erase_if(entries,
                [&](const PtxEntry* entry) { return !test(FunctionName(demangled(entry->name))); });
  return entries;
}

Entries matches(const Entries& all, const PtxSignature& ptx, const std::string& request) {
  if (request.empty()) return all;
  for (const PtxEntry* entry : all) {
    if (entry->name == request) return {entry};
  }
  if (!needs_probe(request)) {
    Entries exact = those_named(all, [&](const auto& own) { return own.name == request; });
    if (!exact.empty()) return exact;
    return those_named(all, [&](const auto& own) { return own.answers_to(request); });
  }
  const FunctionName wanted = probed_function(ptx).value_or(FunctionName(request));
  const auto spelling = [](const std::vector<std::string>& types) {
    return without_spaces(fmt::to_string(fmt::join(types, ",")));
  };
  Entries named = those_named(all, [&](const auto& own) {
    return without_spaces(own.name) == without_spaces(wanted.name);
  });
  if (named.size() < 2 || !wanted.parameters) return named;
  const Entries typed = those_named(named, [&](const FunctionName& own) {
    return own.parameters && wanted.parameters &&
           spelling(*own.parameters) == spelling(*wanted.parameters);
  });
  return typed.empty() ? named : typed;
}

std::string listed(const Entries& entries) {
  std::vector<std::string> names;
  for (const PtxEntry* entry : entries) {
    const bool is_enough = names.size() == most_listed;
    names.push_back(is_enough ? "and more" : fmt::format("'{}'", demangled(entry->name)));
    if (is_enough) break;
  }
  return fmt::to_string(fmt::join(names, ", "));
}

/// The source's types for the entry's parameters, if anything has kept them.
std::optional<std::vector<std::string>> source_types(const PtxSignature& ptx,
                                                     const PtxEntry& entry) {
  FunctionName function(demangled(entry.name));
  // A template's own name spells its types as the template does: Traits<float>::pointer.
  if (const auto probed = probed_function(ptx); probed && probed->name == function.name) {
    if (!function.parameters || function.name.ends_with('>')) function = *probed;
  }
  if (function.parameters && function.parameters->size() != entry.parameters.size())
    return std::nullopt;
  return function.parameters;
}

/// PTX does not tell signed from unsigned, and .b32 may be anything.
std::optional<DType> real_type(const PtxVariable& variable) {
  if (variable.type == "f32") return DType::f32;
  return variable.type == "f64" ? std::optional(DType::f64) : std::nullopt;
}

std::string ptx_type_text(const PtxVariable& variable) {
  return variable.is_array ? fmt::format("{} bytes", variable.bytes) : "." + variable.type;
}

KernelParameter value_of(const PtxVariable& variable, std::optional<DType> type) {
  KernelParameter value{.kind = KernelParameter::Kind::value,
                        .type_text = ptx_type_text(variable),
                        .bytes = variable.bytes};
  if (!type || variable.bytes % size_of(*type) != 0) return value;
  value.type = type;
  for (u64 at = 0; at < variable.bytes; at += size_of(*type)) value.number_offsets.push_back(at);
  return value;
}

KernelParameter parameter_of(const PtxVariable& variable, const std::string& type_text) {
  const CudaType type(type_text);
  const bool may_be_pointer = variable.bytes == 8 && !variable.is_array && !real_type(variable);
  // One that is never used could be either. Most are pointers, and an address does it no harm.
  const bool looks_like_pointer = variable.is_pointer || (type_text.empty() && !variable.is_used);
  KernelParameter parameter;
  if (may_be_pointer && (type.is_pointer || (looks_like_pointer && !type.is_fundamental))) {
    parameter = {.type_text = "a pointer", .type = type.numbers};
  } else {
    parameter = value_of(variable, type.numbers ? type.numbers : real_type(variable));
  }
  if (!type_text.empty()) parameter.type_text = type_text;
  return parameter;
}

void add(CompiledKernel& kernel, KernelParameter parameter, Slot slot) {
  parameter.slot = kernel.module.slots.size();
  slot.contents.resize(parameter.bytes);
  kernel.module.slots.push_back(std::move(slot));
  kernel.parameters.push_back(std::move(parameter));
}

void refuse_textures(const PtxEntry& entry, const std::string& name) {
  if (!entry.texture_use) return;
  const auto& [opcode, line] = *entry.texture_use;
  throw Error(ErrorKind::unsupported,
              fmt::format("{} uses a {} ({} on line {} of its PTX), which isotach cannot bind",
                          name, opcode.starts_with('t') ? "texture" : "surface", opcode, line),
              "pass the data through a pointer");
}

}  // namespace

std::string probe_source(std::string_view entry) {
  const FunctionName function(entry);
  const std::string type =
      function.parameters
          ? fmt::format("void({})", fmt::join(*function.parameters, ", "))
          : fmt::format("isotach_pointee<decltype(&{})>::isotach_type", function.name);
  // Every name has a prefix, since the user's macros are in force.
  return fmt::format(
      "#line 1 \"{0}\"\n"
      "template <class> struct isotach_pointee;\n"
      "template <class isotach_t> struct isotach_pointee<isotach_t*> {{\n"
      "  typedef isotach_t isotach_type;\n"
      "}};\n"
      // Clang mangles a parameter that depends on another in a way that GCC cannot demangle.
      "#ifdef __HIP__\n"
      "using isotach_function = {1};\n"
      "template <class, isotach_function*>\n"
      "#else\n"
      "template <class isotach_t, isotach_t*>\n"
      "#endif\n"
      "__global__ void isotach_probe() {{}}\n"
      "template __global__ void isotach_probe<{1}, &{2}>();\n",
      probe_file, type, function.name);
}

bool needs_probe(std::string_view entry) {
  return entry.find_first_of("<(") != std::string_view::npos;
}

const PtxEntry& choose_entry(const PtxSignature& ptx, const CompileRequest& request) {
  Entries all;
  for (const PtxEntry& entry : ptx.entries) {
    if (!entry.name.starts_with(mangled_probe)) all.push_back(&entry);
  }
  const std::string file = request.file.string();
  if (all.empty()) {
    throw Error(ErrorKind::invalid_argument, fmt::format("'{}' has no entry point", file),
                "define a __global__ function, or name an instance of a template, as in "
                "'FILE:kernel<float, 4>'");
  }
  const Entries found = matches(all, ptx, request.entry);
  if (found.size() == 1) return *found.front();
  // The demangler gives up on very long names, but the probe has instantiated what was asked for.
  const bool has_probe = all.size() < ptx.entries.size();
  if (all.size() == 1 && has_probe && needs_probe(request.entry)) return *all.front();
  throw Error(ErrorKind::invalid_argument,
              found.empty() ? fmt::format("'{}' has no entry point '{}', only {}", file,
                                          request.entry, listed(all))
                            : fmt::format("'{}' has several entry points: {}", file, listed(found)),
              "name one as FILE:ENTRY, a template with its arguments");
}

CompiledKernel describe_kernel(const PtxSignature& ptx, const CompileRequest& request) {
  const PtxEntry& entry = choose_entry(ptx, request);
  const std::string name =
      fmt::format("{}:{}", request.file.string(), FunctionName(demangled(entry.name)).name);
  refuse_textures(entry, name);
  CompiledKernel kernel{.module = {.name = name,
                                   .dialect = Dialect::cuda,
                                   .entry = entry.name,
                                   .threads = choose_threads(entry.required_threads, request, name),
                                   .shared_bytes = entry.shared_bytes}};

  const auto types = source_types(ptx, entry);
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    KernelParameter parameter = parameter_of(entry.parameters[i], types ? (*types)[i] : "");
    const bool is_buffer = parameter.kind == KernelParameter::Kind::buffer;
    add(kernel, std::move(parameter), {.kind = is_buffer ? Slot::Kind::buffer : Slot::Kind::value});
  }
  for (const PtxVariable& constant : ptx.constants) {
    if (constant.bytes == 0 || constant.name.starts_with("__cudart_")) continue;  // libm's tables
    KernelParameter symbol = value_of(constant, real_type(constant));
    symbol.kind = KernelParameter::Kind::symbol;
    symbol.name = demangled(constant.name);
    add(kernel, std::move(symbol), {.kind = Slot::Kind::symbol, .name = constant.name});
  }
  return kernel;
}

}  // namespace isotach::user
