// A SYCL kernel is printed inside the host function that submits it.

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "emit/dialects.hpp"
#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

using ir::Op;

constexpr auto builtin_names = std::to_array<std::string_view>(
    {"thread_x", "thread_y", "thread_z", "group_x", "group_y", "group_z", "group_count_x",
     "group_count_y", "group_count_z", "subgroup_lane", "subgroup_size"});

/// C++'s words, and the macros of C's headers, which sycl.hpp includes and OpenCL C also has.
std::string_view reserved_words() {
  static const std::string words = fmt::format("{} {}", cuda_reserved_words, opencl_reserved_words);
  return words;
}

/// Widening every u32 is right only where each is an index, which has no bits or layout to keep.
void require_only_indices(const ir::Kernel& kernel) {
  const auto stores_u32 = [](const ir::Memory& memory) {
    return memory.space != ir::Space::variable && memory.type.element == DType::u32;
  };
  const auto needs_32_bits = [](const ir::Node& node) {
    return node.op == Op::bitcast || (node.type.element == DType::u32 && node.type.lanes > 1);
  };
  if (std::ranges::any_of(kernel.memories, stores_u32) ||
      std::ranges::any_of(kernel.nodes, needs_32_bits)) {
    throw Error(ErrorKind::unsupported,
                fmt::format("kernel {} uses u32 for more than indices", kernel.name),
                "print it with 32-bit indices");
  }
}

class SyclPrinter final : public Printer {
 public:
  SyclPrinter(const ir::Kernel& traced, const Usage& used, SyclStyle style)
      : Printer(traced, used, Dialect::sycl, reserved_words()), style_(style) {
    for (const Parameter& parameter : parameters()) {
      if (!parameter.is_buffer || !style_.has_accessors) continue;
      buffers_[parameter.name] = {claim_name(parameter.name + "_buffer"),
                                  claim_name(parameter.name + "_first")};
    }
    for (const ir::Builtin which : used.builtins)
      builtins_[which] = claim_name(builtin_names.at(static_cast<std::size_t>(which)));
  }

  /// The common printer closes one brace, and here the body is three deep.
  Source print_nested() {
    Source source = print();
    const std::size_t start = source.text.rfind(lambda_opening) + lambda_opening.size();
    const std::string body = source.text.substr(start, source.text.rfind("\n}") - start);
    source.text.erase(start);
    for (const std::string_view line : split(body, '\n'))
      source.text += line.empty() ? "\n" : fmt::format("    {}\n", line);
    source.text += "    });\n  });\n}\n";
    return source;
  }

 protected:
  std::string entry_name() const override { return entry_; }

  std::string argument_place(const Parameter& parameter, std::uint32_t /*slot*/) const override {
    const auto found = buffers_.find(parameter.name);
    if (found == buffers_.end()) return {};
    return fmt::format("{}, from its element {}", found->second.buffer, found->second.first);
  }

  std::string preamble() override {
    const Dim3 threads = kernel().threads;
    return fmt::format(
        "#include <sycl/sycl.hpp>\n\n"
        "{helpers}class {kernel};\n\n"
        "// SYCL's last dimension varies fastest, so `{groups}` is (z, y, x).\n"
        "sycl::event {entry}(\n    sycl::queue& {queue},\n    sycl::range<3> {groups}{rest}) {{\n"
        "  const sycl::range<3> {threads}({z}, {y}, {x});\n"
        "  return {queue}.submit([&](sycl::handler& {handler}) {{\n"
        "{accessors}"
        "    {handler}.parallel_for<{kernel}>(sycl::nd_range<3>({groups} * {threads}, {threads}),\n"
        "#ifdef __NVPTX__\n"
        "        [=] [[{hints}]] (sycl::nd_item<3> {item})\n"
        "#else\n"
        "        [=](sycl::nd_item<3> {item}) [[sycl::reqd_work_group_size({z}, {y}, {x})]]\n"
        "{opening}{names}",
        fmt::arg("helpers", helpers()), fmt::arg("kernel", kernel_name_), fmt::arg("entry", entry_),
        fmt::arg("queue", queue_), fmt::arg("groups", groups_), fmt::arg("threads", threads_),
        fmt::arg("handler", handler_), fmt::arg("item", item_), fmt::arg("x", threads.x),
        fmt::arg("y", threads.y), fmt::arg("z", threads.z), fmt::arg("rest", parameter_list()),
        fmt::arg("accessors", buffer_accessors() + local_accessor()),
        fmt::arg("hints", nvidia_hints()), fmt::arg("opening", lambda_opening),
        fmt::arg("names", local_names()));
  }

