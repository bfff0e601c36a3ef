"""Users' OpenCL files in `run`, `tune`, `compare`, `explain` and `bench --with`."""

import json
import struct

import numpy as np
import pytest
from kernel_files import DOUBLE, EXAMPLES, SPILLED_ARRAY, glsl, launch, names, write
from program import NO_DEVICE

OUT = ("--groups", 1, "--threads", 1, "--arg", "y=f32[1]:out")

# PoCL takes seconds to start its compiler, in every process that has something new to compile.
long = pytest.mark.long

EVERY_PARAMETER = """
typedef float real;
typedef float3 point;
typedef ulong count;
typedef struct { char tag; float weights[40]; } Table;
__kernel void other(int n) {}
__kernel void look(__global float* y, __read_only image2d_t photo) {}
__kernel void blend(__global float* y, sampler_t linear) {}
__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void mix_all(__global real* y, __local int* first, __constant float2* pairs, point p, float3 q,
             __local int* second, count n, short shift, Table table) {
  const int t = get_local_id(0);
  first[t] = 100 * t;
  second[t] = 1000 * get_num_groups(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  y[get_global_id(0)] =
      first[3 - t] + second[t] + pairs[t].y + p.z * q.y + (n >> 31) + shift + table.weights[39];
}
"""
EVERY_ARGUMENT = {
    "y": "f32[8]:out",
    "pairs": "f32[4,2]:iota",
    "p": "f32:1,2,3",
    "q": "f32:4,5,6",
    "n": "u32:0x80000000",
    "shift": "i32:-7",
    "table": "bytes:@table.bin",
}


@pytest.fixture(autouse=True)
def opencl(need):
    return need("opencl")


@pytest.fixture
def is_nvidia(machine, opencl):
    return any(each["id"] == opencl and "NVIDIA" in each["driver"] for each in machine["devices"])


def kernel(body):
    return f"""
__kernel void k(__global const float* x, __global float* y, uint n) {{
  const uint i = get_global_id(0);
  if (i >= n) return;
  {body}
}}"""


def result(isotach, *arguments):
    isotach.output("run", *arguments, "--save", "y=y.npy")
    return isotach.load("y.npy").tolist()


def every_parameter(isotach, shared=32, **changes):
    write(isotach, k_cl=EVERY_PARAMETER)
    (isotach.folder / "table.bin").write_bytes(struct.pack("b40f", 1, *range(40)))
    given = (EVERY_ARGUMENT | changes).items()
    arguments = [word for name, spec in given if spec for word in ("--arg", f"{name}={spec}")]
    return ("k.cl:mix_all", "--groups", 2, "--shared", shared, *arguments)


def test_every_kind_of_parameter_gets_its_argument(isotach):
    expected = [100 * (3 - t) + 2000 + (2 * t + 1) + 15 + 1 - 7 + 39 for t in range(4)]
    assert result(isotach, *every_parameter(isotach)) == 2 * expected


@pytest.mark.parametrize(
    ("changes", "saying"),
    [
        ({"y": "f64[8]:out"}, ["k.cl:mix_all", "`y: __global float*`", "takes f32"]),
        ({"p": "f32:1,2,3,4"}, ["`p: float3`", "3 numbers"]),
        ({"n": "i32:-1"}, ["`n: ulong`", "cannot hold -1"]),
        ({"table": "f32:1"}, ["`table: Table`", "164 bytes"]),
        ({"shift": None}, ["2 arrays and 5 values", "4 values"]),
        ({"pairs": "f32[1Gi]:zeros"}, ["`pairs: __constant float2*`", "at most"]),
        ({"shared": 0}, ["2 __local pointers", "--shared"]),
    ],
)
def test_an_argument_that_does_not_fit_is_refused(isotach, changes, saying):
    isotach.refuses("run", *every_parameter(isotach, **changes), saying=saying)


def test_an_entry_and_its_group_must_be_the_files_own(isotach):
    _, *flags = every_parameter(isotach)
    isotach.refuses("run", "k.cl", *flags, saying=["several", "'mix_all', 'other'"])
    isotach.refuses("run", "k.cl:mix", *flags, saying=["no entry point 'mix'"])
    isotach.refuses("run", "k.cl:mix_all", *flags, "--threads", 8, saying=["4x1x1", "8x1x1"])
    isotach.refuses("run", "k.cl:other", "--groups", 1, saying=["--threads"])


def test_images_and_samplers_are_refused_by_name(isotach):
    write(isotach, k_cl=EVERY_PARAMETER)
    isotach.refuses("run", "k.cl:look", *OUT, saying=["an image", "photo"])
    isotach.refuses("run", "k.cl:blend", *OUT, saying=["a sampler", "linear"])


