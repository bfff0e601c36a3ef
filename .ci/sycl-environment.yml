# What `scripts/setup --sycl` installs into .deps/sycl: DPC++ and Intel's CPU runtime.
name: isotach-sycl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - dpcpp_impl_linux-64=2025.3.2
  - intel-opencl-rt=2025.3.2
