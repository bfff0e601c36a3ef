#pragma once

#include "user/frontend.hpp"

namespace isotach::user {

struct TranslatedGlsl {
  std::string spirv;
  std::vector<std::filesystem::path> files;  ///< The user's own, then those it includes.
};

/// Compiles a .comp file, or finds it compiled. Every define is a macro, but for those that name
/// a specialisation constant.
TranslatedGlsl translate_glsl(const CompileRequest& request, const CompileCache& cache);

}  // namespace isotach::user
