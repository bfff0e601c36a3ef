"""Bad input to `isotach gemm`. Each refusal must also leave the old output file alone."""

import resource

import numpy as np
import pytest
from matrices import npy_of_shape, npy_with_header, whole_numbers

GEMM = ("gemm", "a.npy", "b.npy", "-o", "out.npy")
A, B, C = whole_numbers((2, 3), (3, 4), (2, 4))


@pytest.fixture(autouse=True)
def _inputs(isotach):
    isotach.environment["ISOTACH_DEVICE"] = "cpu"
    isotach.save(a=A, b=B, c=C, out=C)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "saying"),
    [
        ((2, 3), (5, 4), ["'a.npy' is 2x3", "'b.npy' is 5x4", "transposing"]),
        ((2, 2, 3), (5, 3, 4), ["2x2x3", "5x3x4", "batches"]),
        ((), (3, 4), ["a.npy", "()", "reshape"]),
        ((2, 3), (3,), ["b.npy", "(3)", "reshape"]),
        ((1, 1, 2, 3), (3, 4), ["a.npy", "(1, 1, 2, 3)", "reshape"]),
    ],
)
def test_shapes_that_do_not_multiply(isotach, a_shape, b_shape, saying):
    isotach.save(a=np.ones(a_shape), b=np.ones(b_shape))
    isotach.refuses(*GEMM, saying=saying)


def test_c_of_another_shape(isotach):
    isotach.save(c=C.T)
    isotach.refuses(*GEMM, "--c", "c.npy", saying=["c.npy", "4x2", "2x4"])


@pytest.mark.parametrize(("name", "array"), [("b", B), ("c", C)])
def test_mixed_types(isotach, name, array):
    isotach.save(**{name: array.astype("f2")})
    isotach.refuses(*GEMM, "--c", "c.npy", saying=[f"{name}.npy", "f32", "f16", "astype"])


@pytest.mark.parametrize("dtype", ["i4", "?", "c8", "U2", "O", "M8[s]", "f4,f4"])
def test_elements_that_are_not_floats(isotach, dtype):
    isotach.save(a=np.zeros((2, 3), dtype))
    shown = "structured" if np.dtype(dtype).names else np.dtype(dtype).str
    isotach.refuses(*GEMM, saying=["a.npy", shown, "astype"])


def test_a_file_cut_at_any_byte(isotach):
    path = isotach.folder / "a.npy"
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        isotach.refuses(*GEMM, saying=["a.npy", "cut off", "again"])


def test_a_pipe_cut_in_its_data(isotach):
    cut = (isotach.folder / "a.npy").read_bytes()[:-1]
    isotach.refuses("gemm", "-", *GEMM[2:], input=cut, saying=["needs 24 bytes", "has 23"])


FOREIGN_FILES = {
    "text": (b"1,2,3\n4,5,6\n", "not a .npy file"),
    "npz": (b"PK\x03\x04" + bytes(60), ".npz"),
    "version": (b"\x93NUMPY\x04\x00" + bytes(60), "version 4"),
    "long header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "4294967295 bytes"),
    "missing key": (npy_with_header({"descr": "<f4", "shape": (2, 3)}, bytes(24)), "fortran_order"),
    "open string": (npy_with_header("{'descr': '<f4"), "damaged header"),
    "negative size": (npy_of_shape((-2, 3)), "damaged header"),
    "fractional size": (npy_of_shape((2.5, 3), bytes(36)), "damaged header"),
    "size overflows": (npy_of_shape((2**64 + 2, 3), bytes(24)), "64 bits"),
    "count overflows": (npy_of_shape((2**32, 2**32)), "4294967296x4294967296"),
    "bytes overflow": (npy_of_shape((2**62, 3)), "overflows"),
    "terabytes missing": (npy_of_shape((2**40, 3), bytes(24)), "cut off"),
}


@pytest.mark.parametrize("name", FOREIGN_FILES)
def test_a_foreign_or_damaged_file(isotach, name):
    contents, phrase = FOREIGN_FILES[name]
    (isotach.folder / "a.npy").write_bytes(contents)
    isotach.refuses(*GEMM, saying=["a.npy", phrase])


@pytest.mark.parametrize(("extent", "size"), [(2**24, "1 PiB"), (2**40, "2^64")])
def test_a_product_larger_than_memory(isotach, device, extent, size):
    isotach.save(a=np.empty((extent, 0), "f4"), b=np.empty((0, extent), "f4"))
    isotach.refuses(*GEMM, "--device", device, saying=[size, device, "smaller"])


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--alpha 1,5", ["--alpha", "1,5", "-0.5"]),
        ("--alpha +-2", ["+-2"]),
        ("--alpha 1e999", ["1e999"]),
        ("--alpha 1e39", ["1e+39", "f32", "f64"]),
        ("--beta 1e-50 --c c.npy", ["--beta", "1e-50", "f32"]),
        ("--beta 2", ["--beta", "--c"]),
        ("--c missing.npy", ["missing.npy", "No such file"]),
        ("--c .", ["'.'", "directory"]),
        ("--variant best", ["best", "packed"]),
        ("--config block_m", ["block_m", "NAME=INTEGER"]),
        ("--config speed=11", ["speed", "block_m"]),
    ],
)
def test_bad_flags(isotach, flags, saying):
    isotach.refuses(*GEMM, *flags.split(), saying=saying)


def test_two_inputs_from_stdin(isotach):
    isotach.refuses("gemm", "-", "-", "-o", "out.npy", input=b"", saying=["stdin"])


@pytest.mark.parametrize("name", ["missing/out.npy", "a.npy/out.npy", ".", "/dev/full"])
def test_an_output_that_cannot_be_written(isotach, name):
    isotach.refuses(*GEMM[:-1], name, saying=["cannot write", name])


def test_a_write_that_fails_halfway(isotach):
    isotach.save(a=np.ones((1000, 3), "f4"))
    isotach.refuses(
        *GEMM,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)),
        restore_signals=False,  # SIGXFSZ stays ignored, so the write fails as on a full disk
        saying=["out.npy", "room"],
    )
