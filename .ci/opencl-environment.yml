# What `scripts/setup --opencl` installs into .deps/opencl: PoCL, and CLBlast as a baseline.
name: isotach-opencl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clblast=1.5.2
  - pocl-cpu=7.1
