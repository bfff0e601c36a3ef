# What scripts/fuzz installs into .deps/fuzz.
name: isotach-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22.1.0
  - cmake=4.4
  - compiler-rt=22.1.0
  - fmt=11.2.0
  - nlohmann_json=3.12.0
  - ninja=1.13
