"""`isotach run` on users' .cu and .ptx files. All of it needs a GPU."""

import os
import shutil
import struct

import numpy as np
import pytest
from program import BAD_INPUT, skip_for_want_of_software

N = 256
X = np.arange(N, dtype=np.float32)
IN_OUT = (f"x=f32[{N}]:iota", f"y=f32[{N}]:out")
ONE_GROUP = ("--groups", 1, "--threads", N)


@pytest.fixture(autouse=True)
def gpu(need):
    need("cuda")


def write(isotach, name, text):
    path = isotach.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def command(kernel, arguments, flags):
    return ("run", kernel, *flags, *(word for one in arguments for word in ("--arg", one)))


def expect(isotach, kernel, arguments, y, flags=ONE_GROUP):
    isotach.output(*command(kernel, arguments, flags), "--save", "y=y.npy")
    np.testing.assert_array_equal(isotach.load("y.npy"), y)


def test_extern_c_with_includes_and_macros(isotach):
    write(
        isotach,
        "my kernels/k.cu",
        b'\xef\xbb\xbf#include "near.h" // caf\xe9\r\n#include <far.h>\r\n'
        b'extern "C" __global__ void k(int n, const float* x, float a, float* y) {\r\n'
        b"  int i = blockIdx.x * blockDim.x + threadIdx.x;\r\n"
        b"  if (i < n) y[i] = a * x[i] + NEAR + FAR + GIVEN;\r\n}\r\n",
    )
    write(isotach, "my kernels/near.h", "#define NEAR 1")
    write(isotach, "lib/far.h", "#define FAR 10")
    flags = ("--groups", 3, "--threads", 96, "-I", "lib", "-D", "GIVEN=100")
    arguments = (*IN_OUT, f"n=i32:{N}", "a=f32:2")
    expect(isotach, "my kernels/k.cu", arguments, 2 * X + 111, flags)
    write(isotach, "lib/far.h", "#define FAR 20")
    expect(isotach, "my kernels/k.cu", arguments, 2 * X + 121, flags)


def test_namespaced_and_overloaded_entries(isotach):
    write(
        isotach,
        "k.cu",
        """
        #define I threadIdx.x
        namespace a { __global__ void one(float* x, float* y) { y[I] = x[I] + 1; } }
        __global__ void k(const float* x, float* y) { y[I] = x[I] + 2; }
        __global__ void k(const float* x, float* y, float c) { y[I] = x[I] + c; }
        """,
    )
    expect(isotach, "k.cu:a::one", IN_OUT, X + 1)
    expect(isotach, "k.cu:k(const float*, float*)", IN_OUT, X + 2)
    expect(isotach, "k.cu:_Z1kPKfPff", (*IN_OUT, "c=f32:3"), X + 3)
    isotach.refuses(*command("k.cu", IN_OUT, ONE_GROUP), saying=["several", "a::one"])


def test_a_template_over_three_axes(isotach):
    write(
        isotach,
        "k.cu",
        """
        template <class T, int M> static __global__ void k(T* y, T c) {
          int group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
          int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
          y[group * 24 + thread] = (group * 24 + thread) * M + c;
        }""",
    )
    flags = ("--groups", "2,3,5", "--threads", "4,3,2", "-D", "BLOCK=7")
    arguments = ("y=f64[720]:out", "c=f64:0.1")
    expect(isotach, "k.cu:k<double, BLOCK>", arguments, np.arange(720) * 7 + 0.1, flags)


def test_vectors_structs_and_other_widths_by_value(isotach):
    write(
        isotach,
        "k.cu",
        """
        struct S { char c; double d; int i[40]; };
        __global__ void k(bool b, float4 v, size_t n, S s, short h, double* y) {
          y[0] = b; y[1] = v.x; y[2] = v.w; y[3] = n; y[4] = s.c; y[5] = s.d; y[6] = s.i[39];
          y[7] = h;
        }""",
    )
    write(isotach, "s.bin", struct.pack("bd40i", 9, 0.25, *range(40)))
    values = ("b=u32:1", "v=f32:1,2,3,4", "n=u32:4000000000", "s=bytes:@s.bin", "h=i32:-5")
    flags = ("--groups", 1, "--threads", 1)
    expect(isotach, "k.cu", (*values, "y=f64[8]:out"), [1, 1, 4, 4e9, 9, 0.25, 39, -5], flags)


def test_constant_memory_is_filled_or_keeps_its_initial_value(isotach):
    write(
        isotach,
        "k.cu",
        """
        __constant__ float table[256];
        static __constant__ float scale = 3;
        __constant__ float unread[4];
        __global__ void k(float* y) { y[threadIdx.x] = table[255 - threadIdx.x] * scale; }""",
    )
    arguments = (IN_OUT[1], f"table=f32[{N}]:iota")
    expect(isotach, "k.cu", arguments, 3 * X[::-1])
    expect(isotach, "k.cu", (*arguments, "scale=f32:5", "unread=f32[4]:zeros"), 5 * X[::-1])