  std::string type_name(ir::Type type) const override {
    if (is_half(type.element)) return half_type_name(type);
    if (type == ir::Type{DType::u32}) return style_.has_wide_indices ? "size_t" : "unsigned";
    const char* scalar = type.element == DType::f32   ? "float"
                         : type.element == DType::f64 ? "double"
                         : type.element == DType::i32 ? "int"
                         : type.element == DType::u32 ? "uint"
                                                      : "bool";
    return type.lanes == 1 ? scalar : fmt::format("sycl::{}{}", scalar, type.lanes);
  }

  std::string_view literal_suffix(DType type) const override {
    if (type == DType::u32) return style_.has_wide_indices ? "ul" : "u";
    return type == DType::f32 ? "f" : "";
  }

  std::string builtin(ir::Builtin which) override { return builtins_.at(which); }
  std::string_view barrier() const override { return "sycl::group_barrier"; }
  std::string barrier_arguments() const override { return item_ + ".get_group()"; }

  std::string f32_from_bits(std::string_view bits) override {
    return fmt::format("sycl::bit_cast<float>({})", bits);
  }

  // A vec that is only assigned is copied as a struct, which DPC++ does 8 bytes at a time on
  // NVIDIA.
  std::string store(const ir::Node& node) override {
    const ir::Node& value = kernel().nodes.at(node.operands.back());
    if (value.op != Op::load || value.type.lanes == 1 ||
        kernel().memory_of(value).space != ir::Space::buffer) {
      return Printer::store(node);
    }
    const std::string target = element(node);
    return fmt::format("{} = +{}", target, operand(node, node.operands.size() - 1));
  }

  Expression compute(const ir::Node& node) override {
    switch (node.op) {
      case Op::min:
      case Op::max:
      case Op::abs:
        return call(
            fmt::format("sycl::{}{}", is_real(node.type.element) ? "f" : "", spelling(node.op)),
            node);
      case Op::floor:
      case Op::sqrt:
      case Op::exp:
      case Op::log:
      case Op::fma: return call(fmt::format("sycl::{}", spelling(node.op)), node);
      case Op::bitcast: return call(fmt::format("sycl::bit_cast<{}>", type_name(node.type)), node);
      case Op::lane:
        return {
            fmt::format("{}.{}()", operand(node, 0, Precedence::primary), "xyzw"[node.immediate])};
      case Op::subgroup_sum:
        return {fmt::format("sycl::reduce_over_group({}.get_sub_group(), {}, sycl::plus<>())",
                            item_, operand(node, 0))};
      case Op::subgroup_shuffle_xor:
        return {fmt::format("sycl::permute_group_by_xor({}.get_sub_group(), {}, {})", item_,
                            operand(node, 0), operand(node, 1))};
      case Op::atomic_add: return atomic("fetch_add", node);
      case Op::atomic_min: return atomic("fetch_min", node);
      case Op::atomic_max: return atomic("fetch_max", node);
      default: return Printer::compute(node);
    }
  }

 private:
  /// The two parameters that an accessor is made from.
  struct BufferNames {
    std::string buffer;
    std::string first;
  };

  Expression atomic(std::string_view method, const ir::Node& node) {
    const ir::Memory& memory = kernel().memory_of(node);
    const bool is_local = memory.space == ir::Space::shared;
    const std::string& alias = is_local ? local_atomic_ : global_atomic_;
    need_helper(
        fmt::format("template <class T>\n"
                    "using {} = sycl::atomic_ref<T, sycl::memory_order::relaxed,\n"
                    "    sycl::memory_scope::{}, sycl::access::address_space::{}_space>;",
                    alias, is_local ? "work_group" : "device", is_local ? "local" : "global"));
    const std::string target = element(node);
    return {fmt::format("{}<{}>({}).{}({})", alias, type_name(memory.type), target, method,
                        operand(node, node.operands.size() - 1))};
  }

