# What scripts/neon-check installs into .deps/neon: a compiler for 64-bit Arm, and an emulator.
name: isotach-neon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_impl_linux-aarch64=14.3
  - qemu-execve-aarch64=10.2
  - sysroot_linux-aarch64=2.28
