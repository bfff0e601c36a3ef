"""Inputs for `isotach gemm`, and NumPy's verdict on its results."""

import numpy as np


def whole_numbers(*shapes, dtype="f4"):
    """An array of each shape. Their products are exact in every type and in any order of adding."""
    rng = np.random.default_rng(0)
    return [rng.integers(-4, 5, shape).astype(dtype) for shape in shapes]


def assert_same(actual, expected):
    """Values, shape and type."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def npy_with_header(header, data=b""):
    """A version 1 file, with a header that NumPy might never write."""
    text = f"{header}\n".encode()
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text + data


def npy_of_shape(shape, data=b""):
    return npy_with_header({"descr": "<f4", "fortran_order": False, "shape": shape}, data)
