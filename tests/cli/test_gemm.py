"""What `isotach gemm` computes, against NumPy, on every back end."""

import numpy as np
import pytest
from matrices import assert_same, whole_numbers


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_real_numbers_are_within_the_rounding_bound(isotach, device, dtype):
    m, n, k = 67, 131, 45
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape).astype(dtype) for shape in [(m, k), (k, n)])
    product = isotach.gemm(a, b, device=device)
    assert product.dtype == dtype

    a, b = a.astype(np.longdouble), b.astype(np.longdouble)
    summing = k * np.finfo(np.promote_types(dtype, "f4")).eps * (abs(a) @ abs(b))
    storing = abs(np.spacing(product))
    assert np.all(abs(product - a @ b) <= summing + storing)


@pytest.mark.parametrize("batch", [(), (3,)], ids=["matrix", "batch"])
@pytest.mark.parametrize("orders", ["FCC", "CFC", "FFF"])
def test_fortran_order(isotach, device, orders, batch):
    arrays = whole_numbers((*batch, 5, 7), (*batch, 7, 9), (*batch, 5, 9))
    a, b, c = (np.array(x, order=order) for x, order in zip(arrays, orders, strict=True))
    assert_same(isotach.gemm(a, b, c=c, device=device), a @ b + c)


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((3, 5, 7), (7, 9)),
        ((5, 7), (3, 7, 9)),
        ((1, 5, 7), (3, 7, 9)),
        ((1, 5, 7), (7, 9)),
        ((1, 7), (7, 1)),
        ((0, 7), (7, 9)),
        ((5, 7), (7, 0)),
        ((5, 0), (0, 9)),
        ((0, 5, 7), (7, 9)),
        ((1, 5, 7), (0, 7, 9)),
    ],
    ids=str,
)
def test_shapes_are_those_of_matmul(isotach, device, a_shape, b_shape):
    a, b = whole_numbers(a_shape, b_shape)
    assert_same(isotach.gemm(a, b, device=device), a @ b)


@pytest.mark.parametrize("k", [7, 0])
def test_alpha_and_beta(isotach, device, k):
    a, b, c = whole_numbers((5, k), (k, 9), (5, 9))
    result = isotach.gemm(a, b, "--alpha", "-0.5", "--beta", "+2e0", c=c, device=device)
    assert_same(result, -0.5 * (a @ b) + 2 * c)


def test_a_zero_scalar_hides_the_nans_that_it_multiplies(isotach, device):
    a, b, c = whole_numbers((5, 7), (7, 9), (5, 9))
    assert_same(isotach.gemm(a, b, "--beta", "0", c=c * np.nan, device=device), a @ b)
    assert_same(isotach.gemm(a * np.nan, b, "--alpha", "0", c=c, device=device), c)


def test_f64_scalars_keep_their_precision(isotach, device):
    one = np.ones((1, 1))
    assert_same(isotach.gemm(one, one, "--alpha", "0.1", device=device), one * 0.1)


def test_f16_is_summed_in_f32(isotach, device):
    """Even one of these products is past f16's largest number."""
    a = np.full((2, 4096), 256, "f2")
    b = np.full((4096, 3), 256, "f2")
    b[2048:] = -256
    assert_same(isotach.gemm(a, b, device=device), np.zeros((2, 3), "f2"))


@pytest.mark.parametrize("scale", [1, 1 + 2**-11, 1 - 2**-12, 1.5, 0.5, 0.3, 2**-13])
def test_every_f16_is_rounded_as_numpy_rounds_it(isotach, scale):
    every = np.arange(2**16, dtype="u2").view("f2").reshape(-1, 1)
    with np.errstate(all="ignore"):
        expected = (every.astype("f4") * np.float32(scale)).astype("f2")
    assert_same(isotach.gemm(every, np.ones((1, 1), "f2"), "--alpha", scale), expected)


@pytest.mark.parametrize("shape", [(1100, 1000), (2, 550, 1000)], ids=str)
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), (">f2", "F")])
def test_files_larger_than_one_transfer(isotach, shape, dtype, order):
    a, c = (np.array(x, dtype, order=order) for x in whole_numbers(shape, shape))
    b = np.eye(shape[-1], dtype=dtype)
    assert_same(isotach.gemm(a, b, c=c), a + c)


def test_a_chosen_configuration(isotach, need):
    a, b = whole_numbers((70, 20), (20, 70))
    flags = ("--variant", "tiled", "--config", "block_m=64,block_n=64,thread_m=8,thread_n=4")
    assert_same(isotach.gemm(a, b, *flags, device=need("vulkan")), a @ b)
