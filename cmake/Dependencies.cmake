find_package(CLI11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_library(HIGHWAY_LIBRARY hwy REQUIRED)

# Drivers and compilers are loaded at run time, so only their headers are needed here. A back end
# whose headers are missing is left out, and `isotach devices` says how to get it.
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
find_path(SHADERC_INCLUDE_DIR shaderc/shaderc.h)
find_path(GLM_INCLUDE_DIR glm/glm.hpp)  # a peer in `bench vec`
find_path(WGPU_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu)
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h)

if(VULKAN_INCLUDE_DIR AND SHADERC_INCLUDE_DIR)
  set(ISOTACH_HAS_VULKAN ON)
else()
  message(STATUS "isotach: no vulkan back end, for want of the Vulkan and shaderc headers")
endif()

if(OPENCL_INCLUDE_DIR)
  set(ISOTACH_HAS_OPENCL ON)
else()
  message(STATUS "isotach: no opencl back end, for want of the OpenCL headers")
endif()

if(WGPU_INCLUDE_DIR)
  set(ISOTACH_HAS_WEBGPU ON)
  # Lets dlopen find wgpu-native where it is installed beside its headers.
  find_library(WGPU_LIBRARY wgpu_native)
  if(WGPU_LIBRARY)
    cmake_path(GET WGPU_LIBRARY PARENT_PATH wgpu_folder)
    list(APPEND CMAKE_BUILD_RPATH "${wgpu_folder}")
  endif()
else()
  message(STATUS "isotach: no webgpu back end, for want of wgpu-native 27")
endif()