def test_macros_and_includes_arrive_whole_and_an_edit_is_seen(isotach):
    sources, headers = isotach.folder / "my kernels", isotach.folder / 'a "b" c'
    sources.mkdir()
    headers.mkdir()
    (sources / "k.cl").write_bytes(
        b'\xef\xbb\xbf// caf\xe9\r\n#include "near.h"\r\n/* #include "k.cl"\r\n*/\r\n'
        b"#include HEADER\r\n__kernel void k(__global float* y) { \\\r\n"
        b"  y[0] = near() + FAR + 10 * sizeof(TEXT) + SUM; }"
    )
    (sources / "near.h").write_text("#pragma once\n#include <far.h>\nfloat near() { return 1; }")
    (isotach.folder / "near.h").write_text("#error the current folder comes last")
    flags = ("my kernels/k.cl", *OUT, "-I", headers.name, "-D", 'HEADER="near.h"')
    flags += ("-D", "TEXT=\"a  'b'\"", "-D", "SUM=(1 + 2)")
    for far in (100, 200):
        far_h = f'\ufeff#ifndef FAR\n#define FAR {far}\n#include "near.h"\n#endif'
        (headers / "far.h").write_text(far_h)
        assert result(isotach, *flags) == [1 + far + 70 + 3]


@long
def test_an_edit_is_seen_in_a_file_that_only_the_compiler_can_name(isotach):
    source = """#define QUOTED(name) #name
#include QUOTED(value.h)
__kernel void k(__global float* y) { y[0] = VALUE; }"""
    (isotach.folder / "inc").mkdir()
    write(isotach, k_cl=source)
    for value in (1, 2):
        (isotach.folder / "inc" / "value.h").write_text(f"#define VALUE {value}\n")
        assert result(isotach, "k.cl", *OUT, "-I", "inc") == [value]


def test_errors_name_the_users_files_and_lines(isotach):
    # Each of these headers includes all the others, which must not multiply their copies.
    includes = "".join(f'#include "h{i}.h"\n' for i in range(20))
    for i in range(20):
        (isotach.folder / f"h{i}.h").write_text(
            f"#if !defined(H{i})\n#define H{i}\n{includes}#endif"
        )
    write(
        isotach,
        bad_h="\n\nint f(void) { return first_unknown; }",
        k_cl='#if 0\n#include "h0.h"\n#endif\nint g(void) { return second_unknown; }\n'
        '#include "h1.h"\n#include "bad.h"\n\nint h(void) { return third_unknown; }',
    )
    finished = isotach.run("run", "k.cl", *OUT, "-D", "A", "-D", "B")
    assert finished.returncode == 2
    lines = finished.stderr.decode().splitlines()
    for place, name in (("bad.h:3:", "first"), ("k.cl:4:", "second"), ("k.cl:8:", "third")):
        assert any(place in line and f"{name}_unknown" in line for line in lines), lines


def test_a_file_with_no_kernel_to_run_is_refused(isotach):
    write(
        isotach, empty_cl="\n", plain_cl="int f(void) { return 1; }", loop_cl='#include "loop.cl"'
    )
    isotach.refuses("run", "empty.cl", *OUT, saying=["empty.cl", "empty"])
    isotach.refuses("run", "plain.cl", *OUT, saying=["plain.cl", "no entry point"])
    finished = isotach.run("run", "loop.cl", *OUT)
    assert finished.returncode == 2
    assert b"loop.cl:1:" in finished.stderr
    assert b"includes itself" in finished.stderr


def test_only_opencls_own_options_reach_the_compiler(isotach):
    source = "#ifdef __FAST_RELAXED_MATH__\n__kernel void k(__global float* y) { *y = N; }\n#endif"
    write(isotach, k_cl=source)

    def with_options(*options):
        write(isotach, launch_json=json.dumps({"schema": 1, "compiler_flags": options}))
        return ("k.cl", *OUT, "--launch", "launch.json")

    assert result(isotach, *with_options("-cl-fast-relaxed-math -w", "-D", "N=2 + 3")) == [5]
    isotach.refuses("run", *with_options("-Xclang"), saying=["'-Xclang'", "-cl-"])


def test_a_t1_file_is_tuned_and_its_global_size_counts_threads(isotach):
    source = """
typedef float real;
__kernel void fill(__global real* y, real value) {
#if !kernel_tuner || WIDTH == 16
#error not this one
#endif
  y[get_global_id(0)] = WIDTH == 32 ? 0 : value * get_global_size(0);
}"""
    parameter = {"Name": "WIDTH", "Type": "int", "Values": "[4, 8, 16, 32]", "Default": 4}
    specification = {
        "Language": "OpenCL",
        "KernelName": "fill",
        "KernelFile": "k.cl",
        "LocalSize": {"X": "WIDTH"},
        "GlobalSize": {"X": "64"},
        "Arguments": [
            {
                "Name": "y",
                "Type": "float",
                "MemoryType": "Vector",
                "Size": 64,
                "AccessType": "WriteOnly",
            },
            {"Name": "value", "Type": "float", "MemoryType": "Scalar", "FillValue": 2},
        ],
    }
    space = {"TuningParameters": [parameter]}
    t1 = {"ConfigurationSpace": space, "KernelSpecification": specification}
    write(isotach, k_cl=source, t1_json=json.dumps(t1))
    isotach.save(y=np.full(64, 128, np.float32))
    isotach.output("tune", "t1.json", "--expect", "y=y.npy", "--t4", "t4.json", "--timeout", "1m")
    results = json.loads((isotach.folder / "t4.json").read_text())["results"]
    outcomes = {row["configuration"]["WIDTH"]: row["invalidity"] for row in results}
    assert outcomes == {4: "correct", 8: "correct", 16: "compile", 32: "correctness"}


