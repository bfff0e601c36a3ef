"""`isotach explain`. A test asks which cause is named, never how long anything took."""

import json
import re

import pytest
from kernel_files import (
    DOUBLE,
    EXAMPLES,
    SCALAR_LOADS,
    SPILLED_ARRAY,
    cuda,
    glsl,
    launch,
    names,
    wgsl,
    write,
)
from program import BAD_INPUT, NO_VULKAN_DRIVER

HOPPER = ("--arch", "sm_90")


def test_a_cuda_file_is_read_with_no_gpu(isotach):
    flags = (*HOPPER, "--threads", 256, "--listing", "ptx,sass")
    found = isotach.json("explain", EXAMPLES / "matmul.cu", *flags, env=NO_VULKAN_DRIVER)
    resources = found["resources"]
    assert 64 < resources["registers"] <= 255
    assert (resources["shared_bytes"], resources["parameters"]) == (16384, 4)
    assert (resources["spill_bytes"], resources["local_bytes"]) == (0, 0)
    assert found["occupancy"]["limiters"] == ["registers"]
    assert found["instructions"]["sass"]["fma"] >= 64
    unrolled = {loop["text"]: loop["unrolled"] for loop in found["loops"]}
    assert unrolled["for (unsigned k0 = 0; k0 < n; k0 += BK)"] != "fully"
    assert unrolled["for (unsigned j = 0; j < TN; j++)"] == "fully"
    assert "fma.rn.f32" in found["listings"]["ptx"]
    assert "FFMA" in found["listings"]["sass"]
    assert (found["results"], found["roofline"]) == ([], None)


def test_occupancy_counts_dynamic_shared_memory_and_says_what_would_raise_it(isotach):
    write(isotach, k_cu=cuda(DOUBLE))
    text = isotach.text("explain", "k.cu", *HOPPER, "--threads", 128, "--shared", "100*1024")
    assert "12.5% (shared)" in text
    assert "102400 bytes of dynamic shared memory" in text


def test_occupancy_waits_for_the_size_of_a_group(isotach):
    write(isotach, k_cu=cuda(DOUBLE))
    found = isotach.json("explain", "k.cu", *HOPPER)
    assert found["occupancy"] is None
    assert any("--threads" in caveat for caveat in found["caveats"])
    assert found["causes"] == []


