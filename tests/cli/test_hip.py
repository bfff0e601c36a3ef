"""The hip back end: on a mock of AMD's runtime with the real hiprtc, and on any real GPU."""

import json
import re

import numpy as np
import pytest
from program import BAD_INPUT, NO_DEVICE, PROGRAM, ROOT, skip_for_want_of_software

N = 256
X = np.arange(N, dtype=np.float32)
ARGUMENTS = (f"x=f32[{N}]:iota", f"y=f32[{N}]:out", f"n=i32:{N}", "a=f64:2")
MOCK = PROGRAM.parent / "tests" / "mock-rocm"
PINNED = ROOT / ".deps" / "hip"

# The mock computes this for any kernel called axpy.
BODY = """{
  int i = hipBlockIdx_x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + offset;
}
"""
HEAD = "#include <hip/hip_runtime.h>\n__constant__ float offset;\n"
AXPY = HEAD + 'extern "C" __global__ void axpy(int n, const float* x, double a, float* y) ' + BODY


@pytest.fixture
def mock(isotach):
    """The program, with two mock AMD GPUs."""
    if not MOCK.exists() or not PINNED.exists():
        skip_for_want_of_software("hiprtc: run scripts/setup --tests --hip, and build the tests")
    isotach.environment |= {"HIP_PLATFORM": "amd", "ROCM_PATH": str(PINNED)}
    isotach.environment["LD_LIBRARY_PATH"] = str(MOCK)
    return isotach


@pytest.fixture(params=["mock", "gpu"])
def hip(request, isotach, need):
    if request.param == "mock":
        return request.getfixturevalue("mock")
    need("hip")
    return isotach


def write(isotach, name, text):
    path = isotach.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def launch(*arguments, groups=2, threads=128):
    words = (word for one in arguments or ARGUMENTS for word in ("--arg", one))
    return ("--groups", groups, "--threads", threads, *words)


def log_of_refusal(isotach, *command):
    finished = isotach.run(*command)
    assert finished.returncode == BAD_INPUT, finished.stderr
    return finished.stderr.decode()


def test_devices_describes_amd_gpus(mock):
    first, second = (one for one in mock.json("devices")["devices"] if "hip:" in one["id"])
    assert (first["name"], first["driver"]) == ("Mock Instinct", "HIP 6.3")
    assert first["uuid"] == "30313233-3435-3637-3839-616263646566"
    assert (second["name"], second["uuid"]) == ("gfx1100", None)


def test_each_gpu_gets_code_for_its_own_chip(mock):
    mock.save(a=np.ones((40, 8), np.float32), b=np.ones((8, 70), np.float32))
    for index in (0, 1):
        finished = mock.run("gemm", "a.npy", "b.npy", "-o", "c.npy", "--device", f"hip:{index}")
        assert finished.returncode == 0, finished.stderr
        assert re.search(rf"launch gemm\w* on {index}: \d", finished.stderr.decode())


def test_a_grid_stays_within_32_bits_of_threads(mock):
    write(mock, "k.hip", AXPY)
    mock.refuses("run", "k.hip", *launch(groups=2**23, threads=512), saying=["4194303"])


def test_the_real_runtime_has_every_function(mock):
    del mock.environment["LD_LIBRARY_PATH"]
    hidden = {"ROCR_VISIBLE_DEVICES": "-1"}
    mock.refuses(
        "emit", "dot", "--device", "hip", env=hidden, code=NO_DEVICE, saying=["HIP sees no GPU"]
    )


def test_the_platform_is_never_guessed(isotach):
    command = ("emit", "dot", "--device", "hip")
    isotach.refuses(*command, env={"HIP_PLATFORM": "intel"}, code=NO_DEVICE, saying=["'intel'"])
    hidden = {"HIP_PLATFORM": "", "ROCR_VISIBLE_DEVICES": "-1"}
    isotach.refuses(*command, env=hidden, code=NO_DEVICE, saying=["AMD"])


def test_a_file_runs_as_it_is(hip):
    text = b'\xef\xbb\xbf#include "near.h" // caf\xe9\r\n#include <far.h>\r\n' + AXPY.encode()
    write(hip, "my kernels/k.hip", text + b'static_assert(NEAR + FAR + N == 111, "");')
    write(hip, "my kernels/near.h", b"\xef\xbb\xbf#define NEAR 1")
    write(hip, "lib/far.h", "#define FAR 10")
    command = ("run", "my kernels/k.hip", "-I", "lib", "-D", "N=100")
    hip.output(*command, *launch(*ARGUMENTS, "offset=f32:5"), "--save", "y=y.npy")
    np.testing.assert_array_equal(hip.load("y.npy"), 2 * X + 5)

    # The probe knows the types of an extern "C" kernel.
    hip.refuses(*command, *launch(*ARGUMENTS[:3], "a=f32:2"), saying=["double"])
    write(hip, "lib/far.h", "#define FAR 20")
    assert re.search(r"my kernels/k\.hip[:(]9", log_of_refusal(hip, *command, *launch()))


def test_templates_are_tuned_and_compared(hip):
    template = "template <class T, int> __global__ void axpy(int n, const T* x, double a, T* y) "
    write(hip, "t.hip", HEAD + template + BODY)
    write(hip, "k.hip", AXPY)
    hip.output("compare", "t.hip:axpy<float, 1>", "k.hip:axpy", *launch())
    flags = launch(groups=f"{N}//BLOCK", threads="BLOCK")
    tuned = hip.json("tune", "t.hip:axpy<float, BLOCK>", "--param", "BLOCK=64,128", *flags)
    assert "BLOCK" in json.dumps(tuned["best"])
    wrong_type = launch(*ARGUMENTS[:2], f"n=f32:{N}", "a=f64:2")
    hip.refuses("run", "t.hip:axpy<float, 1>", *wrong_type, saying=["int", "float const*"])
    assert "__global__" in log_of_refusal(hip, "run", "t.hip:other<float>", *launch())


def test_limits_of_a_kernel_are_told(mock):
    write(mock, "k.hip", AXPY)
    mock.refuses("run", "k.hip", *launch(threads=1024), saying=["1024 threads", "512"])
    mock.refuses("run", "k.hip", *launch(), "--shared", 65000, saying=["1024 bytes", "65536"])
    finished = mock.run("run", "k.hip", *launch(), "--shared", 60000)
    assert b"launch axpy on 0: 2x1x1 groups of 128x1x1, 60000 shared" in finished.stderr


def test_host_code_is_refused_with_a_remedy_that_works(hip):
    host = "int main() { float* x; hipMalloc(&x, 4); axpy<<<1, 1>>>(1, x, 2, x); }\n"
    write(hip, "k.hip", AXPY + host)
    assert "hiprtc takes no host code" in log_of_refusal(hip, "run", "k.hip:axpy", *launch())
    write(hip, "k.hip", f"{AXPY}#ifndef __HIP_DEVICE_COMPILE__\n{host}#endif\n")
    hip.output("run", "k.hip:axpy", *launch())


def test_shuffles_need_no_mask(isotach, need):
    need("hip")
    source = """__global__ void k(const float* x, float* y) {
      y[threadIdx.x] = __shfl_xor(x[threadIdx.x], 1);
    }"""
    write(isotach, "k.hip", source)
    flags = launch(*ARGUMENTS[:2], groups=1, threads=N)
    isotach.output("run", "k.hip", *flags, "--save", "y=y.npy")
    np.testing.assert_array_equal(isotach.load("y.npy"), X[np.arange(N) ^ 1])
