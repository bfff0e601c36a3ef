# What scripts/setup installs into .deps/env.
name: isotach
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. The old sysroot lets the binaries run on other machines (scripts/bundle).
  - gxx_linux-64=14.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  # Linked
  - cli11=2.5.0
  - fmt=11.2.0
  - libhwy=1.3.0
  - nlohmann_json=3.12.0
  - zlib=1.3
  # Loaded at run time
  - cuda-nvdisasm=13.0.85
  - cuda-nvrtc=13.0.88
  - libopenblas=0.3.30
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4.341
  - mesa-lavapipe=26.1.6
  - ocl-icd=2.3.4
  - opencl-headers=2025.06.13
  - shaderc=2026.2
  - webgpu-headers=0.0.0.2024.11.12.bac5208
  - wgpu-native=27.0.4.0
  # Compiled at run time, as a peer in `bench vec`
  - glm=1.0.3
  # Tests
  - gmock=1.17.0
  - gtest=1.17.0
  - numpy=2.3
  - pytest=8.4
  - pytest-xdist=3.8
  - python=3.12
  - vulkan-validation-layers=1.4.341
