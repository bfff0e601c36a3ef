#include "backends/hip/code_object.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace isotach::hip {
namespace {

using Metadata = nlohmann::json;

// ELF's records, for 64 bits. AMD's GPUs are little-endian, as are the hosts that drive them.
struct FileHeader {
  std::array<char, 16> identity;
  std::uint16_t type, machine;
  std::uint32_t version;
  u64 entry, segments_at, sections_at;
  std::uint32_t flags;
  std::uint16_t header_bytes, segment_bytes, segments, section_bytes, sections, names_section;
};

struct SectionHeader {
  std::uint32_t name, type;
  u64 flags, address, offset, bytes;
  std::uint32_t link, info;
  u64 alignment, entry_bytes;
};

struct SymbolEntry {
  std::uint32_t name;
  std::uint8_t info, visibility;
  std::uint16_t section;
  u64 address, bytes;
};

struct NoteHeader {
  std::uint32_t owner_bytes, content_bytes, type;
};

constexpr std::string_view elf64_little_endian = "\177ELF\2\1";
constexpr std::uint16_t amdgpu_machine = 224;
constexpr std::uint32_t symbol_section = 2;
constexpr std::uint32_t note_section = 7;
constexpr std::uint32_t dynamic_symbol_section = 11;
constexpr std::uint32_t metadata_note = 32;
constexpr unsigned object_symbol = 1;
constexpr unsigned function_symbol = 2;

class Elf {
 public:
  Elf(std::string_view bytes, std::string_view origin) : bytes_(bytes), origin_(origin) {
    if (!bytes.starts_with(elf64_little_endian)) refuse("it is not a 64-bit ELF file");
    const auto header = read<FileHeader>(bytes, 0);
    if (header.machine != amdgpu_machine) refuse("it is for another kind of processor");
    const std::string_view table =
        cut(bytes, header.sections_at, header.sections * sizeof(SectionHeader));
    for (u64 at = 0; at < table.size(); at += sizeof(SectionHeader))
      sections_.push_back(read<SectionHeader>(table, at));
  }

  /// As MessagePack.
  std::string_view metadata() const {
    for (const SectionHeader& section : sections_) {
      if (section.type != note_section) continue;
      const std::string_view notes = content_of(section);
      for (u64 at = 0; at < notes.size();) {
        const auto note = read<NoteHeader>(notes, at);
        const u64 content_at = at + sizeof note + round_up<u64>(note.owner_bytes, 4);
        if (note.type == metadata_note && text_at(notes, at + sizeof note) == "AMDGPU")
          return cut(notes, content_at, note.content_bytes);
        at = content_at + round_up<u64>(note.content_bytes, 4);
      }
    }
    refuse("it has no metadata");
  }

  /// The full table has functions that are not exported, but may have been stripped.
  std::vector<CodeSymbol> symbols() const {
    for (const std::uint32_t type : {symbol_section, dynamic_symbol_section}) {
      const auto table = std::ranges::find(sections_, type, &SectionHeader::type);
      if (table != sections_.end()) return symbols_in(*table);
    }
    return {};
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(ErrorKind::file, fmt::format("{} is not an AMD code object: {}", origin_, why),
                "compile it again, with ROCm 4 or later");
  }

 private:
  std::string_view cut(std::string_view whole, u64 at, u64 bytes) const {
    if (saturating_add(at, bytes) > whole.size()) refuse("a part of it lies past its end");
    return whole.substr(at, bytes);
  }

  template <class Record>
  Record read(std::string_view whole, u64 at) const {
    Record record{};
    cut(whole, at, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
    return record;
  }

  std::string_view text_at(std::string_view whole, u64 at) const {
    return cut(whole, at, whole.find('\0', at) - at);
  }

  const SectionHeader& section_at(u64 index) const {
    if (index >= sections_.size()) refuse("it refers to a section that it lacks");
    return sections_[index];
  }

  std::string_view content_of(const SectionHeader& section) const {
    return cut(bytes_, section.offset, section.bytes);
  }

  std::vector<CodeSymbol> symbols_in(const SectionHeader& table) const {
    const std::string_view entries = content_of(table);
    const std::string_view names = content_of(section_at(table.link));
    std::vector<CodeSymbol> symbols;
    for (u64 at = 0; at < entries.size(); at += sizeof(SymbolEntry)) {
      const auto entry = read<SymbolEntry>(entries, at);
      if (entry.section == 0 || entry.section >= sections_.size()) continue;
      const unsigned type = entry.info & 0xFU;
      CodeSymbol symbol{.name = std::string(text_at(names, entry.name)),
                        .address = entry.address,
                        .bytes = entry.bytes};
      if (type == function_symbol) {
        const SectionHeader& text = section_at(entry.section);
        symbol.code = cut(content_of(text), entry.address - text.address, entry.bytes);
      } else if (type == object_symbol && !symbol.name.ends_with(".kd")) {
        symbol.kind = CodeSymbol::Kind::variable;
      } else {
        continue;
      }
      symbols.push_back(std::move(symbol));
    }
    return symbols;
  }

  std::string_view bytes_;
  std::string_view origin_;
  std::vector<SectionHeader> sections_;
};

/// Some versions of LLVM write a flag as a number.
bool is_set(const Metadata& record, const char* key) {
  const Metadata flag = record.value(key, Metadata(false));
  return flag.is_boolean() ? flag.get<bool>() : flag.get<u64>() != 0;
}

KernelRecord kernel_of(const Metadata& record) {
  KernelRecord kernel{.name = record.at(".name"),
                      .vgprs = record.at(".vgpr_count"),
                      .agprs = record.value(".agpr_count", u64{0}),
                      .sgprs = record.at(".sgpr_count"),
                      .spilled_vgprs = record.value(".vgpr_spill_count", u64{0}),
                      .spilled_sgprs = record.value(".sgpr_spill_count", u64{0}),
                      .lds_bytes = record.at(".group_segment_fixed_size"),
                      .scratch_bytes = record.at(".private_segment_fixed_size"),
                      .has_dynamic_stack = is_set(record, ".uses_dynamic_stack"),
                      .wave_size = record.at(".wavefront_size"),
                      .most_threads = record.at(".max_flat_workgroup_size"),
                      .spans_processor = is_set(record, ".workgroup_processor_mode")};
  if (const auto size = record.find(".reqd_workgroup_size"); size != record.end())
    kernel.required_threads = Dim3{size->at(0), size->at(1), size->at(2)};
  for (const Metadata& entry : record.value(".args", Metadata::array())) {
    KernelArgument argument{.name = entry.value(".name", ""),
                            .offset = entry.at(".offset"),
                            .bytes = entry.at(".size"),
                            .kind = entry.at(".value_kind"),
                            .address_space = entry.value(".address_space", ""),
                            .is_read_only = entry.value(".actual_access", "") == "read_only"};
    if (!argument.kind.starts_with("hidden_")) kernel.arguments.push_back(std::move(argument));
  }
  return kernel;
}

}  // namespace

CodeObject read_code_object(std::string_view bytes, std::string_view origin) {
  const Elf elf(bytes, origin);
  try {
    const Metadata metadata = Metadata::from_msgpack(elf.metadata());
    CodeObject object{.target = metadata.value("amdhsa.target", ""), .symbols = elf.symbols()};
    for (const Metadata& record : metadata.at("amdhsa.kernels"))
      object.kernels.push_back(kernel_of(record));
    return object;
  } catch (const Metadata::exception& error) {
    elf.refuse(fmt::format("its metadata is damaged ({})", error.what()));
  }
}

}  // namespace isotach::hip
