#include "user/wgsl_frontend.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "user/wgsl_rewrite.hpp"

namespace isotach::user {
namespace wgsl {
namespace {

constexpr u64 most_block_bytes = mib;  // devices take 64 KiB; theirs is the limit that is met first

const Declaration& choose_entry(const Declarations& module, std::string_view wanted) {
  std::vector<const Declaration*> kernels;
  for (const Declaration& declaration : module.all) {
    if (!declaration.is_entry_point() || declaration.attribute("compute") == nullptr) continue;
    if (declaration.name == wanted) return declaration;
    kernels.push_back(&declaration);
  }
  if (wanted.empty() && kernels.size() == 1) return *kernels[0];

  const std::string& file = module.tokens.file();
  if (kernels.empty()) {
    throw Error(ErrorKind::compile, fmt::format("{} has no compute entry point", file),
                "mark the kernel's function with @compute and @workgroup_size");
  }
  constexpr std::size_t most_listed = 16;
  std::vector<std::string> listed;
  for (const Declaration* kernel : std::span(kernels).first(std::min(kernels.size(), most_listed)))
    listed.push_back(
        fmt::format("{} (line {})", kernel->name, module.tokens.line_of(kernel->name_at)));
  if (kernels.size() > most_listed) listed.emplace_back("...");
  const std::string problem = wanted.empty()
                                  ? fmt::format("has {} compute entry points", kernels.size())
                                  : fmt::format("has no compute entry point '{}', only", wanted);
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{} {}: {}", file, problem, fmt::join(listed, ", ")),
              fmt::format("name one, as in {}:{}", file, kernels[0]->name));
}

void check_extensions(const Declarations& module, const Target& target) {
  if (!module.is_enabled("subgroups") || target.features.subgroups) return;
  module.tokens.fail(module.enables[0].span.begin,
                     fmt::format("the kernel enables subgroups, which {} lacks", target.name),
                     "run it on another device", ErrorKind::unsupported);
}

/// Reads the signature of one entry point, from a module in which all has its final value.
class Signature {
 public:
  Signature(const Declarations& module, const Declaration& entry)
      : module_(module),
        tokens_(module.tokens),
        entry_(entry),
        reached_(module.reached_from(entry)),
        constants_(module),
        types_(module, constants_) {}

  CompiledKernel read(const CompileRequest& request, const Target& target) {
    CompiledKernel kernel{.module = {.name = tokens_.file(),
                                     .dialect = Dialect::wgsl,
                                     .entry = entry_.name,
                                     .threads = threads(request.threads)},
                          .files = {request.file}};
    for (const auto& [place, variable] : bindings()) add_binding(*variable, place, kernel);

    std::vector<WorkgroupVariable> shared;
    for (const Declaration* variable : reached_) {
      if (variable->space != "workgroup") continue;
      const Type& type = sized_type(*variable);
      shared.push_back({variable->name, &type});
      // WebGPU counts each variable in whole 16 bytes.
      kernel.module.shared_bytes = saturating_add(
          kernel.module.shared_bytes, saturating_multiply(ceil_div<u64>(type.bytes, 16), 16));
    }
    const Dim3 size = kernel.module.threads;
    if (const auto reason = check_group(target, size, kernel.module.shared_bytes))
      tokens_.fail(entry_.name_at, *reason, "use smaller groups", ErrorKind::unsupported);
    if (!request.zeroes_workgroup_memory || target.features.wgsl == WgslCompiler::tint)
      shared.clear();  // Tint does it itself
    kernel.module.code =
        zero_workgroup_memory(module_, entry_, shared, u64{size.x} * size.y * size.z);
    return kernel;
  }

 private:
  /// Whether it is the push constants, which come last; its group; its binding.
  using Place = std::tuple<bool, std::uint32_t, std::uint32_t>;

  Dim3 threads(std::optional<Dim3> asked) {
    const Attribute* attribute = entry_.attribute("workgroup_size");
    std::array<std::uint32_t, 3> extents{1, 1, 1};
    if (attribute == nullptr || attribute->arguments.empty() || attribute->arguments.size() > 3) {
      tokens_.fail(entry_.name_at, fmt::format("'{}' has no valid @workgroup_size", entry_.name),
                   "give it one, of one to three sizes");
    }
    std::ranges::transform(attribute->arguments, extents.begin(),
                           [&](Span size) { return constants_.count(size, 1); });
    const Dim3 size{extents[0], extents[1], extents[2]};
    if (!asked || *asked == size) return size;
    tokens_.fail(attribute->arguments[0].begin,
                 fmt::format("@workgroup_size is {}x{}x{}, but the launch has {}x{}x{} threads",
                             size.x, size.y, size.z, asked->x, asked->y, asked->z),
                 "leave out --threads, or make them agree", ErrorKind::invalid_argument);
  }

  Place place_of(const Declaration& variable) {
    if (variable.space == "push_constant") return {true, 0, 0};
    const auto group = constants_.attribute(variable, "group");
    const auto binding = constants_.attribute(variable, "binding");
    if (group && binding) return {false, *group, *binding};
    tokens_.fail(variable.name_at, fmt::format("'{}' has no binding", variable.name),
                 "give it both @group and @binding");
  }

  static bool takes_argument(const Declaration& variable) {
    return variable.space == "storage" || variable.space == "uniform" ||
           variable.space == "push_constant";
  }

