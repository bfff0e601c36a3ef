#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.hpp"
#include "base/json.hpp"
#include "runtime/variant.hpp"

// What a tuner found, and how files hold it. docs/tuning-store.md describes each field.
namespace isotach {

inline constexpr int tuning_schema = 1;

struct TunedDevice {
  std::string backend;
  std::string name;
  std::string driver;
  std::string compiler;

  friend bool operator==(const TunedDevice&, const TunedDevice&) = default;
};

TunedDevice tuned_device(const Target& target);

/// The "vulkan" of "vulkan:0".
std::string backend_of(std::string_view device_id);

struct TunedProblem {
  std::string workload;  ///< "gemm", "triad"
  DType type = DType::f32;
  std::string layout{};      ///< GEMM's transposes once C is row-major: "NT".
  int alignment = 1;         ///< In elements, of all the operands.
  std::vector<u64> shape{};  ///< m, n, k and batch, or STREAM's size.

  /// Each extent at its nearest power of two.
  std::vector<u64> shape_class() const;

  /// "gemm-f32-NT-align4", which is all but the shape.
  std::string kind() const;
};

struct Tuning {
  TunedDevice device;
  TunedProblem problem;
  std::string variant;
  Config config;
  std::string source{};  ///< A hash of the printed kernel. Empty for the CPU, which prints none.
  double seconds = 0;
};

/// Whether a later isotach wrote this entry or list, in a format that this one cannot know.
bool has_newer_schema(const Json& document);

Json to_json(const Tuning& tuning);

/// Throws ErrorKind::file, naming `origin`. It checks the form, not that the tuning can run.
Tuning parse_tuning(const Json& entry, std::string_view origin);

/// What `isotach tunings export` writes.
std::string format_tunings(std::span<const Tuning> tunings);

/// Reads that, or one entry of a store.
std::vector<Tuning> parse_tunings(const Json& document, std::string_view origin);

/// Text from a file, with a '?' for each character that a terminal might obey.
std::string printable(std::string_view text);

}  // namespace isotach
