"""`isotach explain` for SYCL, and for one kernel in several programming models, with no GPU."""

import json
import re

import pytest
from kernel_files import EXAMPLES
from program import skip_for_want_of_software

HOPPER = ("--arch", "sm_90")
TRIAD = ("explain", "triad", *HOPPER)
NO_COMPILER = {"ISOTACH_SYCL_COMPILER": "/nonexistent/icpx"}


def read_or_skip(isotach, *arguments):
    found = isotach.json(*arguments)
    if found["notes"]:
        skip_for_want_of_software(found["notes"][0])
    return found


def test_accessors_cost_parameters_and_instructions_that_usm_does_not(isotach):
    found = read_or_skip(isotach, *TRIAD, "--models", "--listing", "ptx")
    models = found["models"]
    assert [(one["model"], one["variant"], one["config"].get("index_bits")) for one in models] == [
        ("cuda", "vector", None),
        ("sycl", "usm", 32),
        ("sycl", "usm", 64),
        ("sycl", "accessor", 32),
        ("sycl", "accessor", 64),
    ]
    cuda, usm, wide_usm, accessor, _ = models
    assert all(found[field] == cuda[field] for field in ("resources", "instructions", "listings"))
    parameters = [one["resources"]["parameters"] for one in (cuda, usm, accessor)]
    assert parameters == [8, 8, 8 + 3]  # an offset for each array
    sass = [one["instructions"]["sass"]["total"] for one in (usm, wide_usm, accessor)]
    assert sass[0] < min(sass[1:])
    for one in models[1:]:
        assert "DPC++" in one["compiler"]
        assert one["accesses"] == cuda["accesses"]
        assert one["occupancy"] is not None
        assert "call" not in one["listings"]["ptx"]  # SYCL's built-ins are linked and inlined

    text = isotach.text(*TRIAD)  # the plain triad needs no flag
    assert re.search(r"cuda +sycl usm, 32-bit +sycl usm, 64-bit +sycl accessor, 32-bit", text)
    assert re.search(r"^parameters +8 +8 +8 +11 +11$", text, re.M)


def test_a_variant_that_only_sycl_has_is_read_as_sycl(isotach):
    found = read_or_skip(isotach, "explain", "dot", *HOPPER, "--variant", "reduction-nd-range")
    assert (found["entry"], "models" in found) == ("dot", False)
    assert "DPC++" in found["compiler"]
    assert found["resources"]["registers"] > 0


def test_a_missing_compiler_costs_one_message_and_its_columns(isotach):
    finished = isotach.run(*TRIAD, "--models", "--json", "-", env=NO_COMPILER)
    assert finished.returncode == 0
    (message,) = finished.stderr.decode().splitlines()
    assert "scripts/setup --sycl" in message
    assert [one["model"] for one in json.loads(finished.stdout)["models"]] == ["cuda"]

    unasked = isotach.run(*TRIAD, env=NO_COMPILER)
    assert (unasked.returncode, unasked.stderr) == (0, b"")
    assert b"triad vector for sm_90" in unasked.stdout


def test_without_a_compiler_a_sycl_kernel_tells_what_its_text_does(isotach):
    found = isotach.json("explain", "gemm", *HOPPER, "--variant", "usm", env=NO_COMPILER)
    assert found["resources"]["shared_bytes"] > 0
    assert (found["resources"]["registers"], found["instructions"]) == (None, {})
    assert "ISOTACH_SYCL_COMPILER" in found["notes"][0]


@pytest.mark.parametrize(
    "arguments",
    [
        (EXAMPLES / "matmul.cu", *HOPPER),
        ("gemm", *HOPPER, "--variant", "naive"),
        ("triad", *HOPPER, "--variant", "usm"),
        ("triad", "--arch", "gfx942"),
    ],
    ids=["file", "rung", "sycl", "amd"],
)
def test_models_are_refused_for_a_kernel_that_has_no_others(isotach, arguments):
    isotach.refuses("explain", *arguments, "--models", saying=["--models", "--arch sm_90"])


@pytest.mark.long
def test_on_another_vendors_device_it_runs_and_its_code_is_unavailable(isotach, need):
    found = isotach.json("explain", "triad", "--device", need("sycl"), "--size", 4096)
    assert found["results"][0]["status"] == "ok"
    assert found["threads"] is not None
    assert found["resources"]["registers"] is None
    assert any("NVIDIA" in caveat for caveat in found["caveats"])
