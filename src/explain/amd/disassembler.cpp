#include "explain/amd/disassembler.hpp"

#include <fmt/format.h>

#include "backends/hip/platform.hpp"
#include "base/pinned.hpp"
#include "base/text.hpp"

namespace isotach::explain::amd {
namespace {

/// What comgr's callbacks read and write.
struct Visit {
  const hip::CodeSymbol& function;
  Decoded decoded;
};

Visit& visit_of(void* data) { return *static_cast<Visit*>(data); }

u64 on_read(u64 address, char* to, u64 bytes, void* data) {
  const hip::CodeSymbol& function = visit_of(data).function;
  const u64 at = address - function.address;
  return at < function.code.size() ? function.code.copy(to, bytes, at) : 0;
}

void on_instruction(const char* text, void* data) { visit_of(data).decoded.text = trim(text); }

void on_target(u64 address, void* data) { visit_of(data).decoded.target = address; }

/// Each line of `text` ends in "FUNCTION at FILE:LINE:COLUMN".
void on_source(const char* text, void* data) {
  constexpr std::string_view separator = " at ";
  for (std::string_view frame : split(text, '\n')) {
    const std::size_t start = frame.find(separator);
    if (start == std::string_view::npos) continue;
    frame.remove_prefix(start + separator.size());
    frame = frame.substr(0, frame.rfind(':'));
    const std::size_t colon = frame.rfind(':');
    const u64 line = parse_whole<u64>(frame.substr(colon + 1)).value_or(0);
    if (line != 0)
      visit_of(data).decoded.from.push_back({std::string(frame.substr(0, colon)), line});
  }
}

void check(int status, std::string_view action) {
  if (status == 0) return;
  throw Error(ErrorKind::unsupported,
              fmt::format("comgr cannot {}, so there is no listing", action),
              "install the comgr that belongs to this hiprtc");
}

}  // namespace

/// Its handles are each a struct of one word, and 0 is none.
struct Disassembler::Comgr : Pinned {
  using Release = int (*)(u64);

  Library library = hip::load_comgr();

  // clang-format off
  int (*create_data)(int, u64*) = library["amd_comgr_create_data"];
  int (*set_data)(u64, std::size_t, const char*) = library["amd_comgr_set_data"];
  int (*create_decoder)(const char*, decltype(&on_read), decltype(&on_instruction),
                        decltype(&on_target), u64*) = library["amd_comgr_create_disassembly_info"];
  int (*create_lines)(u64, decltype(&on_source), u64*) = library["amd_comgr_create_symbolizer_info"];
  int (*disassemble)(u64, u64, void*, u64*) = library["amd_comgr_disassemble_instruction"];
  int (*symbolize)(u64, u64, bool, void*) = library["amd_comgr_symbolize"];
  Release release_data = library["amd_comgr_release_data"];
  Release release_decoder = library["amd_comgr_destroy_disassembly_info"];
  Release release_lines = library["amd_comgr_destroy_symbolizer_info"];
  // clang-format on

  u64 data = 0;
  u64 decoder = 0;
  u64 lines = 0;

  ~Comgr() override {
    if (lines != 0) release_lines(lines);
    if (decoder != 0) release_decoder(decoder);
    if (data != 0) release_data(data);
  }
};

Disassembler::Disassembler(std::string_view binary, const std::string& target) {
  constexpr int executable = 8;
  const auto comgr = std::make_shared<Comgr>();
  check(comgr->create_decoder(target.c_str(), on_read, on_instruction, on_target, &comgr->decoder),
        fmt::format("disassemble for {}", target));
  check(comgr->create_data(executable, &comgr->data), "take a code object");
  check(comgr->set_data(comgr->data, binary.size(), binary.data()), "take a code object");
  check(comgr->create_lines(comgr->data, on_source, &comgr->lines), "read a table of lines");
  comgr_ = comgr;
}

std::vector<Decoded> Disassembler::decode(const hip::CodeSymbol& function) const {
  std::vector<Decoded> all;
  for (u64 at = 0; at < function.code.size();) {
    const u64 address = function.address + at;
    Visit visit{function, {.address = address}};
    u64 bytes = 0;
    if (comgr_->disassemble(comgr_->decoder, address, &visit, &bytes) != 0 || bytes == 0) {
      // Inline assembly can hold any word, and instructions are whole words.
      visit.decoded.text = "unknown";
      bytes = 4;
    }
    check(comgr_->symbolize(comgr_->lines, address, true, &visit), "read a table of lines");
    all.push_back(std::move(visit.decoded));
    at += bytes;
  }
  return all;
}

}  // namespace isotach::explain::amd