@pytest.mark.parametrize("file", ["k.cu", "k.comp"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [(SPILLED_ARRAY, "local-memory"), (SCALAR_LOADS, "scalar-loads")],
    ids=["spilled", "scalar"],
)
def test_a_planted_fault_is_read_from_the_listing(isotach, file, body, cause):
    write(isotach, k_cu=cuda(body), k_comp=glsl(body))
    first = isotach.json("explain", file, *HOPPER)["causes"][0]
    assert (first["name"], first["evidence"], first["speedup"]) == (cause, "listing", None)


def test_what_a_driver_does_not_reveal_is_unavailable(isotach):
    write(isotach, k_comp=glsl(DOUBLE), k_wgsl=wgsl(DOUBLE))
    for file in ("k.comp", "k.wgsl"):
        text = isotach.text("explain", file, "--listing", "sass", env=NO_VULKAN_DRIVER)
        assert ["registers", "unavailable"] in [line.split() for line in text.splitlines()]
        assert "sass: unavailable" in text


def test_a_missing_disassembler_costs_one_message(isotach):
    write(isotach, k_cu=cuda(DOUBLE))
    flags = (*HOPPER, "--threads", 64, "--listing", "sass", "--json", "-")
    finished = isotach.run("explain", "k.cu", *flags, env={"ISOTACH_NVDISASM": "/nonexistent"})
    (message,) = finished.stderr.decode().splitlines()
    assert "nvdisasm" in message.lower()
    found = json.loads(finished.stdout)
    assert (finished.returncode, list(found["instructions"])) == (0, ["ptx"])
    assert found["occupancy"]["fraction"] == 1


@pytest.mark.parametrize("kernel", ["gemm", "nstream", "dot"])
def test_our_own_kernels_are_clean(isotach, kernel):
    found = isotach.json("explain", kernel, *HOPPER)
    assert (found["resources"]["spill_bytes"], found["causes"]) == (0, [])
    assert max(access["bytes"] for access in found["accesses"]) == 16


def test_the_main_kernel_of_a_hand_written_plan_is_read(isotach):
    flags = ("--dtype", "bf16", "--shape", 4095, "--variant", "wgmma", "--listing", "ptx")
    found = isotach.json("explain", "gemm", *HOPPER, *flags)
    assert "wgmma.mma_async" in found["listings"]["ptx"]
    assert found["occupancy"]["shared_bytes"] > 48 * 1024


@pytest.mark.parametrize("backend", ["cuda", "vulkan", "webgpu", "dawn"])
def test_a_wait_after_each_launch_comes_first_for_a_tiny_kernel(isotach, need, backend):
    write(isotach, k_cu=cuda(DOUBLE), k_comp=glsl(DOUBLE), k_wgsl=wgsl(DOUBLE))
    file = {"cuda": "k.cu", "vulkan": "k.comp"}.get(backend, "k.wgsl")
    found = isotach.json("explain", f"{file}@{need(backend)}", *launch(64))
    assert (found["causes"][0]["name"], found["causes"][0]["evidence"]) == (
        "dispatch-wait",
        "experiment",
    )
    roofline = found["roofline"]
    assert (roofline["flops"], roofline["bytes"], roofline["bound"]) == (64, 512, "memory")


def unrolled(source):
    """The textbook WGSL with each loop of a constant length written out, the innermost first."""
    loop = re.compile(r"for \(var ([ijk]) = 0u; \1 < ([^;]*); \1\+\+\) \{([^{}]*)\}")

    def passes(found):
        count = 16 if found[2] == "BK" else 8
        bodies = (re.sub(rf"\b{found[1]}\b", f"{i}u", found[3]) for i in range(count))
        return "".join(f"«{body}»" for body in bodies)  # braces would hide the loop around it

    while loop.search(source):
        source = loop.sub(passes, source)
    return source.replace("«", "{").replace("»", "}")


def test_on_a_gpu_clamps_come_first_once_the_loops_are_written_out(isotach, need):
    need("cuda")  # lavapipe's loads are so slow that a clamp beside them does not show
    write(isotach, k_wgsl=unrolled((EXAMPLES / "matmul.wgsl").read_text()))
    found = isotach.json("explain", "k.wgsl", "--launch", EXAMPLES / "matmul-4096.json")
    assert found["causes"][0]["name"] == "index-clamps"
    assert "'a_tile'" in found["causes"][0]["advice"]


def test_one_of_ours_has_its_place_on_the_roofline(isotach, need):
    text = isotach.text("explain", "gemm", "--device", need("webgpu"), "--shape", 128)
    for phrase in ("gemm f32 128x128x128", "f32 arithmetic", "flops a byte", "Not a cause"):
        assert phrase in text


@pytest.mark.parametrize("backend", ["webgpu", "dawn"])
def test_a_kernel_that_relies_on_its_clamps_is_told_so(isotach, need, backend):
    body = "tile[t] = x[i]; workgroupBarrier(); y[i] = tile[t + 1u];"
    write(isotach, k_wgsl=wgsl(body, "var<workgroup> tile: array<f32, 64>;"))
    found = isotach.json("explain", f"k.wgsl@{need(backend)}", *launch(4096))
    assert any("tile" in note and "clamp" in note for note in found["notes"])
    assert "index-clamps" not in names(found["causes"] + found["cleared"])


def test_arguments_that_do_not_match_leave_the_rest_of_the_report(isotach, need):
    need("vulkan")
    write(isotach, k_comp=glsl(DOUBLE))
    finished = isotach.run("explain", "k.comp", "--groups", 1, "--arg", "x=f32[64]:rand")
    assert finished.returncode == BAD_INPUT
    assert "instructions" in finished.stdout.decode()
    assert "failed" in finished.stderr.decode()


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        (["k.cu", "--arch", "sm_1"], "sm_1"),
        (["missing.cu", *HOPPER], "missing.cu"),
        (["k.cu", *HOPPER, "--variant", "naive"], "our own kernels"),
        (["gemm", *HOPPER, "--groups", 4], "its own launch"),
        (["gemm", *HOPPER, "--shape", "64,128"], "one kernel"),
        (["gemm", "--device", "cpu"], "--arch"),
    ],
)
def test_bad_usage_is_refused(isotach, arguments, saying):
    write(isotach, k_cu=cuda(DOUBLE))
    isotach.refuses("explain", *arguments, saying=[saying])
