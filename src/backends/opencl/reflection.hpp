#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/target.hpp"

// What a driver tells of a program that it has compiled, as plain data.
namespace isotach::opencl {

/// Without this option a driver need not describe parameters.
inline constexpr std::string_view describe_parameters = "-cl-kernel-arg-info";

struct Declaration {
  enum class Kind : std::uint8_t { value, global, constant, local, image, pipe };

  Kind kind = Kind::value;
  std::string name{};
  /// As the source spells it, without qualifiers. For a pointer, what it points to.
  std::string type{};
};

struct KernelFacts {
  std::string name;
  std::optional<Dim3> required_threads{};
  u64 local_bytes = 0;                    ///< Of a group, without its __local parameters.
  u64 private_bytes = 0;                  ///< Of a thread.
  std::vector<Declaration> parameters{};  ///< Each is blank without `describe_parameters`.
};

struct Reflection {
  std::string compiler{};
  u64 most_constant_bytes = 0;  ///< For one __constant parameter.
  std::vector<KernelFacts> kernels{};
  std::string ptx{};  ///< From NVIDIA's driver only.
};

/// Compiles on the device that `target` names. While that is open, loading a Module of the same
/// text and options compiles nothing. Throws ErrorKind::compile with the compiler's whole log.
Reflection reflect(const Target& target, std::string_view name, std::string_view source,
                   std::span<const std::string> options);

/// One of our own kernels, with the options that it is loaded with and `more`.
Reflection reflect(const Target& target, const Source& source, std::span<const std::string> more);

}  // namespace isotach::opencl