  std::map<Place, const Declaration*> bindings() {
    std::map<Place, const Declaration*> bound;
    for (const Declaration* variable : reached_) {
      if (variable->kind == Declaration::Kind::variable && variable->space.empty())
        refuse_handle(*variable);
      if (!takes_argument(*variable)) continue;
      const auto [taken, is_free] = bound.emplace(place_of(*variable), variable);
      if (is_free) continue;
      tokens_.fail(variable->name_at,
                   fmt::format("'{}' uses both '{}' and '{}', which are bound in one place",
                               entry_.name, taken->second->name, variable->name),
                   "give each a binding of its own");
    }
    // A file's only entry point also takes what it leaves unused, so that commenting out a line
    // does not shift the arguments.
    if (std::ranges::count_if(module_.all, &Declaration::is_entry_point) == 1) {
      for (const Declaration& variable : module_.all) {
        if (takes_argument(variable)) bound.emplace(place_of(variable), &variable);
      }
    }
    return bound;
  }

  [[noreturn]] void refuse_handle(const Declaration& variable) const {
    if (variable.attribute("binding") == nullptr) {
      tokens_.fail(variable.name_at, fmt::format("'{}' has no address space", variable.name),
                   "declare it as var<private> or var<workgroup>");
    }
    tokens_.fail(variable.name_at,
                 fmt::format("'{}' is a {}, and isotach binds no textures or samplers",
                             variable.name, tokens_.text_of(module_.unaliased(variable.type))),
                 "pass the data in a var<storage> buffer", ErrorKind::unsupported);
  }

  const Type& type_of(const Declaration& variable) {
    if (!variable.type.empty()) return types_.resolve(variable.type);
    tokens_.fail(variable.name_at, fmt::format("'{}' has no type", variable.name), "give it one");
  }

  const Type& sized_type(const Declaration& variable) {
    const Type& type = type_of(variable);
    if (!type.is_runtime_sized) return type;
    tokens_.fail(variable.name_at,
                 fmt::format("the {} variable '{}' holds an array with no size", variable.space,
                             variable.name),
                 "give the array a size, or make the variable var<storage>");
  }

  static KernelParameter parameter(KernelParameter::Kind kind, std::string name, const Type& type,
                                   std::size_t slot) {
    return {.kind = kind,
            .name = std::move(name),
            .type_text = type.text,
            .slot = slot,
            .type = type.numbers ? dtype_of(*type.numbers) : std::nullopt,
            .bytes = type.bytes};
  }

  static void add_value(std::string name, const Type& type, u64 offset, CompiledKernel& kernel) {
    KernelParameter& value = kernel.parameters.emplace_back(
        parameter(KernelParameter::Kind::value, std::move(name), type, kernel.module.slots.size()));
    value.offset = offset;
    if (value.type) list_numbers(type, offset, value.number_offsets);
  }

  void add_binding(const Declaration& variable, Place place, CompiledKernel& kernel) {
    const auto [is_push, group, binding] = place;
    Slot slot{.name = variable.name,
              .set = group,
              .binding = binding,
              .access = variable.access == "read_write" ? Access::read_write : Access::read};
    if (variable.space == "storage") {
      kernel.parameters.push_back(parameter(KernelParameter::Kind::buffer, variable.name,
                                            type_of(variable), kernel.module.slots.size()));
      return kernel.module.slots.push_back(std::move(slot));
    }

    const Type& block = sized_type(variable);
    block_bytes_ = saturating_add(block_bytes_, block.bytes);
    if (block_bytes_ > most_block_bytes) {
      tokens_.fail(variable.name_at,
                   fmt::format("with '{}', the uniforms and push constants take over {}",
                               variable.name, format_bytes(most_block_bytes)),
                   "make it var<storage>", ErrorKind::unsupported);
    }
    if (block.members.empty()) add_value(variable.name, block, 0, kernel);
    for (const Type::Member& member : block.members)
      add_value(member.name, *member.type, member.offset, kernel);
    slot.kind = is_push ? Slot::Kind::push : Slot::Kind::uniform;
    slot.contents.resize(block.bytes);
    kernel.module.slots.push_back(std::move(slot));
  }

  const Declarations& module_;
  const Tokens& tokens_;
  const Declaration& entry_;
  std::vector<const Declaration*> reached_;
  Constants constants_;
  Types types_;
  u64 block_bytes_ = 0;
};

}  // namespace
}  // namespace wgsl

CompiledKernel compile_wgsl_text(std::string text, const CompileRequest& request,
                                 const Target& target) {
  using namespace wgsl;
  const std::string file = request.file.string();
  Defines placeholders = request.defines;
  if (const std::optional<Dim3> size = request.threads)
    placeholders.emplace("workgroupSize", fmt::format("{}, {}, {}", size->x, size->y, size->z));

  Declarations module =
      parse_declarations(fill_placeholders(std::move(text), file, placeholders), file);
  check_extensions(module, target);
  module = parse_declarations(apply_defines(module, request.defines), file);
  module = parse_declarations(
      specialise(module, choose_entry(module, request.entry), target.features.wgsl), file);
  return Signature(module, choose_entry(module, request.entry)).read(request, target);
}

CompiledKernel compile_wgsl(const CompileRequest& request, const Target& target) {
  return compile_wgsl_text(read_source(request.file), request, target);
}

}  // namespace isotach::user
