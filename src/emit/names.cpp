#include "emit/names.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::emit {
namespace {

// Families of names too large to list: GLSL's own, its image types, and the macros of C libraries.
constexpr auto reserved_prefixes = std::to_array<std::string_view>(
    {"gl_",      "GL_",      "CUDA",      "cuda",     "CU_",      "NV_",     "M_",
     "sampler",  "isampler", "usampler",  "image1",   "image2",   "image3",  "imageB",
     "imageC",   "iimage",   "uimage",    "i64image", "u64image", "texture", "itexture",
     "utexture", "subpassI", "isubpassI", "usubpassI"});

/// Every dialect reserves names with a leading or doubled underscore.
std::string without_spare_underscores(std::string_view wanted) {
  std::string name;
  for (const char c : wanted) {
    if (c != '_' || (!name.empty() && name.back() != '_')) name += c;
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::string without_reserved_prefix(const std::string& name) {
  const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(reserved_prefixes, is_prefix) ? "my_" + name : name;
}

}  // namespace

Names::Names(std::string_view reserved) {
  for (const std::string_view word : split(reserved, ' ')) reserved_.insert(word);
}

std::string Names::claim(std::string_view wanted) {
  const std::string stem = without_reserved_prefix(without_spare_underscores(wanted));
  std::string name = reserved_.contains(stem) ? stem + '_' : stem;
  while (!taken_.insert(name).second) {
    name = without_reserved_prefix(fmt::format("{}_{}", stem, ++repeats_[stem] + 1));
  }
  return name;
}

}  // namespace isotach::emit
