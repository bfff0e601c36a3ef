"""`isotach run`: launches, arguments, saved arrays and reports."""

import csv
import json

import numpy as np
import pytest

SAXPY = {
    "cuda": (
        "saxpy.cu",
        """__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}""",
    ),
    "vulkan": (
        "saxpy.comp",
        """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform P { uint n; float a; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < n) y[i] += a * x[i];
}""",
    ),
    "webgpu": (
        "saxpy.wgsl",
        """struct P { n: u32, a: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: P;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < p.n) { y[id.x] += p.a * x[id.x]; }
}""",
    ),
}

# It copies words, whatever they mean.
COPY = """#version 450
#ifndef EXTRA
#define EXTRA 0
#endif
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer A { TYPE a[]; };
layout(binding = 1) writeonly buffer B { TYPE b[]; };
void main() { b[gl_WorkGroupID.x] = a[gl_WorkGroupID.x] + EXTRA; }
"""


def args(*specs):
    return [word for spec in specs for word in ("--arg", spec)]


SAXPY_ARGS = ("n=u32:1000", "a=f32:2", "x=f32[1000]:rand(5,30)", "y=f32[10,100]:iota")
SAXPY_LAUNCH = ("--groups", "(n+63)//64", "--threads", "64", *args(*SAXPY_ARGS))


@pytest.fixture(params=SAXPY)
def saxpy(request, isotach, need):
    need(request.param)
    name, source = SAXPY[request.param]
    (isotach.folder / name).write_text(source)
    return name


@pytest.fixture
def copy(isotach, need):
    """The command that copies so many words from its first argument to its second."""
    need("vulkan")
    (isotach.folder / "a copy.comp").write_text(COPY)

    def command(words, *specs, element="uint"):
        return ("run", "a copy.comp", "-D", f"TYPE={element}", "--groups", words, *args(*specs))

    return command


def test_one_launch_serves_every_twin_and_saves_one_runs_result(isotach, saxpy):
    report = isotach.json("run", saxpy, *SAXPY_LAUNCH, "--save", "x=x.npy", "--save", "y=y.npy")
    x, y = isotach.load("x.npy"), isotach.load("y.npy")
    assert 5 <= x.min() < 6
    assert 29 < x.max() < 30
    np.testing.assert_array_equal(y, (np.arange(1000, dtype="f4") + 2 * x).reshape(10, 100))

    (row,) = report["results"]
    assert report["schema"] == 1
    assert [device["id"] for device in report["devices"]] == [row["device"]]
    assert (row["workload"], row["variant"], row["status"]) == ("kernel", saxpy, "ok")
    assert row["seconds"]["min"] == min(row["seconds"]["samples"])
    assert (row["launch"]["groups"], row["launch"]["threads"]) == ([16, 1, 1], [64, 1, 1])
    assert [(array["name"], array["changed"]) for array in row["arrays"]] == [
        ("x", False),
        ("y", True),
    ]


@pytest.mark.parametrize(
    ("specs", "saying"),
    [
        (SAXPY_ARGS[:3], ["2 arrays and 2 values", "1 array and 2 values"]),
        ((*SAXPY_ARGS, "z=u32:1"), ["3 values"]),
        (("n=u32:1000", "a=u32:2", *SAXPY_ARGS[2:]), ["argument a is u32", "takes f32"]),
        (("n=u32:1000", "a=f32:2,3", *SAXPY_ARGS[2:]), ["2 of f32", "1 number"]),
        ((*SAXPY_ARGS[:3], "y=i32[1000]:out"), ["argument y is i32[1000]", "takes f32"]),
    ],
)
def test_arguments_must_fit_the_signature(isotach, saxpy, specs, saying):
    launch = ("--groups", "16", "--threads", "64", *args(*specs))
    isotach.refuses("run", saxpy, *launch, saying=[saxpy, "signature", *saying])


def test_a_value_may_come_from_a_file_of_its_exact_size(isotach, saxpy):
    specs = args("n=u32:2", "a=bytes:@a.bin", "x=f32[3]:fill(2)", "y=f32[3]:zeros")
    command = ("run", saxpy, "--groups", "1", "--threads", "64", *specs, "--save", "y=y.npy")
    np.array([1.5], "<f4").tofile(isotach.folder / "a.bin")
    isotach.output(*command)
    assert isotach.load("y.npy").tolist() == [3, 3, 0]
    np.array([1.5], "<f8").tofile(isotach.folder / "a.bin")
    isotach.refuses(*command, saying=["4 bytes and is given 8"])


def test_a_kernel_that_does_not_compile_is_bad_input(isotach, saxpy):
    file = isotach.folder / saxpy
    file.write_text(file.read_text().replace("+=", "+= nonsense +"))
    finished = isotach.run("run", saxpy, *SAXPY_LAUNCH, "--save", "y=y.npy")
    assert finished.returncode == 2
    assert b"nonsense" in finished.stderr
    assert not (isotach.folder / "y.npy").exists()


def test_a_stray_write_is_a_wrong_result_and_saves_nothing(isotach, need):
    need("cuda")  # shaders' bindings are bounds-checked, so their stray writes never land
    (isotach.folder / "k.cu").write_text("__global__ void k(float* c) { c[threadIdx.x] = 1; }")
    launch = ("--groups", "1", "--threads", "32", *args("c=f32[30]:out"))
    finished = isotach.run("run", "k.cu", *launch, "--save", "c=c.npy")
    assert finished.returncode == 1
    assert b"element 30 was written" in finished.stderr
    assert not (isotach.folder / "c.npy").exists()