def test_dynamic_shared_memory_above_48_kib(isotach):
    write(
        isotach,
        "k.cu",
        """
        __global__ void k(const float* x, float* y) {
          __shared__ float fixed[256];
          extern __shared__ float dynamic[];
          fixed[threadIdx.x] = dynamic[threadIdx.x * 60] = x[threadIdx.x];
          __syncthreads();
          y[threadIdx.x] = dynamic[(255 - threadIdx.x) * 60] * fixed[2];
        }""",
    )
    expect(isotach, "k.cu", IN_OUT, 2 * X[::-1], (*ONE_GROUP, "--shared", "60*1024"))
    too_much = (*ONE_GROUP, "--shared", 2**20)
    isotach.refuses(*command("k.cu", IN_OUT, too_much), saying=["shared", str(2**20)])


def test_launch_bounds_are_kept(isotach):
    write(
        isotach,
        "k.cu",
        "__global__ void __launch_bounds__(128) k(float* y) { y[threadIdx.x] = threadIdx.x; }",
    )
    arguments = ("y=f32[128]:out",)
    expect(isotach, "k.cu", arguments, X[:128], ("--groups", 1, "--threads", 128))
    isotach.refuses(*command("k.cu", arguments, ONE_GROUP), saying=["256 threads", "allow 128"])
    isotach.refuses(*command("k.cu", arguments, ("--groups", 1)), saying=["--threads"])


def test_arguments_are_checked_against_an_extern_c_signature(isotach):
    write(isotach, "k.cu", 'extern "C" __global__ void k(const double* x, float* y) {}')
    isotach.refuses(*command("k.cu", IN_OUT, ONE_GROUP), saying=["double const*", "f64"])
    isotach.refuses(*command("k.cu", IN_OUT[1:], ONE_GROUP), saying=["k.cu", "2 arrays"])


def test_a_texture_is_refused(isotach):
    write(
        isotach,
        "k.cu",
        "__global__ void k(float* y, cudaTextureObject_t t) { *y = tex1Dfetch<float>(t, 0); }",
    )
    isotach.refuses(*command("k.cu", IN_OUT, ONE_GROUP), saying=["k.cu", "texture"])


PTX = b""".version 7.0 // caf\xe9
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 x, .param .f32 a, .param .u64 y)
.reqntid 256
{
  .reg .b32 %i;
  .reg .f32 %f<2>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd0, [x];
  ld.param.f32 %f0, [a];
  ld.param.u64 %rd1, [y];
  cvta.to.global.u64 %rd0, %rd0;
  mov.u32 %i, %tid.x;
  mul.wide.u32 %rd2, %i, 4;
  add.s64 %rd0, %rd0, %rd2;
  add.s64 %rd1, %rd1, %rd2;
  ld.global.f32 %f1, [%rd0];
  mul.f32 %f1, %f1, %f0;
  st.f32 [%rd1], %f1;
  ret;
}
"""


def test_ptx_that_fixes_its_threads(isotach):
    write(isotach, "k.ptx", PTX)
    expect(isotach, "k.ptx", (*IN_OUT, "a=f32:3"), 3 * X, ("--groups", 1))


def test_bad_ptx_gets_the_drivers_log(isotach):
    write(isotach, "k.ptx", PTX.replace(b"%f1, %f0", b"%f1, %missing"))
    finished = isotach.run(*command("k.ptx", (*IN_OUT, "a=f32:3"), ("--groups", 1)))
    assert finished.returncode == BAD_INPUT
    assert b"k.ptx" in finished.stderr
    assert b"%missing" in finished.stderr


PROGRAM = """
#include <cstdio>
#include <vector>
static __constant__ float offset;
template <int M> __global__ void k(const float* x, float* y) {
  y[threadIdx.x] = M * x[threadIdx.x] + offset;
}
int main() {
  std::vector<float> x(256);
  k<1><<<1, 256>>>(x.data(), x.data());
  std::puts("done");
}
"""


def test_a_whole_program_goes_through_nvcc(isotach):
    roots = (os.environ.get("CUDA_HOME", ""), "/usr/local/cuda")
    places = (os.environ.get("ISOTACH_NVCC") or "nvcc", *(f"{root}/bin/nvcc" for root in roots))
    if not any(map(shutil.which, places)):
        skip_for_want_of_software("nvcc")
    write(isotach, "k.cu", PROGRAM)
    expect(isotach, "k.cu:k<4>", (*IN_OUT, "offset=f32:0.5"), 4 * X + 0.5)


def test_a_missing_nvcc_is_named(isotach):
    write(isotach, "k.cu", PROGRAM)
    finished = isotach.run(*command("k.cu", IN_OUT, ONE_GROUP), env={"ISOTACH_NVCC": "absent"})
    assert finished.returncode == BAD_INPUT
    assert b"nvcc, which was not found" in finished.stderr
