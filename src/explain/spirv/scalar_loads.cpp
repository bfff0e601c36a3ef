#include <algorithm>
#include <tuple>

#include "explain/spirv/findings.hpp"
#include "explain/spirv/indices.hpp"

namespace isotach::explain::spirv {
namespace {

using user::spirv::Op;
using Offsets = std::set<std::int64_t>;

constexpr int most_passes = 16;  ///< Of a loop that counts as several loads.
constexpr std::size_t most_offsets = 1024;
constexpr u64 widest_load = 16;

/// Loads that run together, of one type from one buffer, at constant distances from each other.
struct Family {
  const Statement* buffer = nullptr;
  std::string region;
  const Type* scalar = nullptr;
  Polynomial base;  ///< In bytes.

  bool operator<(const Family& other) const {
    return std::tie(buffer, region, scalar, base.terms) <
           std::tie(other.buffer, other.region, other.scalar, other.base.terms);
  }
};

class Finder {
 public:
  Finder(const Code& code, const Flow& flow) : code_(code), flow_(flow), indices_(code, flow) {}

  std::vector<ScalarLoads> find() {
    for (const Statement* statement : code_.body()) {
      if (statement->op == "OpLoad" && code_.space_of(*pointer_of(*statement)) == Space::global)
        add(*statement);
    }
    std::map<const Statement*, ScalarLoads> widest;
    for (const auto& [family, offsets] : families_) {
      for (const u64 lanes : {2U, 4U}) {
        if (!fills_vector(family, offsets, lanes)) continue;
        ScalarLoads& loads = widest[family.buffer];
        if (lanes <= loads.lanes) continue;
        loads = {static_cast<user::spirv::Id>(code_.line_of(*family.buffer)), family.scalar->text,
                 lanes};
      }
    }
    std::vector<ScalarLoads> found;
    found.reserve(widest.size());
    for (const auto& [buffer, loads] : widest) found.push_back(loads);
    return found;
  }

 private:
  void add(const Statement& load) {
    const Path path = code_.path_of(*pointer_of(load));
    // What a whole group loads alike is broadcast, and costs little.
    if (path.root->op != "OpVariable" || !flow_.dependence(*pointer_of(load)).thread) return;
    Polynomial address;
    const Type* type = &code_.pointee(path.root->result);
    for (const std::string& index : path.indices) {
      // Its author has a vector already, and drivers load one whole however its lanes are named.
      if (type->op == Op::type_vector || type->op == Op::type_matrix) return;
      if (type->element != nullptr) {
        address = address + indices_.of(index) * Polynomial::of(narrow<std::int64_t>(type->stride));
        type = type->element;
      } else {
        const user::spirv::Member& member = code_.member(*type, index);
        address = address + Polynomial::of(narrow<std::int64_t>(member.offset));
        type = member.type;
      }
    }
    const Offsets offsets = take_offsets(address, load);
    for (const Part& part : parts_of(*type)) {
      if (part.type->op == Op::type_vector) continue;
      Offsets& all = families_[{path.root, flow_.region_of(load), part.type, address}];
      for (const std::int64_t offset : offsets)
        all.insert(offset + narrow<std::int64_t>(part.offset));
    }
  }

  /// Removes the constant term and those of short loops, and returns the values that they take.
  Offsets take_offsets(Polynomial& address, const Statement& load) {
    Offsets offsets{address.take({})};
    const Polynomial whole = address;
    for (const auto& [product, factor] : whole.terms) {
      const Cycle* cycle = product.size() == 1 ? flow_.cycle_at(*product.begin()) : nullptr;
      if (cycle == nullptr || !cycle->holds(load) || offsets.size() > most_offsets) continue;
      const std::optional<int> passes = indices_.passes(*cycle, load, most_passes);
      if (!passes) continue;
      const std::int64_t step = address.take(product);
      for (const std::int64_t offset : Offsets(offsets)) {
        for (int pass = 1; pass < *passes; ++pass) offsets.insert(offset + pass * step);
      }
    }
    return offsets;
  }

  bool fills_vector(const Family& family, const Offsets& offsets, u64 lanes) const {
    const u64 bytes = lanes * family.scalar->block_bytes;
    // An offset that the host passes is the host's to align. Any other term must be so already.
    const auto is_aligned = [&](const auto& term) {
      return term.second % bytes == 0 ||
             (term.first.size() == 1 && is_argument(code_.definition(*term.first.begin())));
    };
    if (bytes > widest_load || !std::ranges::all_of(family.base.terms, is_aligned)) return false;
    const auto width = narrow<std::int64_t>(bytes);
    const auto step = narrow<std::int64_t>(family.scalar->block_bytes);
    return std::ranges::any_of(offsets, [&](std::int64_t first) {
      std::int64_t end = first;
      while (end < first + width && offsets.contains(end)) end += step;
      return first % width == 0 && end == first + width;
    });
  }

  /// Tint loads uniforms four at a time.
  bool is_argument(const Statement& value) const {
    const Statement& load =
        value.op == "OpCompositeExtract" ? code_.definition(value.operands.at(1)) : value;
    return load.op == "OpLoad" && code_.space_of(*pointer_of(load)) == Space::parameter;
  }

  const Code& code_;
  const Flow& flow_;
  Indices indices_;
  std::map<Family, Offsets> families_;
};

}  // namespace

std::vector<ScalarLoads> scalar_loads(const Code& code, const Flow& flow) {
  return Finder(code, flow).find();
}

}  // namespace isotach::explain::spirv
