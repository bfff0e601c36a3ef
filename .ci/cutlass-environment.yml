# What `scripts/setup --cutlass` installs into .deps/cutlass: headers, for a second baseline.
name: isotach-cutlass
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cutlass=4.3.5
