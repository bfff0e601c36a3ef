"""What PyTorch's tensors have beside their memory."""

import pytest
from arrays import PyTorch, installed, integers

import isotach
from isotach import InputError


@pytest.fixture
def torch():
    return installed("torch")


@pytest.fixture(params=["cpu", "cuda"])
def a(request):
    return PyTorch(request.param).put(integers(4, 4))


def test_bfloat16(torch, a):
    half = a.bfloat16()
    assert torch.equal(isotach.gemm(half, half), half @ half)
    assert torch.equal(isotach.gemm(half, half, out_dtype=torch.float32), a @ a)


@pytest.mark.parametrize("columns", [0, 1, 3])
def test_a_new_tensor_is_like_pytorchs_own(torch, a, columns):
    def traits(tensor):
        return type(tensor), tensor.device, tensor.stride(), tensor.is_inference()

    class Subclass(torch.Tensor):
        pass

    b = a[:, :columns]
    for left in (a, a[0], a.expand(2, 4, 4), a.as_subclass(Subclass)):
        for is_inference in (False, True):
            with torch.inference_mode(is_inference):
                assert traits(isotach.gemm(left, b)) == traits(left @ b)
    assert isotach.gemm(a, b).resize_(100).shape == (100,)


def test_tensors_whose_memory_is_not_their_value(torch, a):
    for odd in (a.to_sparse(), a.to("meta"), torch.complex(a, a).conj().imag):
        with pytest.raises((TypeError, InputError), match="gemm: b "):
            isotach.gemm(a, odd)
    with pytest.raises(InputError, match="out overlaps itself"):
        isotach.gemm(a, a, a.new_zeros(4).expand(4, 4))


def test_no_gradient_is_silently_wrong(torch, a):
    weights = torch.nn.Parameter(a.clone())
    with pytest.raises(InputError, match="b requires grad"):
        isotach.gemm(a, weights)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert torch.equal(isotach.gemm(a, weights, a.clone()), a @ a)
    saved = a.clone()
    loss = (weights * saved).sum()
    isotach.gemm(a, a, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
