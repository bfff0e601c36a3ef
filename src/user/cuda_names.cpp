#include "user/cuda_names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/text.hpp"

namespace isotach::user {
namespace {

constexpr std::size_t none = std::string_view::npos;

int depth_change(char c) {
  if (std::string_view("(<[{").find(c) != none) return 1;
  return std::string_view(")>]}").find(c) != none ? -1 : 0;
}

/// Where the bracket that ends `text` opens.
std::size_t last_opening(std::string_view text) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += depth_change(text[i]);
    if (depth == 0) return i;
  }
  return none;
}

/// Removes each run from `opening` to the next "::".
void erase_scopes(std::string& text, std::string_view opening) {
  for (std::size_t at = text.find(opening); at != none; at = text.find(opening, at)) {
    const std::size_t end = text.find("::", at);
    if (end == none) return;
    text.erase(at, end + 2 - at);
  }
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = trim(text.substr(0, text.size() - suffix.size()));
  return true;
}

void remove_qualifiers(std::string_view& type) {
  while (remove_suffix(type, " const") || remove_suffix(type, " volatile") ||
         remove_suffix(type, " restrict")) {
  }
}

std::optional<DType> number_type(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, DType>, 7> known{
      {{"float", DType::f32},
       {"double", DType::f64},
       {"int", DType::i32},
       {"unsigned int", DType::u32},
       {"uint", DType::u32},
       {"__half", DType::f16},
       {"__nv_bfloat16", DType::bf16}}};
  // A vector is named by its element and its length, and since CUDA 13 perhaps its alignment.
  if (!remove_suffix(type, "_16a")) remove_suffix(type, "_32a");
  for (const auto& [name, numbers] : known) {
    if (!type.starts_with(name)) continue;
    const std::string_view lanes = type.substr(name.size());
    if (lanes.empty() || (lanes.size() == 1 && lanes >= "1" && lanes <= "4")) return numbers;
  }
  return type == "dim3" ? std::optional(DType::u32) : std::nullopt;
}

}  // namespace

std::string demangled(std::string_view symbol) {
  std::string text(symbol);
  if (!symbol.starts_with("_Z")) return text;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!plain) return text;
  text = plain.get();
  erase_scopes(text, "(anonymous namespace)");
  erase_scopes(text, "_INTERNAL_");  // CUDA's own namespace for what is static
  if (text.starts_with("void ")) text.erase(0, 5);
  return text;
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> pieces;
  if (trim(list).empty()) return pieces;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    depth += depth_change(list[i]);
    if (list[i] != ',' || depth != 0) continue;
    pieces.emplace_back(trim(list.substr(start, i - start)));
    start = i + 1;
  }
  pieces.emplace_back(trim(list.substr(start)));
  return pieces;
}

FunctionName::FunctionName(std::string_view text) : name(trim(text)) {
  const std::size_t list = name.ends_with(')') ? last_opening(name) : none;
  if (list == none) return;
  parameters = split_list(std::string_view(name).substr(list + 1, name.size() - list - 2));
  name.erase(list);
}

bool FunctionName::answers_to(std::string_view request) const {
  std::string_view own = name;
  if (own.ends_with('>')) own = own.substr(0, last_opening(own));
  if (request.starts_with("::")) return own == request.substr(2);
  return own == request || (remove_suffix(own, request) && own.ends_with("::"));
}

CudaType::CudaType(std::string_view text) {
  remove_qualifiers(text);
  if (const std::size_t rows = text.find("(*) ["); rows != none && text.ends_with(']')) {
    is_pointer = true;
    text = trim(text.substr(0, rows));
  } else {
    is_pointer = remove_suffix(text, "*");
  }
  remove_qualifiers(text);
  numbers = number_type(text);
  is_fundamental =
      numbers || text == "long" || text == "long long" || text.starts_with("unsigned ");
}

}  // namespace isotach::user
