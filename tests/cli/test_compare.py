"""`isotach compare`. A test asks which cause is named, never how long anything took."""

import csv
import io
import json

import pytest
from kernel_files import (
    DOUBLE,
    EXAMPLES,
    NO_ARRAY,
    SCALAR_LOADS,
    SPILLED_ARRAY,
    cuda,
    glsl,
    launch,
    names,
    wgsl,
    write,
)
from program import BAD_INPUT, NO_DEVICE

SMALL = launch(4096)


@pytest.fixture(autouse=True)
def _devices(need):
    need("vulkan")
    need("webgpu")


def report(isotach, *arguments, code, **options):
    """The JSON and the messages of a run that must end with `code`."""
    finished = isotach.run("compare", *arguments, "--json", "-", **options)
    assert finished.returncode == code, finished.stderr
    lines = finished.stderr.decode().splitlines()
    return json.loads(finished.stdout), [line for line in lines if line.startswith("isotach: ")]


def textbook(machine, device):
    is_software = next(d for d in machine["devices"] if d["id"] == device)["software"]
    return ("--launch", EXAMPLES / f"matmul-{256 if is_software else 4096}.json")


def test_twins_in_two_languages_agree_on_one_gpu(isotach):
    write(isotach, twin_comp=glsl(DOUBLE), twin_wgsl=wgsl(DOUBLE))
    found = isotach.json("compare", "twin.comp", "twin.wgsl", *SMALL)
    assert (found["schema"], found["agree"], found["same_gpu"]) == (1, True, True)
    first, second = found["results"]
    assert (first["device"], second["device"]) == ("vulkan:0", "webgpu:0")
    assert first["verdict"] is None
    assert second["verdict"] in {"faster", "slower", "same", "unclear"}
    low, high = second["baseline"]["interval"]
    assert low <= second["baseline"]["ratio"] <= high
    for result in found["results"]:
        assert set(result["overheads"]) == {"launch", "transfer", "compile"}
        assert min(result["overheads"].values()) > 0
        assert result["resources"]["parameters"] == 3


def test_the_text_has_each_part_and_the_listings_side_by_side(isotach):
    write(isotach, twin_comp=glsl(DOUBLE), twin_wgsl=wgsl(DOUBLE))
    flags = ("--listing", "spirv", "--csv", "out.csv")
    text = isotach.text("compare", "twin.comp", "twin.wgsl", *SMALL, *flags)
    for phrase in ("same physical GPU", "outputs agree", "kernel time", "transfer", "registers"):
        assert phrase in text
    assert any(line.count("OpCapability Shader") == 2 for line in text.splitlines())
    rows = list(csv.DictReader(io.StringIO((isotach.folder / "out.csv").read_text())))
    assert [row["kernel"] for row in rows] == ["twin.comp", "twin.wgsl"]


def test_outputs_that_differ_name_the_first_element_and_get_no_speed(isotach):
    wrong = wgsl("y[i] = 2 * x[i] + f32(i == 77u || i == 99u);")
    write(isotach, right_comp=glsl(DOUBLE), wrong_wgsl=wrong)
    found, (message,) = report(isotach, "right.comp", "wrong.wgsl", *SMALL, code=1)
    assert found["agree"] is False
    assert "y[77]" in message
    assert (found["results"][1]["status"], found["results"][1]["seconds"]) == ("wrong", None)
    assert found["causes"] == []
    assert isotach.json("compare", "right.comp", "wrong.wgsl", *SMALL, "--atol", 1.5)["agree"]


def test_a_kernel_that_writes_nothing_differs_on_shared_operands(isotach):
    write(isotach, right_wgsl=wgsl(DOUBLE), idle_wgsl=wgsl("if (i > n) { y[i] = x[i]; }"))
    _, (message,) = report(isotach, "right.wgsl", "idle.wgsl", *SMALL, code=1)
    assert "never written" in message


def test_equal_kernels_yield_no_cause(isotach):
    # It has counters, clamps and scalar loads, but so has its rival.
    body = """var part: array<f32, 4>;
        for (var j = 0u; j < 4u; j++) { part[j] = x[4u * i + j]; }
        for (var j = 0u; j < 4u; j++) { y[4u * i + j] = part[3u - j]; }"""
    write(isotach, a_wgsl=wgsl(body), b_wgsl=wgsl(body))
    found = isotach.json("compare", "a.wgsl", "b.wgsl", *launch(2**16, per_thread=4))
    assert (found["agree"], found["causes"]) == (True, [])


def test_the_textbook_kernel_loses_to_its_loop_counters(isotach, machine):
    kernels = (EXAMPLES / "matmul.comp", EXAMPLES / "matmul.wgsl")
    found = isotach.json("compare", *kernels, *textbook(machine, "webgpu:0"))
    cause = found["causes"][0]
    assert (cause["name"], cause["evidence"]) == ("loop-counters", "experiment")
    assert (cause["kernel"], cause["rival"]) == (str(kernels[1]), str(kernels[0]))
    assert cause["remaining_interval"][0] <= cause["remaining"] <= cause["remaining_interval"][1]
    assert "matmul.wgsl" in cause["advice"]


