#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/module.hpp"

// naga's and Tint's SPIR-V has no names or lines, and their clamps look just like an author's
// `min`. So experiments compile a twin of the source that computes the same, in which
//
//   a[i]        is  a[(i) + TAG - TAG]
//   loop {      is  loop { var isotach_loop: u32; isotach_loop = isotach_loop + TAG - TAG;
//   all(b)      is  !!all(b)
//
// with a TAG for each site. A constant index stays constant, and Tint finds the same ranges. But a
// minimum of a tagged value, or a branch straight on an OpAll, can now only be the compiler's.
namespace isotach::explain {

/// A subscript or a loop in the source.
struct Site {
  std::string array{};  ///< What is subscripted, as in "tile" or "cells.mass". Empty for a loop.
  std::string file{};
  std::size_t line = 0;
  bool is_zeroing = false;  ///< It is in the code with which we zero workgroup memory for wgpu.
};

/// The tag of the first site. It is a number that nobody adds and then subtracts by chance.
inline constexpr std::uint32_t first_tag = 0x05A7'0000;

struct TaggedSource {
  std::string code;
  std::vector<Site> sites;  ///< In the order of their tags.
};

TaggedSource tag_source(const Module& module);

}  // namespace isotach::explain
