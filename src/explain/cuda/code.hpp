#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explain/inspection.hpp"

// PTX, SASS and AMD's code in one form, so that most questions are asked of any.
namespace isotach::explain::nvidia {

struct SourceFile {
  std::string name;
  std::string text;
};

struct Place {
  std::size_t file = 0;
  u64 line = 0;

  friend auto operator<=>(const Place&, const Place&) = default;
};

/// The user's own files. They must outlive this.
class Sources {
 public:
  explicit Sources(const std::vector<SourceFile>& files);

  const std::vector<SourceFile>& files() const { return files_; }

  /// The file that a compiler means, which may have reached it by another folder.
  std::optional<std::size_t> find(std::string_view path) const;

  /// Without the blanks around it. Empty if there is no such line.
  std::string_view text_of(Place place) const;
  /// "k.cu:12"
  std::string name_of(Place place) const;
  /// "// k.cu:12: sum += a[i];"
  std::string comment_on(Place place) const;

 private:
  const std::vector<SourceFile>& files_;
  std::vector<std::vector<std::string_view>> lines_;
};

/// Adds a comment to a listing whenever the source's line changes.
class Annotator {
 public:
  void note(std::string& text, const std::vector<Place>& places, const Sources& sources);

 private:
  Place last_;
};

struct Instruction {
  std::string guard{};  ///< "!%p1", or empty if it always runs.
  std::string opcode{};
  std::vector<std::string> operands{};
  std::vector<Place> places{};          ///< Its line, and then the calls that inlined it.
  std::string label{};                  ///< The last one that stands before it.
  std::optional<std::size_t> target{};  ///< Where a branch goes.
  u64 depth = 0;                        ///< How many cycles it is in.
  /// The reader of AMD's code fills these in. NVIDIA's are told from the opcode.
  std::string_view known_kind{};
  std::optional<MemoryAccess> known_access{};

  /// "ld" of "ld.global.f32"
  std::string_view operation() const;
  /// Whether one of the opcode's later parts is `part`, or `part::something`.
  bool has(std::string_view part) const;
};

/// A loop of the compiled code.
struct Cycle {
  std::size_t head = 0;
  std::size_t back_edge = 0;        ///< The last instruction that goes back to the head.
  std::vector<std::size_t> body{};  ///< In order, with those two.
};

struct LocalVariable {
  std::string name;
  u64 bytes = 0;
};

struct Routine {
  std::string name{};
  std::vector<Instruction> instructions{};
  std::vector<Cycle> cycles{};
  std::vector<LocalVariable> locals{};  ///< Only PTX declares them.
};

/// An entry point, and then all that it calls.
struct Code {
  Listing listing;
  std::vector<Routine> routines{};
};

/// Fills in the cycles and the depths, from the branches' targets.
void find_cycles(Routine& routine);

/// With no `line_sources`, an instruction's place is its own line, in file 0.
Code read_ptx(std::string_view module, std::string_view origin, const std::string& entry,
              const Sources* line_sources);

/// From what nvdisasm printed. It has no routines if the entry is not there.
Code read_sass(std::string_view disassembly, const std::string& entry, const Sources& sources);

/// One of the kinds of InstructionCount.
std::string_view kind_of(const Instruction& instruction);

/// With a count of 1, if it is a load or a store. A generic address counts as a global one.
std::optional<MemoryAccess> access_of(const Instruction& instruction);

/// A rough measure of an access's cost, by which causes are ranked.
double weight_of(const Instruction& instruction);

InstructionMix mix_of(const Code& code);
std::vector<MemoryAccess> accesses_of(const Code& code);

bool is_one_of(std::string_view word, std::string_view words_between_spaces);

}  // namespace isotach::explain::nvidia
