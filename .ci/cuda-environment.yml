# What scripts/test --all installs into .deps/cuda: nvcc and its headers, with no host compiler.
name: isotach-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvcc-impl=13.0.88
