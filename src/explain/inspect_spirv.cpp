#include "explain/inspect_spirv.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "explain/spirv/findings.hpp"
#include "explain/spirv/origin.hpp"
#include "runtime/compiler.hpp"
#include "user/spirv_interface.hpp"

namespace isotach::explain {
namespace {

using user::spirv::Binary;

/// Drivers turn a smaller array's index into a choice among registers.
constexpr u64 least_array_in_memory = 64;

// The tools that Khronos registers, as the upper half of a module's third word.
constexpr std::uint32_t by_glslang = 8;
constexpr std::uint32_t by_shaderc = 13;
constexpr std::uint32_t by_tint = 23;
constexpr std::uint32_t by_naga = 28;

std::string compiler_of(const Binary& binary) {
  const std::uint32_t generator = binary.words()[2];
  const std::uint32_t version = binary.words()[1];
  std::string format = fmt::format("SPIR-V 1.{}", (version >> 8U) & 0xFFU);
  // naga writes its number in the lower half.
  switch (generator == by_naga ? generator : generator >> 16U) {
    case by_glslang: return "glslang, " + format;
    case by_shaderc: return "shaderc, " + format;
    case by_tint: return "Tint, " + format;
    case by_naga: return "naga, " + format;
    default: return format;
  }
}

/// naga and Tint wrap the author's struct in a block of their own.
u64 count_parameters(const Binary& binary, const user::CompiledKernel& kernel) {
  const user::spirv::Types types(binary);
  u64 count = kernel.parameters.size();
  for (const user::spirv::Instruction& variable : binary.instructions()) {
    constexpr user::spirv::Word uniform = 2;
    if (variable.op != user::spirv::Op::variable || variable[2] != uniform) continue;
    const user::spirv::Type& block = types[binary.definition(variable[0])[2]];
    const bool is_bound = std::ranges::any_of(kernel.module.slots, [&](const Slot& slot) {
      return slot.kind == Slot::Kind::uniform &&
             binary.decoration(variable[1], user::spirv::Decoration::binding) == slot.binding &&
             binary.decoration(variable[1], user::spirv::Decoration::descriptor_set) == slot.set;
    });
    if (is_bound && block.members.size() == 1 && !block.members[0].type->members.empty())
      count += block.members[0].type->members.size() - 1;
  }
  return count;
}

std::string describe(const spirv::Dependence& index) {
  if (index.data) return "loaded data";
  if (index.thread) return "the thread's id";
  return index.loop ? "the counter of a loop whose bound is not a constant"
                    : "an argument or the group's id";
}

Cause local_memory_cause(const std::vector<std::string>& arrays, bool is_wgsl) {
  return {
      "local-memory",
      fmt::format("{}. Registers cannot be indexed, so such an array probably lives in memory. "
                  "Index it only with constants and the counters of loops with constant bounds, "
                  "or make it {}.",
                  fmt::join(arrays, ". "), is_wgsl ? "a var<workgroup>" : "shared")};
}

std::string vector_name(const spirv::ScalarLoads& loads, bool is_wgsl) {
  struct Spelling {
    std::string_view scalar, glsl_prefix, wgsl;
  };
  constexpr std::array spellings{Spelling{"float", "", "f32"}, Spelling{"int", "i", "i32"},
                                 Spelling{"uint", "u", "u32"}, Spelling{"double", "d", "f64"},
                                 Spelling{"float16_t", "f16", "f16"}};
  for (const Spelling& spelling : spellings) {
    if (spelling.scalar != loads.scalar) continue;
    return is_wgsl ? fmt::format("vec{}<{}>", loads.lanes, spelling.wgsl)
                   : fmt::format("{}vec{}", spelling.glsl_prefix, loads.lanes);
  }
  return fmt::format("vectors of {} {}", loads.lanes, loads.scalar);
}

class Inspector {
 public:
  explicit Inspector(const SpirvKernel& kernel)
      : kernel_(kernel),
        binary_(kernel.source_name.empty() ? "SPIR-V" : kernel.source_name,
                spirv::bytes_of(kernel.words)),
        // Tint gives its one entry point a name of its own.
        entry_(user::spirv::find_entry(binary_,
                                       kernel.is_wgsl() && has_one_entry() ? "" : kernel.entry)) {}

  Inspection inspect(const std::string& gpu_uuid) {
    found_.entry = kernel_.entry.empty() ? entry_.name : kernel_.entry;
    found_.compiler = compiler_of(binary_);
    found_.threads = user::spirv::specialise(binary_, entry_, {});
    attempt([&] { read_interface(gpu_uuid); });
    attempt([&] { read_listing(); });
    return found_;
  }

 private:
  bool has_one_entry() const {
    return std::ranges::count(binary_.instructions(), user::spirv::Op::entry_point,
                              &user::spirv::Instruction::op) == 1;
  }

  void caveat(std::string_view problem, std::string_view remedy) {
    found_.caveats.push_back(fmt::format("{}; {}", problem, remedy));
  }

