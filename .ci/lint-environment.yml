# What scripts/lint installs into .deps/lint.
name: isotach-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - clang=22.1.0
  - mypy=2.3
  - ruff=0.16.9
  - shellcheck
