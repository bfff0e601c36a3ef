# What `scripts/setup --dawn` installs into .deps/dawn, beside the npm packages of
# src/backends/dawn/host/package.json.
name: isotach-dawn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=20.20.2
