# What `scripts/setup --hip` installs into .deps/hip: ROCm's runtime and compiler.
name: isotach-hip
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hip-runtime-amd=6.3.3
  - rocm-comgr=6.3.3
  - rocm-device-libs=6.4.3
