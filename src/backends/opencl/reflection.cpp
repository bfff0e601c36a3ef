#include "backends/opencl/reflection.hpp"

#include <array>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/opencl/program.hpp"
#include "base/text.hpp"

namespace isotach::opencl {
namespace {

using Kind = Declaration::Kind;

std::shared_ptr<const Gpu> gpu_of(const Target& target) {
  const auto index = parse_whole<std::size_t>(split(target.name, ':').back());
  if (index && *index < find_devices().size()) return open_gpu(find_devices()[*index]);
  throw Error(
      ErrorKind::device,
      fmt::format("OpenCL is compiled by a device's driver, and {} is no device", target.name),
      "name one that `isotach devices` lists");
}

std::string bare_type(std::string text) {
  static const std::set<std::string_view> qualifiers{
      "", "const", "volatile", "restrict", "__global", "__constant", "__local", "__private"};
  std::ranges::replace(text, '*', ' ');
  std::vector<std::string_view> words = split(text, ' ');
  std::erase_if(words, [](std::string_view word) { return qualifiers.contains(word); });
  return fmt::to_string(fmt::join(words, " "));
}

Kind kind_of(cl_kernel kernel, cl_uint index, std::string_view type) {
  const auto ask = api(kernel).clGetKernelArgInfo;
  const auto code = [&](cl_uint what) { return query<cl_uint>(ask, kernel, index, what); };
  const auto qualifiers =
      query<cl_bitfield>(ask, kernel, index, cl_uint{CL_KERNEL_ARG_TYPE_QUALIFIER});
  if ((qualifiers & cl_bitfield{CL_KERNEL_ARG_TYPE_PIPE}) != 0) return Kind::pipe;
  const cl_uint space = code(CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) return Kind::local;
  if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) return Kind::constant;
  // A typedef may hide an image's name, but nothing else is read_only or write_only.
  const bool is_pointer = type.find('*') != std::string_view::npos;
  if (!is_pointer && code(CL_KERNEL_ARG_ACCESS_QUALIFIER) != CL_KERNEL_ARG_ACCESS_NONE)
    return Kind::image;
  return space == CL_KERNEL_ARG_ADDRESS_GLOBAL ? Kind::global : Kind::value;
}

Declaration declaration_of(cl_kernel kernel, cl_uint index) {
  const auto text = [&](cl_uint what) {
    return query_text(api(kernel).clGetKernelArgInfo, kernel, index, what);
  };
  const std::string type = text(CL_KERNEL_ARG_TYPE_NAME);
  return {kind_of(kernel, index, type), text(CL_KERNEL_ARG_NAME), bare_type(type)};
}

KernelFacts facts_of(const Gpu& gpu, cl_program program, const std::string& name, bool describes) {
  const Owned<cl_kernel> owned = create_kernel(program, name);
  cl_kernel kernel = owned.get();
  const auto ask = api(kernel).clGetKernelWorkGroupInfo;
  const auto bytes = [&](cl_uint what) { return query<cl_ulong>(ask, kernel, gpu.device(), what); };
  KernelFacts facts{.name = name,
                    .local_bytes = bytes(CL_KERNEL_LOCAL_MEM_SIZE),
                    .private_bytes = bytes(CL_KERNEL_PRIVATE_MEM_SIZE)};
  const auto [x, y, z] = query<std::array<std::size_t, 3>>(
      ask, kernel, gpu.device(), cl_uint{CL_KERNEL_COMPILE_WORK_GROUP_SIZE});
  if (x != 0) facts.required_threads = {narrow<u32>(x), narrow<u32>(y), narrow<u32>(z)};
  const auto count =
      query<cl_uint>(api(kernel).clGetKernelInfo, kernel, cl_uint{CL_KERNEL_NUM_ARGS});
  for (cl_uint i = 0; i < count; ++i)
    facts.parameters.push_back(describes ? declaration_of(kernel, i) : Declaration{});
  return facts;
}

}  // namespace

Reflection reflect(const Target& target, std::string_view name, std::string_view source,
                   std::span<const std::string> options) {
  const std::shared_ptr<const Gpu> gpu = gpu_of(target);
  const std::shared_ptr<const Build> built = build_once(*gpu, name, source, options);
  cl_program program = built->program.get();
  Reflection reflection{.compiler = gpu->description().info.compiler,
                        .most_constant_bytes = device_value<cl_ulong>(
                            gpu->device(), CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)};

  // NVIDIA's driver crashes if it is asked for the names of no kernels.
  if (query<std::size_t>(api(program).clGetProgramInfo, program, cl_uint{CL_PROGRAM_NUM_KERNELS}) ==
      0)
    return reflection;
  const std::string names =
      query_text(api(program).clGetProgramInfo, program, cl_uint{CL_PROGRAM_KERNEL_NAMES});
  const bool describes = std::ranges::count(options, describe_parameters) != 0;
  for (const std::string_view kernel : split(names, ';')) {
    if (!kernel.empty())
      reflection.kernels.push_back(facts_of(*gpu, program, std::string(kernel), describes));
  }
  // Other drivers may compile much more when they are asked for a binary.
  if (target.architecture != 0) {
    const std::string binary = binary_of(program);
    if (is_ptx(binary)) reflection.ptx = binary.substr(0, binary.find('\0'));
  }
  return reflection;
}

Reflection reflect(const Target& target, const Source& source, std::span<const std::string> more) {
  std::vector<std::string> options = options_for(*gpu_of(target), source);
  options.insert(options.end(), more.begin(), more.end());
  return reflect(target, source.name, source.text, options);
}

}  // namespace isotach::opencl