@pytest.mark.parametrize(
    ("dtype", "name", "element"),
    [("<u4", "u32", "uint"), (">i4", "i32", "int"), (">f2", "f16", "uint")],
)
@pytest.mark.parametrize("order", "CF")
def test_npy_files_arrive_in_c_order(isotach, copy, dtype, name, element, order):
    a = np.arange(48).reshape(2, 3, 1, 4, 2).astype(dtype, order=order)
    isotach.save(a=a)
    command = copy(a.nbytes // 4, "a=@a.npy", f"b={name}[2,3,1,4,2]:out", element=element)
    isotach.output(*command, "--save", "b=b.npy")
    assert isotach.load("b.npy").dtype == a.dtype.newbyteorder("<")
    np.testing.assert_array_equal(isotach.load("b.npy"), a)


def test_raw_bf16_is_saved_as_f32(isotach, copy):
    np.array([0x3FC0, 0xC000, 0x4040], "<u2").tofile(isotach.folder / "a.bin")
    isotach.output(*copy(1, "a=bf16[3]:raw(@a.bin)", "b=bf16[3]:zeros"), "--save", "b=b.npy")
    assert isotach.load("b.npy").tolist() == [1.5, -2, 0]
    isotach.refuses(*copy(1, "a=bf16[4]:raw(@a.bin)", "b=bf16[4]:out"), saying=["a.bin", "6 bytes"])


def test_unwritten_elements_are_counted(isotach, copy):
    command = copy(5, "a=u32[8]:fill(0xFFFFFFFF)", "b=u32[8]:out")
    finished = isotach.run(*command, "--json", "out.json", "--csv", "out.csv")
    assert finished.returncode == 0
    assert b"3 of the 8 elements of b were never written" in finished.stderr
    assert b"a copy.comp" in finished.stdout
    (row,) = json.loads((isotach.folder / "out.json").read_text())["results"]
    assert [array["unwritten"] for array in row["arrays"]] == [None, 3]
    (line,) = csv.DictReader((isotach.folder / "out.csv").read_text().splitlines())
    assert float(line["median_seconds"]) == row["seconds"]["median"]


def test_a_size_in_a_define_means_the_same_to_kernel_and_launch(isotach, copy):
    command = copy("min(EXTRA,9)", "a=u32[8]:zeros", "b=u32[8]:out")
    isotach.output(*command, "-D", "EXTRA=2^3", "-D", "UNUSED=1", "--save", "b=b.npy")
    assert isotach.load("b.npy").tolist() == [8] * 8


@pytest.mark.usefixtures("copy")
def test_flags_override_a_launch_file_whose_paths_are_its_own(isotach):
    (isotach.folder / "sub").mkdir()
    np.save(isotach.folder / "sub" / "a.npy", np.array([4, 5], "u4"))
    launch = {
        "schema": 1,
        "groups": 1,
        "defines": {"TYPE": "uint", "EXTRA": 1},
        "args": ["a=@a.npy", "b=u32[2]:out"],
        "kernels": {"../a copy.comp": {"defines": {"EXTRA": 10}}, "k.cu": {"threads": 32}},
    }
    (isotach.folder / "sub" / "l.json").write_text(json.dumps(launch))
    command = ("run", "a copy.comp", "--launch", "sub/l.json")
    isotach.output(*command, "--groups", "2", *args("b=u32[3]:zeros"), "--save", "b=b.npy")
    assert isotach.load("b.npy").tolist() == [14, 15, 0]

    (isotach.folder / "sub" / "l.json").write_text(json.dumps(launch | {"grid": 1}))
    isotach.refuses(*command, saying=["sub/l.json", "grid"])


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (("--save", "b=b.npy", "--save", "a=missing/a.npy"), ["missing/a.npy"]),
        (("--save", "b=b.npy", "--json", "./b.npy"), ["another output"]),
        (("--save", "c=c.npy"), ["no array", "a, b"]),
        (("--save", "b"), ["no file"]),
        (("--device", "cpu"), ["a copy.comp", "vulkan"]),
        (("--device", "vulkan,webgpu"), ["one device"]),
        (("--shared", "64"), ["only CUDA"]),
        (("--threads", "3/2"), ["1.5"]),
        (("-D", "=1"), ["no name"]),
        (args("a=u32:1"), ["named a"]),
        (args("c=@absent.npy"), ["absent.npy"]),
    ],
)
def test_bad_flags_touch_nothing(isotach, copy, flags, saying):
    (isotach.folder / "b.npy").write_text("kept")
    isotach.refuses(*copy(1, "a=u32[1]:iota", "b=u32[1]:out"), *flags, saying=saying)


def test_an_array_beyond_the_device_is_refused(isotach, copy):
    isotach.refuses(*copy(1, "a=u32[2^40]:rand", "b=u32[1]:out"), saying=["4 TiB"])


def test_the_environment_offers_devices_of_every_back_end(isotach, copy):
    command = copy(1, "a=u32[1]:iota", "b=u32[1]:out")
    isotach.output(*command, env={"ISOTACH_DEVICE": "cpu"})
    isotach.refuses(*command, env={"ISOTACH_DEVICE": "cpu,vulkan:99"}, saying=["vulkan:99"], code=3)
