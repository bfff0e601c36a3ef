#pragma once

#include <string>
#include <vector>

#include "user/cuda_sources.hpp"
#include "user/frontend.hpp"

namespace isotach::user {

/// A .cl file as one text, which holds its macros and the files that it includes.
///
/// OpenCL takes its options as one string, which each driver splits in its own way, and a driver's
/// cache may not look into included files. Nothing of the user's is left to either.
struct OpenClUnit {
  explicit OpenClUnit(const CompileRequest& request);

  std::string text;
  std::vector<std::string> options;
  std::vector<CudaSources::File> files;  ///< The .cl file first.
};

}  // namespace isotach::user
