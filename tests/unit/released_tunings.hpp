#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace isotach::test {

/// Files of the store as isotach 0.1.0 wrote them, but for white space: each name and its contents.
/// Users have such files, so these must never be edited to suit the code.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 5> released_tunings{{
    {"cpu-gemm-f32-NN-align4-128x128x128x1-12111809cce47653.json",
     R"({"schema": 1, "device": {"backend": "cpu", "name": "AMD EPYC",
         "driver": "OpenMP, 2 threads", "compiler": "GNU 14.3.0"},
         "problem": {"workload": "gemm", "dtype": "f32", "layout": "NN", "alignment": 4,
         "shape": [96, 96, 96, 1], "shape_class": [128, 128, 128, 1]}, "variant": "packed",
         "config": {"block_k": 256, "block_m": 144, "block_n": 2048}, "source": "",
         "seconds": 4.2900000000000006e-05})"},
    {"cuda-gemm-f32-NN-align1-4096x4096x4096x1-3741d820651f1a0b.json",
     R"({"schema": 1, "device": {"backend": "cuda", "name": "NVIDIA H200",
         "driver": "CUDA 13.0", "compiler": "NVRTC 13.0"}, "problem": {"workload": "gemm",
         "dtype": "f32", "layout": "NN", "alignment": 1, "shape": [4095, 4097, 4093, 1],
         "shape_class": [4096, 4096, 4096, 1]}, "variant": "tiled", "config": {"block_k": 16,
         "block_m": 128, "block_n": 128, "fetch_early": 0, "fetch_guarded": 1, "k_lanes": 1,
         "resident": 2, "sum_lanes": 1, "thread_m": 8, "thread_n": 8},
         "source": "d27b15929aaba5ea", "seconds": 0.0028701760000000003})"},
    {"cuda-gemm-f32-NT-align4-4096x4096x4096x1-f415c1c65a55a946.json",
     R"({"schema": 1, "device": {"backend": "cuda", "name": "NVIDIA H200",
         "driver": "CUDA 13.0", "compiler": "NVRTC 13.0"}, "problem": {"workload": "gemm",
         "dtype": "f32", "layout": "NT", "alignment": 4, "shape": [4096, 4096, 4096, 1],
         "shape_class": [4096, 4096, 4096, 1]}, "variant": "tiled", "config": {"block_k": 8,
         "block_m": 256, "block_n": 128, "fetch_early": 0, "fetch_guarded": 1, "k_lanes": 2,
         "resident": 0, "sum_lanes": 1, "thread_m": 16, "thread_n": 8},
         "source": "f63c783e75cc0b14", "seconds": 0.002771808})"},
    {"vulkan-gemm-f32-NN-align4-512x512x512x1-65a1370eff33270e.json",
     R"({"schema": 1, "device": {"backend": "vulkan", "name": "NVIDIA H200",
         "driver": "NVIDIA 580.178.04", "compiler": "shaderc, glslang generator 11"},
         "problem": {"workload": "gemm", "dtype": "f32", "layout": "NN", "alignment": 4,
         "shape": [512, 512, 512, 1], "shape_class": [512, 512, 512, 1]}, "variant": "tiled",
         "config": {"block_k": 32, "block_m": 32, "block_n": 64, "fetch_early": 1,
         "fetch_guarded": 1, "k_lanes": 1, "resident": 0, "sum_lanes": 4, "thread_m": 4,
         "thread_n": 4}, "source": "6be4f5a7c81c1f4e", "seconds": 1.1663618684461392e-05})"},
    {"webgpu-gemm-f32-TN-align4-4096x4096x4096x1-9b9545b8666176a3.json",
     R"({"schema": 1, "device": {"backend": "webgpu", "name": "NVIDIA H200",
         "driver": "NVIDIA 580.178.04", "compiler": "wgpu-native 27.0.4"},
         "problem": {"workload": "gemm", "dtype": "f32", "layout": "TN", "alignment": 4,
         "shape": [4096, 4096, 4096, 1], "shape_class": [4096, 4096, 4096, 1]},
         "variant": "tiled", "config": {"block_k": 16, "block_m": 128, "block_n": 128,
         "fetch_early": 0, "fetch_guarded": 0, "k_lanes": 2, "resident": 0, "sum_lanes": 4,
         "thread_m": 8, "thread_n": 8}, "source": "2914593b262356e7", "seconds": 0.002751808})"},
}};

}  // namespace isotach::test
