#include "explain/tally.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace isotach::explain {
namespace {

using ModulePointer = std::shared_ptr<const Module>;

/// After the other bindings or parameters, and before what has no binding.
void add_slot(Module& module, std::uint32_t set) {
  const auto place = std::ranges::find_if(module.slots, [](const Slot& slot) {
    return slot.kind == Slot::Kind::push || slot.kind == Slot::Kind::symbol;
  });
  module.slots.insert(place, {.name = "the tally", .set = set});
}

}  // namespace

// It lives in scratch memory, since a fixture's operands are its own.
Tally::Tally(Plan& plan, std::uint32_t words)
    : binding_{Binding::scratch, round_up(plan.scratch_bytes, binding_alignment), u64{4} * words} {
  plan.scratch_bytes = binding_.offset + binding_.bytes;
  for (const Step& step : plan.steps) {
    for (const Slot& slot : std::get<ModulePointer>(step.work)->slots) {
      if (slot.kind != Slot::Kind::push) set_ = std::max(set_, slot.set + 1);
    }
  }
  for (Step& step : plan.steps) {
    Module module = *std::get<ModulePointer>(step.work);
    add_slot(module, set_);
    step.work = std::make_shared<const Module>(std::move(module));
    step.buffers.push_back(binding_);
  }
}

std::vector<u32> Tally::take(const Prepared& prepared) const {
  Context& context = prepared.fixture->context();
  Buffer buffer(context.shared_from_this(), binding_.bytes);
  const Binding outside{0, 0, binding_.bytes};
  const auto copy = [&](const Binding& to, const Binding& from) {
    const Plan plan{{Step{.work = DriverCopy{}, .buffers = {to, from}}},
                    prepared.executable->plan.scratch_bytes};
    context.run(*context.load(plan), std::array{Operand{&buffer}}, {});
  };
  buffer.clear();
  copy(binding_, outside);
  prepared.fixture->verify(*prepared.executable);
  copy(outside, binding_);
  std::vector<u32> words(binding_.bytes / 4);
  buffer.read(0, std::as_writable_bytes(std::span(words)));
  return words;
}

}  // namespace isotach::explain