  void attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::internal) throw;
      found_.notes.emplace_back(error.what());
    }
  }

  void read_interface(const std::string& gpu_uuid) {
    user::CompiledKernel kernel = user::spirv::reflect(binary_, entry_);
    found_.resources.shared_bytes = kernel.module.shared_bytes;
    found_.resources.parameters =
        kernel_.is_wgsl() ? count_parameters(binary_, kernel) : kernel.parameters.size();
    if (gpu_uuid.empty()) {
      caveat("only a Vulkan driver knows the registers and spills of SPIR-V",
             "explain it on a GPU");
      return;
    }
    kernel.module.name = binary_.file();
    kernel.module.entry = entry_.name;
    kernel.module.code = spirv::bytes_of(words());
    const vulkan::Statistics statistics =
        vulkan::statistics_of(kernel.module, gpu_uuid, kernel_.is_wgsl());
    add_statistics(statistics, found_.resources);
    if (!found_.resources.registers) {
      caveat(fmt::format("the Vulkan driver ({}) does not reveal registers", statistics.driver),
             "NVIDIA's and AMD's GPUs have drivers that do");
    }
  }

  void read_listing() {
    found_.listings.push_back({"spirv", vulkan::disassemble(words(), vulkan::IdNames::friendly)});
    const spirv::Code code(words(), entry_.name);
    const spirv::Origin origin(kernel_, code, found_.entry);
    found_.mixes.push_back(spirv::instruction_mix(code));
    found_.loops = origin.loops();
    if (std::ranges::count(found_.loops, Unrolling::unknown, &Loop::unrolling) != 0) {
      caveat("a Vulkan driver does not reveal which of SPIR-V's loops it unrolls",
             "to be sure of a loop, write its passes out");
    }

    const spirv::Code simple(spirv::simplify(words()), entry_.name);
    const spirv::Flow flow(simple);
    found_.accesses = spirv::memory_accesses(simple);
    read_arrays(spirv::indexed_arrays(simple, flow), origin);
    read_loads(spirv::scalar_loads(simple, flow), origin);
  }

  void read_arrays(const std::vector<spirv::IndexedArray>& arrays, const spirv::Origin& origin) {
    std::vector<std::string> culprits;
    for (const spirv::IndexedArray& array : arrays) {
      const std::string name = origin.name_of(array.variable);
      found_.local_arrays.push_back({name, array.bytes});
      if (!array.index.any() || array.is_table || array.bytes < least_array_in_memory) continue;
      culprits.push_back(
          fmt::format("{} ({} bytes a thread) has an index that depends on {}",
                      name.empty() ? "An array" : fmt::format("The array '{}'", name), array.bytes,
                      describe(array.index)));
    }
    // A driver that reports no memory has found a way to do without.
    if (!culprits.empty() && found_.resources.local_bytes != 0U)
      found_.causes.push_back(local_memory_cause(culprits, kernel_.is_wgsl()));
  }

  void read_loads(const std::vector<spirv::ScalarLoads>& buffers, const spirv::Origin& origin) {
    std::vector<std::string> sentences;
    for (const spirv::ScalarLoads& loads : buffers) {
      const std::string name = origin.name_of(loads.buffer);
      sentences.push_back(fmt::format(
          "Each thread loads {} adjacent scalars of {} one by one: declare its elements as {}, and "
          "load them at once.",
          loads.lanes, name.empty() ? "a storage buffer" : fmt::format("'{}'", name),
          vector_name(loads, kernel_.is_wgsl())));
    }
    if (!sentences.empty())
      found_.causes.push_back({"scalar-loads", fmt::format("{}", fmt::join(sentences, " "))});
  }

  /// In this machine's byte order.
  Spirv words() const { return {binary_.words().begin(), binary_.words().end()}; }

  const SpirvKernel& kernel_;
  Binary binary_;
  user::spirv::Entry entry_;
  Inspection found_;
};

}  // namespace

void add_statistics(const vulkan::Statistics& statistics, Resources& resources) {
  const auto first_of = [&](std::initializer_list<const char*> names) -> std::optional<u64> {
    for (const char* name : names) {
      if (statistics.counts.contains(name)) return statistics.counts.at(name);
    }
    return std::nullopt;
  };
  // NVIDIA's, NVK's, RADV's and AMD's. Intel's threads share their registers among their lanes.
  resources.registers = first_of({"Register Count", "Number of GPRs", "VGPRs", "numUsedVgprs"});
  if (const auto spilled = first_of({"Spilled VGPRs"})) resources.spill_bytes = 4 * *spilled;
  if (first_of({"Spill Count"}) == 0U) resources.spill_bytes = 0;  // Intel counts instructions
  // RADV's and Intel's, for a subgroup. NVIDIA's "Local Memory Size" is not a size at all.
  const std::optional<u64> scratch = first_of({"Scratch size", "Scratch Memory Size"});
  if (scratch && statistics.subgroup_size != 0)
    resources.local_bytes = ceil_div(*scratch, statistics.subgroup_size);
}

Inspection inspect_spirv(const SpirvKernel& kernel, const std::string& gpu_uuid) {
  return Inspector(kernel).inspect(gpu_uuid);
}

SpirvKernel spirv_of(const Source& source) {
  const vulkan::GlslFile file{source.name + ".comp", source.text};
  const vulkan::GlslResult result = vulkan::compile_glsl({.file = &file});
  if (!result.output) throw compile_error(source, result.log);
  Spirv words(result.output->size() / 4);
  std::memcpy(words.data(), result.output->data(), 4 * words.size());
  return {std::move(words), source.entry, file.path, source.text};
}

}  // namespace isotach::explain
