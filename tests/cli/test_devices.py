"""`isotach devices`, and how the other commands choose a device."""

import csv
import re

import pytest
from matrices import assert_same, whole_numbers
from program import BAD_INPUT, NO_DEVICE, NO_VULKAN_DRIVER

FIELDS = ["id", "name", "uuid", "software", "driver", "compiler", "memory_bytes"]
GEMM = ("gemm", "a.npy", "a.npy", "-o", "out.npy")
BENCH = ("bench", "launch", "--json", "out.json")


@pytest.fixture
def square(isotach):
    (a,) = whole_numbers((3, 3))
    isotach.save(a=a)
    return a


def test_json_describes_each_device(machine):
    assert machine["schema"] == 1
    for device in machine["devices"]:
        assert list(device) == FIELDS
        assert re.fullmatch(r"cpu|[a-z]+:\d+", device["id"])
        assert all(device[field] for field in ("name", "driver", "compiler"))
        assert isinstance(device["software"], bool)
        if device["uuid"] is not None:
            assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", device["uuid"])


def test_each_back_end_has_a_device_or_a_reason(machine):
    present = {device["id"].split(":")[0] for device in machine["devices"]}
    reasons = {missing["backend"]: missing["reason"] for missing in machine["unavailable"]}
    assert "cpu" in present
    assert present ^ set(reasons) >= {"cpu", "cuda", "vulkan", "webgpu", "dawn", "opencl"}
    assert all("; " in reason for reason in reasons.values())


@pytest.mark.parametrize("backend", ["vulkan", "webgpu", "dawn"])
def test_lavapipe_is_marked_as_software(machine, need, backend):
    need(backend)
    for device in machine["devices"]:
        if device["id"].startswith(backend):
            assert device["software"] == bool(re.search("llvmpipe|SwiftShader", device["name"]))


def test_the_table_agrees_with_json(isotach, machine):
    rows = {line.split()[0]: line for line in isotach.text("devices").splitlines()[1:]}
    for device in machine["devices"]:
        row = rows.pop(device["id"])
        assert device["name"] in row
        assert ("software" if device["software"] else "hardware") in row.split()
    for missing in machine["unavailable"]:
        assert missing["reason"] in rows.pop(missing["backend"])
    assert not rows


def test_csv_agrees_with_json(isotach, machine):
    header, *rows = csv.reader(isotach.text("devices", "--csv", "-").splitlines())
    assert header == FIELDS
    spelling = {None: "", True: "true", False: "false"}
    assert rows == [
        [spelling.get(value, str(value)) for value in device.values()]
        for device in machine["devices"]
    ]


def test_it_starts_with_no_vulkan_driver(isotach, square):
    found = isotach.json("devices", env=NO_VULKAN_DRIVER)
    assert "cpu" in [device["id"] for device in found["devices"]]
    assert "vulkan" in [missing["backend"] for missing in found["unavailable"]]
    isotach.output(*GEMM, env=NO_VULKAN_DRIVER)
    assert_same(isotach.load("out.npy"), square @ square)


@pytest.mark.usefixtures("square")
@pytest.mark.parametrize("command", [GEMM, BENCH], ids=["gemm", "bench"])
@pytest.mark.parametrize(
    ("name", "code", "remedy"),
    [
        ("gpu", BAD_INPUT, "isotach devices"),
        ("vulkan:x", BAD_INPUT, "vulkan:N"),
        ("vulkan:-1", BAD_INPUT, "vulkan:N"),
        ("cpu:1", NO_DEVICE, "use cpu"),
        ("cuda:99", NO_DEVICE, ""),
        ("vulkan", NO_DEVICE, "unavailable"),
        ("webgpu:99", NO_DEVICE, ""),
    ],
)
def test_a_named_device_never_falls_back(isotach, command, name, code, remedy):
    expected = {"code": code, "saying": [name, remedy]}
    isotach.refuses(*command, "--device", name, env=NO_VULKAN_DRIVER, **expected)
    isotach.refuses(*command, env=NO_VULKAN_DRIVER | {"ISOTACH_DEVICE": name}, **expected)


def test_the_flag_overrides_the_variable(isotach, square):
    isotach.output(*GEMM, "--device", "cpu:0", env={"ISOTACH_DEVICE": "cuda:99"})
    assert_same(isotach.load("out.npy"), square @ square)


def test_gemm_takes_one_device(isotach, square):
    isotach.refuses(*GEMM, "--device", "cpu,vulkan", saying=["cpu,vulkan", "one device"])
    # A list that was exported for bench does not stand in the way.
    isotach.output(*GEMM, env={"ISOTACH_DEVICE": "cpu,cuda:99"})
    assert_same(isotach.load("out.npy"), square @ square)


def test_bench_takes_a_list_from_the_variable(isotach, need):
    vulkan = need("vulkan")
    report = isotach.json("bench", "launch", env={"ISOTACH_DEVICE": "cpu,vulkan,vulkan:0"})
    assert [row["device"] for row in report["results"]] == ["cpu", "cpu", vulkan, vulkan]


def test_the_cache_is_where_the_variable_says(isotach, need, square):
    isotach.gemm(square, square, device=need("vulkan"), env={"ISOTACH_CACHE": "my cache"})
    assert any((isotach.folder / "my cache" / "kernels").iterdir())


def test_an_unusable_cache_costs_only_time(isotach, need, square):
    product = isotach.gemm(square, square, device=need("vulkan"), env={"ISOTACH_CACHE": "a.npy"})
    assert_same(product, square @ square)
