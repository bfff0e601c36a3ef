# shellcheck shell=bash
# What the scripts share. They talk only on stderr, which leaves stdout to the program they run.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd -P)
deps=$root/.deps
# shellcheck disable=SC2034  # for the scripts that source this one
build=$root/build

say() { printf 'isotach: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 3
}

have() { command -v "$1" >/dev/null 2>&1; }

# Prints the first of micromamba, mamba and conda that is on the PATH.
find_conda() {
  local tool
  for tool in micromamba mamba conda; do
    if have "$tool"; then
      echo "$tool"
      return
    fi
  done
  return 1
}

# conda_environment PREFIX FILE: makes PREFIX hold what FILE lists, unless it already does.
conda_environment() {
  local prefix=$1 file=$2 conda
  cmp -s "$file" "$prefix/.environment.yml" && return
  conda=$(find_conda) || die "installing $prefix needs micromamba, mamba or conda on the PATH"
  say "installing pinned packages from conda-forge into $prefix"
  rm -rf "$prefix"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create --quiet --prefix "$prefix" --file "$file" >&2 </dev/null ||
    die "$conda could not create the environment"
  cp "$file" "$prefix/.environment.yml"
}

# Puts the pinned tools, if there are any, ahead of the system's.
use_pinned_tools() {
  if [[ -e $deps/env/.environment.yml ]]; then PATH=$deps/env/bin:$PATH; fi
}

# `scripts/test --all` installs an nvcc, which users' .cu files with host code need.
use_pinned_nvcc() {
  [[ -z ${ISOTACH_NVCC:-} && -e $deps/cuda/.environment.yml ]] || return 0
  local host=("$deps"/env/bin/*-conda-linux-gnu-g++)
  export ISOTACH_NVCC=$deps/cuda/bin/nvcc
  if [[ -x ${host[0]} ]]; then export NVCC_CCBIN=${host[0]}; fi
}

# Installs Node and the npm packages of the dawn back end into .deps/dawn, where isotach looks.
install_dawn() {
  local prefix=$deps/dawn manifests=$root/src/backends/dawn/host
  conda_environment "$prefix" "$root/.ci/dawn-environment.yml"
  cmp -s "$manifests/package-lock.json" "$prefix/node_modules/.installed.json" && return
  say "installing pinned packages from npm into $prefix"
  cp "$manifests"/package{,-lock}.json "$prefix"
  (cd "$prefix" && PATH=$prefix/bin:$PATH npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-update-notifier >&2 </dev/null) ||
    die "npm could not install Dawn"
  cp "$manifests/package-lock.json" "$prefix/node_modules/.installed.json"
}

install_hip() { conda_environment "$deps/hip" "$root/.ci/hip-environment.yml"; }

install_opencl() { conda_environment "$deps/opencl" "$root/.ci/opencl-environment.yml"; }

install_sycl() { conda_environment "$deps/sycl" "$root/.ci/sycl-environment.yml"; }

# Holds a lock until the script or its subshell ends, so that two runs do not build at once.
lock_checkout() {
  mkdir -p "$deps"
  exec 9>"$deps/lock"
  if have flock; then flock 9; fi
}

# build_targets FOLDER TARGET...: silent when there is nothing to do.
build_targets() (
  local folder=$1 log
  shift
  lock_checkout
  use_pinned_tools
  if [[ -t 2 ]]; then
    ninja -C "$folder" -n "$@" | grep -q '^ninja: no work to do' && return
    ninja -C "$folder" "$@" >&2 || die "the build failed"
  elif ! log=$(ninja -C "$folder" "$@" 2>&1); then
    printf '%s\n' "$log" >&2
    die "the build failed"
  fi
)

# A bundle is these scripts with built programs and their libraries, but no source.
is_bundle() { [[ -d $root/lib && ! -e $root/CMakeLists.txt ]]; }

use_bundled_libraries() {
  export ISOTACH_WORKER=$build/isotach-worker
  if [[ -d $root/dawn ]]; then
    export ISOTACH_NODE=${ISOTACH_NODE:-$root/dawn/node} ISOTACH_DAWN=${ISOTACH_DAWN:-$root/dawn/webgpu}
  fi
  export LD_LIBRARY_PATH=$root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}
