#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/kernel.hpp>
#include <isotach/lang/macros.hpp>

#include "base/text.hpp"

// Most tests of the language need only a few statements, so they share one kernel around them.
namespace isotach::test {

struct Probe {
  lang::Out<f32> out;
  lang::In<f32> in;
  lang::InOut<u32> data;
  lang::Val<f32> s;
  lang::Val<u32> n;
};

using Statements = std::function<void(const Probe&)>;

inline Kernel probe(const Statements& statements) {
  using namespace lang;
  return {"probe",
          {"out", "in", "data", "s", "n"},
          [&](Out<f32> out, In<f32> in, InOut<u32> data, Val<f32> s, Val<u32> n) {
            group_size(32);
            statements({out, in, data, s, n});
          }};
}

/// The lines that `statements` print as, without their indentation.
inline std::vector<std::string> lines_of(const Statements& statements,
                                         Dialect dialect = Dialect::cuda) {
  const std::string text = probe([&](const Probe& k) {
                             lang::comment("begin");
                             statements(k);
                           }).source(dialect);
  const std::size_t first = text.find('\n', text.find("// begin"));
  const std::string_view body = std::string_view(text).substr(first, text.rfind('}') - first);
  std::vector<std::string> lines;
  for (const std::string_view line : split(body, '\n')) {
    if (!line.empty()) lines.emplace_back(trim(line));
  }
  return lines;
}

}  // namespace isotach::test
