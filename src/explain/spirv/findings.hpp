#pragma once

#include <string>
#include <vector>

#include "explain/inspection.hpp"
#include "explain/spirv/flow.hpp"

namespace isotach::explain::spirv {

InstructionMix instruction_mix(const Code& code);
std::vector<MemoryAccess> memory_accesses(const Code& code);

// The rest take simplified code, and name a variable by the id that it had before.

struct IndexedArray {
  user::spirv::Id variable = 0;
  u64 bytes = 0;
  Dependence index{};     ///< Of all its indices together.
  bool is_table = false;  ///< It only ever holds one constant, and so needs no copy per thread.
};

/// The variables of one thread's that are indexed by anything but a constant.
std::vector<IndexedArray> indexed_arrays(const Code& code, const Flow& flow);

struct ScalarLoads {
  user::spirv::Id buffer = 0;
  std::string scalar;  ///< "float"
  u64 lanes = 0;       ///< Of the vector that would do.
};

/// The storage buffers of which a thread loads all of an aligned vector, one scalar at a time.
std::vector<ScalarLoads> scalar_loads(const Code& code, const Flow& flow);

}  // namespace isotach::explain::spirv