  std::string parameter_list() const {
    std::string list;
    for (const auto& [name, is_buffer, type, access] : parameters()) {
      list += ",\n    ";
      if (!is_buffer) {
        list += fmt::format("{} {}", type_name(type), name);
      } else if (style_.has_accessors) {
        list += fmt::format("sycl::buffer<{}> {}, size_t {}", type_name(type),
                            buffers_.at(name).buffer, buffers_.at(name).first);
      } else {
        list +=
            fmt::format("{}{}* {}", access == Access::read ? "const " : "", type_name(type), name);
      }
    }
    return list;
  }

  std::string buffer_accessors() const {
    std::string text;
    for (const Parameter& parameter : parameters()) {
      const auto found = buffers_.find(parameter.name);
      if (found == buffers_.end()) continue;
      text += fmt::format(
          "    const sycl::accessor {0}({1}, {2}, sycl::range<1>({1}.size() - {3}),\n"
          "        sycl::id<1>({3}), sycl::{4});\n",
          parameter.name, found->second.buffer, handler_, found->second.first,
          parameter.access == Access::read    ? "read_only"
          : parameter.access == Access::write ? "write_only"
                                              : "read_write");
    }
    return text;
  }

  std::string local_accessor() const {
    std::string members;
    for (const ir::Memory& memory : kernel().memories) {
      if (memory.space == ir::Space::shared) members += fmt::format("      {};\n", c_array(memory));
    }
    if (members.empty()) return {};
    return fmt::format(
        "    // One accessor of nested arrays keeps every stride and offset a constant.\n"
        "    struct {0} {{\n{1}    }};\n"
        "    const sycl::local_accessor<{0}> {2}(1, {3});\n",
        local_type_, members, local_, handler_);
  }

  /// What `__restrict__` and `__launch_bounds__` say in CUDA. SYCL itself has no word for either.
  /// DPC++ takes the least number of groups only ahead of a lambda's parameters, and only with a
  /// largest group, which ptxas refuses beside a required one.
  std::string nvidia_hints() const {
    const auto [x, y, z] = kernel().threads;
    std::string hints =
        fmt::format("intel::kernel_args_restrict, intel::max_work_group_size({}, {}, {})", z, y, x);
    if (const auto groups = kernel().resident_groups; groups != 0)
      hints += fmt::format(",\n              intel::min_work_groups_per_cu({})", groups);
    return hints;
  }

  static std::string query(ir::Builtin which) {
    if (which == ir::Builtin::subgroup_lane) return "get_sub_group().get_local_linear_id()";
    if (which == ir::Builtin::subgroup_size) return "get_sub_group().get_max_local_range()[0]";
    const auto index = static_cast<std::size_t>(which);
    return fmt::format("{}({})",
                       std::array{"get_local_id", "get_group", "get_group_range"}.at(index / 3),
                       2 - index % 3);
  }

  /// The body's first lines, which name the work-item's place and the local arrays.
  std::string local_names() const {
    std::string text;
    for (const auto& [which, name] : builtins_)
      text += fmt::format("  const {} {} = {}.{};\n", type_name({}), name, item_, query(which));
    for (const ir::Memory& memory : kernel().memories) {
      if (memory.space == ir::Space::shared)
        text += fmt::format("  auto& {0} = {1}[0].{0};\n", memory.name, local_);
    }
    return text;
  }

  static constexpr std::string_view lambda_opening = "#endif\n    {\n";

  SyclStyle style_;
  std::string entry_ = claim_name("launch_" + kernel().name);
  std::string kernel_name_ = claim_name(kernel().name + "_kernel");
  std::string queue_ = claim_name("queue");
  std::string groups_ = claim_name("groups");
  std::string threads_ = claim_name("threads");
  std::string handler_ = claim_name("handler");
  std::string item_ = claim_name("item");
  std::string local_ = claim_name("local_memory");
  std::string local_type_ = claim_name("LocalMemory");
  std::string local_atomic_ = claim_name("local_atomic");
  std::string global_atomic_ = claim_name("global_atomic");
  std::map<std::string, BufferNames> buffers_;
  std::map<ir::Builtin, std::string> builtins_;
};

}  // namespace

Source print_sycl(const ir::Kernel& kernel, const Usage& usage, SyclStyle style) {
  if (style.has_wide_indices) require_only_indices(kernel);
  return SyclPrinter(kernel, usage, style).print_nested();
}

}  // namespace isotach::emit
