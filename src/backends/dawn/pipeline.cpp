#include "backends/dawn/pipeline.hpp"

#include <fmt/format.h>

#include "runtime/compiler.hpp"
#include "runtime/webgpu_rules.hpp"

namespace isotach::dawn {
namespace {

enum class BindingType : std::uint8_t { read_only_storage, storage, uniform, scalars };

BindingType storage_type(Access access) {
  return access == Access::read ? BindingType::read_only_storage : BindingType::storage;
}

void add_slot(std::vector<u64>& layout, u64 group, u64 binding, BindingType type) {
  layout.insert(layout.end(), {group, binding, static_cast<u64>(type)});
}

}  // namespace

Pipeline::Pipeline(Host& host, const Source& source)
    : name_(source.name), kernel_(host), accesses_(source.buffer_accesses()) {
  std::vector<u64> layout;
  for (const Parameter& parameter : source.parameters) {
    if (!parameter.is_buffer) continue;
    add_slot(layout, 0, entries_.size(), storage_type(parameter.access));
    entries_.push_back({parameter.name});
  }
  if (source.scalar_bytes() != 0) add_slot(layout, 0, entries_.size(), BindingType::scalars);
  if (const auto log = compile(source.entry, source.text, layout))
    throw compile_error(source, *log);
}

Pipeline::Pipeline(Host& host, const Module& module) : name_(module.name), kernel_(host) {
  std::vector<u64> layout;
  for (const Slot& slot : module.slots) {
    if (slot.kind == Slot::Kind::buffer) {
      add_slot(layout, slot.set, slot.binding, storage_type(slot.access));
      accesses_.push_back(slot.access);
      entries_.push_back({slot.name});
    } else if (slot.kind == Slot::Kind::uniform) {
      add_slot(layout, slot.set, slot.binding, BindingType::uniform);
      entries_.push_back({slot.name, make_uniform(slot.contents)});
    } else {
      throw Error(
          ErrorKind::unsupported,
          fmt::format("{}: '{}' is in push constants, which only wgpu has", name_, slot.name),
          "make it var<uniform>, or run it on webgpu");
    }
  }
  if (const auto log = compile(module.entry, module.code, layout)) {
    throw Error(ErrorKind::compile, fmt::format("{} does not compile:\n{}", name_, *log),
                "correct the WGSL there");
  }
}

std::optional<std::string> Pipeline::compile(std::string_view entry, std::string_view code,
                                             std::span<const u64> layout) const {
  std::vector<u64> numbers{id(), entry.size()};
  numbers.insert(numbers.end(), layout.begin(), layout.end());
  const std::string text = fmt::format("{}{}", entry, code);
  return kernel_.host().attempt("compile a kernel",
                                {Request::compile, numbers, std::as_bytes(std::span(text))});
}

Range Pipeline::make_uniform(std::vector<std::byte> contents) {
  contents.resize(round_up(contents.size(), 16));
  const u64 buffer = uniforms_.emplace_back(kernel_.host()).id();
  kernel_.host().ask("allocate a uniform", {Request::make_uniform, {&buffer, 1}, contents});
  return {buffer, 0, contents.size()};
}

u64 Pipeline::bind(const Ranges& ranges) const {
  if (const auto found = bound_.find(ranges); found != bound_.end()) return found->second;

  // The host then replaces its own one by one. Those of freed buffers hold none of their memory.
  constexpr std::size_t most_bindings = 1024;
  if (bound_.size() == most_bindings) bound_.clear();

  const u64 index = bound_.size();
  std::vector<u64> numbers{id(), index};
  std::size_t next = 0;
  for (const Entry& entry : entries_) {
    const Range range = entry.uniform ? *entry.uniform : ranges.at(next++);
    webgpu_rules::check_not_empty(name_, entry.name, range.bytes);
    numbers.insert(numbers.end(), {range.buffer, range.offset, range.bytes});
  }
  if (const auto why =
          kernel_.host().attempt("bind a kernel's buffers", {Request::bind, numbers})) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} cannot run on these arrays:\n{}", name_, *why),
                "give each binding an array that is as large as its type, and let no two that "
                "are written overlap");
  }
  bound_.emplace(ranges, index);
  return index;
}

}  // namespace isotach::dawn
