#include "emit/names.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::emit {
namespace {

// Families of names too large to list: GLSL's own, its image types, and the macros of C libraries.
constexpr auto reserved_prefixes = std::to_array<std::string_view>(
    {"gl_",     "GL_",      "CUDA",     "M_",       "sampler",   "isampler", "usampler",
     "image1",  "image2",   "image3",   "imageB",   "imageC",    "iimage",   "uimage",
     "texture", "itexture", "utexture", "subpassI", "isubpassI", "usubpassI"});

/// Every dialect reserves names with a leading or doubled underscore.
std::string without_spare_underscores(std::string_view wanted) {
  std::string name;
  for (const char c : wanted) {
    if (c != '_' || !(name.empty() || name.back() == '_')) name += c;
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

}  // namespace

Names::Names(std::string_view reserved) {
  for (const std::string_view word : split(reserved, ' ')) reserved_.insert(word);
}

std::string Names::claim(std::string_view wanted) {
  std::string stem = without_spare_underscores(wanted);
  if (std::ranges::any_of(reserved_prefixes,
                          [&](auto prefix) { return stem.starts_with(prefix); })) {
    stem.insert(0, "my_");
  }
  std::string name = reserved_.contains(stem) ? stem + '_' : stem;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++repeats_[stem] + 1);
  return name;
}

}  // namespace isotach::emit