def test_on_a_gpu_clamps_come_second(isotach, need):
    need("cuda")
    kernels = (EXAMPLES / "matmul.cu", EXAMPLES / "matmul.wgsl")
    found = isotach.json("compare", *kernels, "--launch", EXAMPLES / "matmul-4096.json")
    assert names(found["causes"])[:2] == ["loop-counters", "index-clamps"]


def test_a_spilled_array_is_read_from_the_listing_of_the_slower_kernel(isotach):
    both = glsl(f"\n#if TABLE\n{SPILLED_ARRAY}\n#else\n{NO_ARRAY}\n#endif")
    write(isotach, both_comp=both)
    found = isotach.json("compare", "both.comp", "--variant-define", "TABLE=0,1", *launch(2**16))
    assert [r["kernel"] for r in found["results"]] == ["both.comp TABLE=0", "both.comp TABLE=1"]
    cause = found["causes"][0]
    assert (cause["name"], cause["kernel"]) == ("local-memory", "both.comp TABLE=1")
    assert (cause["evidence"], cause["speedup"]) == ("listing", None)


@pytest.mark.parametrize(
    ("fast", "slow", "per_thread", "cause"),
    [
        (cuda(NO_ARRAY), cuda(SPILLED_ARRAY), 1, "local-memory"),
        (
            cuda("float4 v = x[i]; y[i] = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};", "float4"),
            cuda(SCALAR_LOADS),
            4,
            "scalar-loads",
        ),
    ],
    ids=["spilled", "scalar"],
)
def test_planted_faults_come_first_in_cuda(isotach, need, fast, slow, per_thread, cause):
    need("cuda")
    write(isotach, fast_cu=fast, slow_cu=slow)
    found = isotach.json("compare", "fast.cu", "slow.cu", *launch(2**22, 256, per_thread))
    assert (found["causes"][0]["name"], found["causes"][0]["kernel"]) == (cause, "slow.cu")


def test_a_signature_that_does_not_match_ends_only_its_kernel(isotach):
    odd = wgsl(DOUBLE + "y[i] += z[i];", "@group(0) @binding(3) var<storage> z: array<f32>;")
    write(isotach, odd_wgsl=odd, a_comp=glsl(DOUBLE), b_comp=glsl(DOUBLE))
    found, (message,) = report(isotach, "odd.wgsl", "a.comp", "b.comp", *SMALL, code=BAD_INPUT)
    assert "odd.wgsl" in message
    assert [r["status"] for r in found["results"]] == ["failed", "ok", "ok"]
    assert found["results"][2]["baseline"]["name"] == "a.comp"


def test_a_missing_node_ends_only_its_kernel(isotach):
    write(isotach, a_wgsl=wgsl(DOUBLE))
    env = {"ISOTACH_NODE": "/nonexistent/node"}
    found, (message,) = report(isotach, "a.wgsl", "a.wgsl@dawn", *SMALL, code=NO_DEVICE, env=env)
    assert "node" in message.lower()
    assert [r["status"] for r in found["results"]] == ["ok", "failed"]
    assert found["agree"] is None


def test_a_worker_that_dies_costs_one_message(isotach, machine):
    worker = isotach.folder / "worker"
    worker.write_text("#!/bin/sh\necho 'out of luck' >&2\nkill -SEGV $$\n")
    worker.chmod(0o755)
    kernels = (EXAMPLES / "matmul.comp", EXAMPLES / "matmul.wgsl")
    flags = textbook(machine, "webgpu:0")
    found, messages = report(isotach, *kernels, *flags, code=0, env={"ISOTACH_WORKER": str(worker)})
    (message,) = (line for line in messages if "died" in line)
    assert "out of luck" in message
    assert found["agree"]
    assert found["results"][1]["seconds"]["median"] > 0


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        (["a.wgsl"], "2 to 64 kernels"),
        (["a.wgsl", "--variant-define", "N=1"], "two or more values"),
        (["a.wgsl", "--variant-define", "N"], "two or more values"),
        (["a.wgsl", "a.txt"], "does not name a kernel"),
        (["a.wgsl", "a.wgsl", "--rtol", "-1"], "--rtol"),
        (["a.wgsl", "a.wgsl", "--arg", "z=f32[4]:rand"], "a.wgsl"),
    ],
)
def test_bad_usage_is_refused(isotach, arguments, saying):
    write(isotach, a_wgsl=wgsl(DOUBLE))
    isotach.refuses("compare", *arguments, *SMALL, "--json", "out.json", saying=[saying])
