#include "runtime/parameter_list.hpp"

namespace isotach {

ParameterList::ParameterList(const Source& source) {
  for (const Parameter& parameter : source.parameters) is_buffer_.push_back(parameter.is_buffer);
}

ParameterList::ParameterList(const Module& module) {
  for (const Slot& slot : module.slots) {
    if (slot.kind == Slot::Kind::symbol) continue;
    is_buffer_.push_back(slot.kind == Slot::Kind::buffer);
    values_.push_back(slot.contents);
  }
}

const void** ParameterList::point_to(std::span<const Slice> buffers,
                                     std::span<const Scalar> scalars,
                                     u64 (*address_of)(const Slice&), Room& room) const {
  const std::size_t count = is_buffer_.size();
  room.words.resize(count);
  room.pointers.resize(count);
  auto buffer = buffers.begin();
  auto scalar = scalars.begin();
  for (std::size_t i = 0; i < count; ++i) {
    if (is_buffer_[i] || values_.empty()) {
      room.words[i] = is_buffer_[i] ? address_of(*buffer++) : (scalar++)->bits;
      room.pointers[i] = &room.words[i];
    } else {
      room.pointers[i] = values_[i].data();
    }
  }
  return room.pointers.data();
}

}  // namespace isotach
