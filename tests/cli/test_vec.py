"""vec.hpp under each compiler that it is for. The sources are in tests/vec."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from program import ROOT, skip_for_want_of_software

SOURCES = ROOT / "tests" / "vec"
INCLUDE = ("-I", ROOT / "include")
WARNINGS = ("-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wsign-conversion", "-Werror")
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
DEPS = ROOT / ".deps"
PROGRAM_HAS_NO_DEVICE = 77


def find(name, *places):
    found = [path for place in (*places, name) if place and (path := shutil.which(place))]
    return found[0] if found else skip_for_want_of_software(name)


def run(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=500, check=False, **options
    )


def output(*command, **options):
    finished = run(*command, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def nvcc(*arguments):
    program = find("nvcc", os.environ.get("ISOTACH_NVCC"), CUDA / "bin/nvcc")
    output(program, "-std=c++17", "-Werror", "all-warnings", *INCLUDE, *arguments)


def expect_only_wide_accesses(sass):
    accesses = re.findall(r"\b(?:LDG|STG|LDL|STL|LD|ST)\b[.\w]*", sass)
    assert sorted(name.removesuffix(".CONSTANT") for name in accesses) == [
        *["LDG.E.128"] * 24,
        "STG.E.128",
    ]


def disassemble(cubin):
    nvdisasm = find("nvdisasm", DEPS / "env/bin/nvdisasm", CUDA / "bin/nvdisasm")
    return output(nvdisasm, "-c", cubin)


def compile_at_run_time(api, folders, source, target, binary):
    """Not through isotach, whose own flags could hide a need for them."""
    found = [path for folder in folders for path in sorted(folder.glob(f"lib{api}.so.*"))]
    if not found:
        skip_for_want_of_software(api)
    script = (sys.executable, "-B", SOURCES / "compile.py")
    environment = os.environ | {"LD_LIBRARY_PATH": str(found[0].parent)}
    log = output(*script, api, found[0], SOURCES / source, target, binary, env=environment)
    assert not log.strip()


def nvrtc(source, cubin):
    compile_at_run_time("nvrtc", (DEPS / "env/lib", CUDA / "lib64"), source, "-arch=sm_90", cubin)


def test_nvrtc_makes_each_load_one_instruction(tmp_path):
    nvrtc("loads.cu", tmp_path / "loads.cubin")
    expect_only_wide_accesses(disassemble(tmp_path / "loads.cubin"))


def test_nvcc_makes_each_load_one_instruction(tmp_path):
    nvcc("-arch=sm_90", "-cubin", SOURCES / "loads.cu", "-o", tmp_path / "loads.cubin")
    expect_only_wide_accesses(disassemble(tmp_path / "loads.cubin"))


def test_nvrtc_compiles_every_function(tmp_path):
    nvrtc("kernels.cu", tmp_path / "kernels.cubin")
    assert b".text.formulas" in (tmp_path / "kernels.cubin").read_bytes()


def test_hiprtc_compiles_every_function(tmp_path):
    folders = (DEPS / "hip/lib", Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "lib")
    compile_at_run_time("hiprtc", folders, "kernels.cu", "--offload-arch=gfx90a", tmp_path / "k")
    assert b"formulas.kd" in (tmp_path / "k").read_bytes()


def test_a_cuda_device_agrees_with_the_host(tmp_path):
    nvcc("-arch=compute_75", SOURCES / "program.cu", "-o", tmp_path / "program")
    finished = run(tmp_path / "program")
    if finished.returncode == PROGRAM_HAS_NO_DEVICE:
        pytest.skip("needs a GPU: nvcc built the program, but there is no CUDA device")
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_sycl_device_agrees_with_the_host(tmp_path):
    pinned = DEPS / "sycl"
    icpx = find("icpx", pinned / "bin/icpx")
    source = ("-x", "c++", SOURCES / "program.cu")
    # By default icpx trades the accuracy of sin and its kin for speed.
    flags = ("-fsycl", "-fp-model=precise", "-std=c++17", "-O1", *WARNINGS, *INCLUDE)
    output(icpx, *flags, *source, "-o", tmp_path / "a")
    environment = dict(os.environ)
    if Path(icpx).is_relative_to(pinned):
        environment["LD_LIBRARY_PATH"] = str(pinned / "lib")
        environment["OCL_ICD_VENDORS"] = str(pinned / "etc/OpenCL/vendors")
    finished = run(tmp_path / "a", env=environment)
    if finished.returncode == PROGRAM_HAS_NO_DEVICE:
        skip_for_want_of_software("a CPU device for SYCL")
    assert finished.returncode == 0, finished.stdout + finished.stderr
