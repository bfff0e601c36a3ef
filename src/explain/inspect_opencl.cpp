#include "explain/inspect_opencl.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "explain/inspect_cuda.hpp"
#include "explain/source_loops.hpp"
#include "user/opencl.hpp"
#include "user/opencl_unit.hpp"

namespace isotach::explain {
namespace {

using Options = std::vector<std::string>;

struct Subject {
  std::vector<nvidia::SourceFile> sources;  ///< The first is what messages call it.
  std::string entry;
  std::function<opencl::Reflection(const Options& more)> compile;
};

/// The same code with the source's lines marked, by an option that NVIDIA does not document.
std::optional<std::string> ptx_with_lines(const Subject& subject) {
  std::string ptx;
  try {
    ptx = subject.compile({"-nv-line-info"}).ptx;
  } catch (const Error&) {
    return std::nullopt;
  }
  const nvidia::Sources sources(subject.sources);
  const bool names_a_source = std::ranges::any_of(split(ptx, '\n'), [&](std::string_view line) {
    const std::vector<std::string_view> pieces = split(trim(line), '"');
    return pieces.size() > 2 && pieces[0].starts_with(".file") && sources.find(pieces[1]);
  });
  return names_a_source ? std::optional(std::move(ptx)) : std::nullopt;
}

/// `told` is what the driver says.
Inspection read_from_ptx(const Inspection& told, const Subject& subject, const std::string& ptx,
                         const Target& target) {
  const std::optional<std::string> marked = ptx_with_lines(subject);
  PtxKernel kernel{.origin = subject.sources.front().name + ".ptx",
                   .entry = told.entry,
                   .compiled = {.ptx = marked.value_or(ptx), .compiler = told.compiler}};
  if (marked) kernel.sources = subject.sources;
  Inspection read = inspect_ptx(std::move(kernel), target);
  read.threads = told.threads;
  if (!marked) {
    read.loops = told.loops;
    read.caveats.emplace_back(
        "the driver's PTX does not mark the source's lines, so unrolling is unavailable and causes "
        "name lines of the PTX");
  }
  if (read.resources.registers) {
    read.caveats.emplace_back(
        "OpenCL's registers and SASS are what ptxas makes of the driver's PTX; the driver's own "
        "assembler may be of another version");
  } else {
    read.resources = told.resources;
  }
  return read;
}

Inspection inspect(const Subject& subject, const Target& target) {
  const opencl::Reflection program = subject.compile({});
  const opencl::KernelFacts kernel =
      user::choose_entry(program, {.file = subject.sources.front().name, .entry = subject.entry});
  Inspection told{.entry = kernel.name,
                  .compiler = program.compiler,
                  .threads = kernel.required_threads,
                  .resources = {.shared_bytes = kernel.local_bytes,
                                .local_bytes = kernel.private_bytes,
                                .parameters = kernel.parameters.size()}};
  for (const auto& [name, text] : subject.sources) {
    for (SourceLoop& found : loops_in(name, text)) told.loops.push_back(std::move(found.loop));
  }
  if (program.ptx.empty()) {
    told.caveats.push_back(fmt::format(
        "the driver of {} shows no compiled code, so registers, instructions and unrolling are "
        "unavailable; shared and local bytes are what it reports as __local and __private memory",
        target.name));
    return told;
  }
  try {
    return read_from_ptx(told, subject, program.ptx, target);
  } catch (const Error& error) {  // the kernel itself has compiled
    told.notes.push_back(fmt::format("the driver's PTX was not read: {}", error.what()));
    told.listings = {{"ptx", program.ptx}};
    return told;
  }
}

}  // namespace

Inspection inspect_opencl(const user::CompileRequest& request, const Target& target) {
  const user::OpenClUnit unit(request);
  Subject subject{{}, request.entry, [&](const Options& more) {
                    Options options = unit.options;
                    options.insert(options.end(), more.begin(), more.end());
                    return opencl::reflect(target, fmt::format("'{}'", request.file.string()),
                                           unit.text, options);
                  }};
  for (const auto& file : unit.files) subject.sources.push_back({file.path.string(), file.text});
  Inspection inspection = inspect(subject, target);
  if (!inspection.threads) inspection.threads = request.threads;
  return inspection;
}

Inspection inspect_opencl(const Source& source, const Target& target) {
  const std::string file = source.name + ".cl";
  Source named = source;
  named.text.insert(0, user::line_directive(file));
  const auto compile = [&](const Options& more) { return opencl::reflect(target, named, more); };
  Inspection inspection = inspect({{{file, source.text}}, source.entry, compile}, target);
  inspection.threads = source.threads;
  return inspection;
}

std::string opencl_ptx(const Module& module, const Target& target) {
  // What the driver notes of the parameters would not fit a copy that takes one more.
  Options options = module.build_options;
  std::erase(options, opencl::describe_parameters);
  std::string ptx = target.architecture != 0
                        ? opencl::reflect(target, module.name, module.code, options).ptx
                        : "";
  if (!ptx.empty()) return ptx;
  throw Error(ErrorKind::unsupported,
              fmt::format("the driver of {} gives no code in which to count it", target.name),
              "only NVIDIA's does");
}

}  // namespace isotach::explain