@long
def test_a_gemm_of_ones_own_is_verified_and_ranked(isotach, opencl):
    source = """
__kernel void sgemm(int m, int n, int k, float alpha, __global const float* a,
                    __global const float* b, float beta, __global float* c) {
  const int col = get_global_id(0), row = get_global_id(1);
  if (row >= m || col >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = alpha * sum + beta * c[row * n + col];
}"""
    write(isotach, k_cl=source)
    flags = ("--device", opencl, "--variant", "naive", "--shape", "13x29x7", "--with", "k.cl")
    found = isotach.json(
        "bench", "gemm", *flags, "--groups", "(n+7)//8,(m+7)//8", "--threads", "8,8"
    )
    assert [row["status"] for row in found["results"] if row["variant"] == "k.cl"] == ["ok"]


def test_compare_sets_a_kernel_beside_its_twin(isotach, need):
    need("vulkan")
    write(isotach, k_cl=kernel(DOUBLE), k_comp=glsl(DOUBLE))
    found = isotach.json("compare", "k.comp", "k.cl", *launch(64))
    assert found["agree"]
    assert found["results"][1]["resources"]["parameters"] == 3


def test_the_example_multiplies_and_is_read(isotach, is_nvidia):
    file, flags = EXAMPLES / "matmul.cl", ("--launch", EXAMPLES / "matmul-256.json")
    isotach.output("run", file, *flags, *(f"--save={name}={name}.npy" for name in "abc"))
    a, b, c = (isotach.load(f"{name}.npy") for name in "abc")
    np.testing.assert_allclose(c, a @ b, atol=1e-4)

    found = isotach.json("explain", file)
    assert (found["entry"], found["threads"]) == ("matmul", [256, 1, 1])
    assert 16384 <= found["resources"]["shared_bytes"] <= 16384 + 32
    assert [loop["line"] for loop in found["loops"]][:3] == [22, 23, 27]
    for fact in (found["resources"]["registers"], found["occupancy"], found["instructions"]):
        assert bool(fact) == is_nvidia, found["notes"]


def test_flops_are_counted_or_else_unavailable_and_never_zero(isotach, is_nvidia):
    write(isotach, k_cl=kernel(DOUBLE))
    text = isotach.text("explain", "k.cl", *launch(64), "--json", "k.json")
    found = json.loads((isotach.folder / "k.json").read_text())
    assert names(found["causes"])[0] == "dispatch-wait"
    roofline = found["roofline"]
    expected = (64, 512, "memory") if is_nvidia else (None, 512, None)
    assert (roofline["flops"], roofline["bytes"], roofline["bound"]) == expected, found["caveats"]
    assert roofline["fraction"] > 0
    assert any("arithmetic is unavailable" in each for each in found["caveats"]) != is_nvidia
    assert ("flops a byte" in text) == is_nvidia


def test_one_of_ours_is_explained(isotach, opencl, is_nvidia):
    found = isotach.json("explain", "triad", "--device", opencl, "--size", 4096)
    assert found["roofline"]["flops"] == 2 * 4096
    assert found["resources"]["parameters"] > 3
    assert ("sass" in found["instructions"]) == is_nvidia, found["notes"]


def test_on_nvidia_a_planted_fault_is_read_from_the_ptx(isotach, is_nvidia):
    if not is_nvidia:
        pytest.skip("needs a GPU: only NVIDIA's driver gives PTX")
    write(isotach, k_cl=kernel(SPILLED_ARRAY.replace("int(abs(", "(int)(fabs(")))
    found = isotach.json("explain", "k.cl", "--threads", 64)
    assert names(found["causes"]) == ["local-memory"], found["notes"]


def test_an_architecture_cannot_stand_in_for_a_device(isotach):
    write(isotach, k_cl=kernel(DOUBLE))
    need = ["driver", "--arch sm_75 needs that GPU"]
    isotach.refuses("explain", "k.cl@opencl:99", "--arch", "sm_75", saying=need, code=NO_DEVICE)
    isotach.refuses("explain", "k.cl", "--arch", "gfx908", saying=["needs that GPU", "opencl:0 is"])
