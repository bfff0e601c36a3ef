"""`isotach bench vec`."""

import pytest

WORKLOADS = ["transform", "dot", "cross", "loop", "early-exit", "vertex-aos", "vertex-soa"]
LIBRARIES = ["isotach", "glm", "glm-aligned", "float4"]


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_every_library_is_verified_and_set_against_float4(isotach, need, backend):
    rows = isotach.json("bench", "vec", "--device", need(backend), "--size", 5003)["results"]
    assert [(row["workload"], row["variant"]) for row in rows] == [
        (f"vec-{workload}", f"{library}-by-{passing}")
        for workload in WORKLOADS
        for passing in ("value", "reference")
        for library in LIBRARIES
    ]
    assert len({row["key"] for row in rows}) == len(rows)
    for row in rows:
        library, passing = row["variant"].split("-by-")
        assert (row["status"], row["size"], row["peer"]) == ("ok", 5003, library != "isotach")
        if library != "float4":
            assert row["baseline"]["name"] == f"float4-by-{passing}"


def test_a_missing_glm_costs_only_its_rows(isotach, need):
    flags = ("--device", need("cuda"), "--size", 100)
    rows = isotach.json("bench", "vec", *flags, env={"ISOTACH_GLM": "/nonexistent"})["results"]
    for row in rows:
        assert row["status"] == ("skipped" if row["variant"].startswith("glm") else "ok")


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (["--device", "cpu", "--dtype", "f64"], "f32 only"),
        (["--device", "cpu", "--size", "2^29"], "2^28 or less"),
        (["--device", "vulkan"], "cuda or cpu"),
    ],
)
def test_bad_usage_is_refused(isotach, need, flags, saying):
    need(flags[1])
    isotach.refuses("bench", "vec", *flags, saying=[saying])
