#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "base/library.hpp"

namespace isotach::hip {

/// Whose GPUs HIP drives. AMD's platform is ROCm's libraries. NVIDIA's is a set of headers over
/// CUDA, which tools/hip-nvidia builds into a library.
enum class Platform : std::uint8_t { amd, nvidia };

/// AMD's, unless $HIP_PLATFORM says otherwise. Throws if it names neither.
Platform chosen_platform();

/// Where ROCm's libraries are when the system's loader does not know of them, best first.
std::vector<std::filesystem::path> rocm_folders();

/// The compiler inside AMD's hiprtc.
Library load_comgr();

/// A platform's functions, by HIP's names for them.
class Functions {
 public:
  /// `part` is the library that has them in ROCm: "amdhip64" or "hiprtc".
  Functions(Platform platform, std::string_view part);

  Library::Symbol operator[](const char* name) const;

 private:
  Platform platform_;
  Library library_;
};

}  // namespace isotach::hip
