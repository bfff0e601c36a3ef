#pragma once

// How isotach talks to its Vulkan layer. It is through files, since Dawn's is in another process.
namespace isotach::explain::tap_protocol {

inline constexpr const char* layer_name = "VK_LAYER_ISOTACH_tap";

/// The environment variable that names the folder which holds the rest.
inline constexpr const char* folder_variable = "ISOTACH_TAP";

/// While this folder exists, the layer writes into it each module that the driver is given.
inline constexpr const char* captures = "captures";

/// The next module that equals the first file is replaced by the second, which the layer removes.
inline constexpr const char* original = "original.spv";
inline constexpr const char* substitute = "substitute.spv";

}  // namespace isotach::explain::tap_protocol
