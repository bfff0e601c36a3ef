#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/hip/code_object.hpp"

namespace isotach::explain::amd {

struct SourceLine {
  std::string file;
  u64 line = 0;
};

struct Decoded {
  u64 address = 0;
  std::string text{};              ///< "s_cbranch_scc1 25"
  std::optional<u64> target{};     ///< The address that a branch goes to.
  std::vector<SourceLine> from{};  ///< Its line, and then the calls that inlined it.
};

/// comgr's disassembler and its reader of line tables, on one code object.
class Disassembler {
 public:
  /// Throws if comgr is missing, or does not know the target.
  Disassembler(std::string_view binary, const std::string& target);

  std::vector<Decoded> decode(const hip::CodeSymbol& function) const;

 private:
  struct Comgr;

  std::shared_ptr<const Comgr> comgr_;
};

}  // namespace isotach::explain::amd
