#pragma once

// vec.hpp in the kernel language: Val<vec3>, Var<vec4>, In<mat4> and so on. Its functions are the
// very templates that the host runs, on traced lanes. See docs/kernel-language.md.

#include <isotach/lang.hpp>
#include <isotach/lang/vec/buffers.hpp>
#include <isotach/lang/vec/lane.hpp>
#include <isotach/lang/vec/values.hpp>
#include <isotach/lang/vec/views.hpp>
#include <isotach/vec.hpp>

// These name the same things as in `isotach`, so both namespaces can be in use at once.
// NOLINTBEGIN(misc-unused-using-decls)
namespace isotach::lang {

// clang-format off
using isotach::vec2, isotach::vec3, isotach::vec4, isotach::packed_vec2, isotach::packed_vec4;
using isotach::dvec2, isotach::dvec3, isotach::dvec4, isotach::packed_dvec2, isotach::packed_dvec4;
using isotach::ivec2, isotach::ivec3, isotach::ivec4, isotach::packed_ivec2, isotach::packed_ivec4;
using isotach::uvec2, isotach::uvec3, isotach::uvec4, isotach::packed_uvec2, isotach::packed_uvec4;
using isotach::bvec2, isotach::bvec3, isotach::bvec4;
using isotach::mat2, isotach::mat3, isotach::mat4, isotach::dmat2, isotach::dmat3, isotach::dmat4;

// A vector's type leads to these. A traced scalar's does not.
using isotach::sign, isotach::ceil, isotach::trunc, isotach::round, isotach::roundEven;
using isotach::fract, isotach::mod, isotach::modf, isotach::clamp, isotach::mix, isotach::step;
using isotach::smoothstep, isotach::isnan, isotach::isinf, isotach::frexp, isotach::ldexp;
using isotach::floatBitsToInt, isotach::floatBitsToUint;
using isotach::intBitsToFloat, isotach::uintBitsToFloat;
using isotach::pow, isotach::exp2, isotach::log2, isotach::inversesqrt;
using isotach::radians, isotach::degrees;
using isotach::length, isotach::distance, isotach::dot, isotach::normalize;
using isotach::faceforward, isotach::reflect, isotach::refract;
// clang-format on

}  // namespace isotach::lang
// NOLINTEND(misc-unused-using-decls)
