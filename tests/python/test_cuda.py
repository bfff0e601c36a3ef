"""What only arrays on a GPU have: streams, graphs, allocators and devices."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import integers, with_gpu
from numpy.testing import assert_array_equal

import isotach
from isotach import InputError

# Keeps a stream busy for about half a second.
DELAY_CYCLES = 10**9


def matrix(torch, *shape, dtype=None, seed=0):
    return torch.tensor(integers(*shape, seed=seed), device="cuda", dtype=dtype)


def exact(a, b):
    return (a.double() @ b.double()).float()


@pytest.mark.parametrize("step", [1, 2], ids=["in place", "packed"])
@pytest.mark.parametrize("has_exchange", [True, False], ids=["exchange API", "capsules"])
def test_work_is_queued_on_pytorchs_stream(torch, monkeypatch, step, has_exchange):
    a = torch.zeros(64 * step, 64 * step, device="cuda")[::step, ::step]
    if not has_exchange:  # as in older releases
        monkeypatch.setattr(isotach._libraries.library_of(a), "exchange", None)
    with torch.cuda.stream(torch.cuda.Stream()):
        isotach.gemm(a.fill_(0), a)  # so that nothing is loaded or allocated during the delay
        torch.cuda._sleep(DELAY_CYCLES)
        result = isotach.gemm(a.fill_(1), a)
        assert not torch.cuda.current_stream().query()
        assert (result == 64).all()


def test_work_is_queued_on_cupys_stream(torch, cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a = cupy.zeros((64, 64), "f4")
        isotach.gemm(a, a)
        cupy.zeros_like(a).fill(1)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(DELAY_CYCLES)
        a.fill(1)
        result = isotach.gemm(a, a)
        assert not stream.done
        assert (result == 64).all()


def test_two_libraries_meet_after_the_work_of_both(torch, cupy):
    b = cupy.ones((64, 64), "f4")
    with torch.cuda.stream(torch.cuda.Stream()):
        a = torch.zeros(64, 64, device="cuda")
        isotach.gemm(a.fill_(0), b)
        torch.cuda._sleep(DELAY_CYCLES)
        assert (isotach.gemm(a.fill_(1), b) == 64).all()


def test_blocks_and_transposes_are_not_copied(torch):
    a, out = matrix(torch, 1024, 1024)[:512, 256:768], torch.empty(512, 512, device="cuda")
    isotach.gemm(a, a.T, out)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        isotach.gemm(a, a.T, out)
        torch.cuda.synchronize()
    on_gpu = [event.name for event in profile.events() if event.device_type.name == "CUDA"]
    assert on_gpu
    assert not [name for name in on_gpu if "copy" in name.lower() or "memcpy" in name.lower()]
    assert torch.equal(out, exact(a, a.T))


def test_streams_do_not_share_scratch_memory(torch):
    def multiply(seed):
        with torch.cuda.stream(torch.cuda.Stream()):
            # Rows of an odd length are repacked.
            a = matrix(torch, 1023, 1021, dtype=torch.bfloat16, seed=seed)
            results = [isotach.gemm(a, a.T, out_dtype=torch.float32) for _ in range(30)]
            expected = exact(a, a.T)
            return all(torch.equal(result, expected) for result in results)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(multiply, range(4)))


def test_a_graph_replays_a_call(torch):
    a = matrix(torch, 1023, 1021, dtype=torch.bfloat16)
    isotach.gemm(a, a.T, out_dtype=torch.float32)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = isotach.gemm(a, a.T, out_dtype=torch.float32)
    a.copy_(matrix(torch, 1023, 1021, seed=1))
    graph.replay()
    assert torch.equal(result, exact(a, a.T))


@pytest.mark.parametrize("setting", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorchs_other_allocators(torch, output_of, setting):
    script = """
        import torch
        a = torch.ones(4096, 4096, device="cuda")
        print(isotach.gemm(a, a).min().item())
    """
    assert output_of(script, PYTORCH_CUDA_ALLOC_CONF=setting) == "4096.0\n"


@pytest.mark.parametrize(("precision", "low", "high"), [("tf32", 1e-4, 1e-2), ("split", 0, 1e-5)])
def test_precisions(torch, precision, low, high):
    a = torch.randn(512, 512, device="cuda")
    error = (isotach.gemm(a, a, precision=precision) - exact(a, a)).norm() / exact(a, a).norm()
    assert low < error < high


def test_arrays_on_the_wrong_device(torch):
    a = matrix(torch, 4, 4)
    for host in (a.cpu(), integers(4, 4)):
        with pytest.raises(InputError, match="a is on cuda:0 and b is on cpu"):
            isotach.gemm(a, host)
        with pytest.raises(InputError, match="out is on cpu"):
            isotach.gemm(a, a, host)
    with pytest.raises(InputError, match="the device is cpu"):
        isotach.gemm(a, a, device="cpu")
    assert torch.equal(isotach.gemm(a, a, device=a.device), exact(a, a))
    assert torch.equal(isotach.gemm(a.cpu(), a.cpu(), device="cuda"), exact(a, a).cpu())


def test_nothing_is_allocated_on_another_gpu_that_is_current(torch, monkeypatch):
    a = matrix(torch, 4, 4)
    library = isotach._libraries.library_of(a)
    monkeypatch.setattr(library, "_current_gpu", lambda: 1)
    monkeypatch.setattr(library, "_empty_on_current_gpu", lambda *_: pytest.fail("on cuda:1"))
    assert torch.equal(isotach.gemm(a, a), exact(a, a))


def test_a_product_too_large_raises_pytorchs_own_error(torch):
    column = torch.ones(2**20, 1, device="cuda")
    with pytest.raises(torch.cuda.OutOfMemoryError):
        isotach.gemm(column, column.T)


def test_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    host = integers(8, 8)
    a = with_gpu("jax").numpy.asarray(host)
    assert_array_equal(np.asarray(isotach.gemm(a, a)), host @ host)
    with pytest.raises(InputError, match="out is read-only"):
        isotach.gemm(a, a, a + 1)
