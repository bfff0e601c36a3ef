"""The opencl back end: finding drivers, its printed text, and CLBlast."""

import os
import re
from pathlib import Path

import pytest
from matrices import assert_same, whole_numbers
from program import NO_DEVICE, ROOT, skip_for_want_of_software

PINNED_DRIVER = ROOT / ".deps" / "opencl" / "etc" / "OpenCL" / "vendors" / "pocl.icd"
OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
SHAPE = ("--shape", "33x20x17")


@pytest.fixture
def pocl():
    """The path of PoCL's library."""
    if not PINNED_DRIVER.exists():
        skip_for_want_of_software("PoCL; run scripts/setup --opencl")
    return PINNED_DRIVER.read_text().strip()


def only(vendors):
    return {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": ""}


def launch_devices(isotach, env):
    report = isotach.json("bench", "launch", "--device", "opencl", env=env)
    return [device for device in report["devices"] if device["id"].startswith("opencl")]


def test_a_folder_of_drivers_may_hold_broken_ones_and_repeats(isotach, pocl):
    vendors = isotach.folder / "my drivers"
    vendors.mkdir()
    (vendors / "a.icd").write_text("libnothing.so\n")
    (vendors / "b.icd").write_bytes(f"{pocl}\r\n".encode())
    (vendors / "c.icd").write_text(pocl)
    devices = isotach.json("devices", env=only(vendors))["devices"]
    (device,) = (device for device in devices if device["id"].startswith("opencl"))
    assert device["software"]
    assert "Portable Computing Language" in device["driver"]


def test_a_variable_may_name_one_driver(isotach, pocl):
    for env in only(PINNED_DRIVER), only(isotach.folder) | {"OCL_ICD_FILENAMES": pocl}:
        (device,) = launch_devices(isotach, env)
        assert "Portable Computing Language" in device["driver"]


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (None, "no OpenCL driver was found"),
        ("", "bad.icd names no library"),
        ("libnothing.so", "libnothing.so was not found"),
        ("libz.so.1", "libz.so.1 has no function clGetExtensionFunctionAddress"),
    ],
)
def test_without_a_driver_it_says_why(isotach, need, entry, reason):
    need("opencl")
    if entry is not None:
        (isotach.folder / "bad.icd").write_text(entry)
    isotach.refuses(
        *("bench", "launch", "--device", "opencl"),
        env=only(isotach.folder),
        code=NO_DEVICE,
        saying=["opencl is unavailable", reason, "OCL_ICD_VENDORS"],
    )


def test_the_printed_text_takes_each_buffers_start(isotach):
    text = isotach.text("emit", "dot", "--dialect", "opencl", "--dtype", "f64")
    assert "#pragma OPENCL EXTENSION cl_khr_fp64 : enable" in text
    threads = re.search(r"// Threads in a group: (\d+) x 1 x 1", text)[1]
    assert f"reqd_work_group_size({threads}, 1, 1)" in text
    buffers = re.findall(r"__global .*\* restrict (\w+)", text)
    assert buffers
    assert re.findall(r"ulong (\w+)_start", text) == buffers


def test_gemm_matches_numpy(isotach, need):
    a, b = whole_numbers((33, 17), (17, 20))
    assert_same(isotach.gemm(a, b, device=need("opencl")), a @ b)


def test_a_cached_binary_is_used_as_it_is(isotach):
    # PoCL has a cache of its own.
    if not OCLGRIND.exists():
        skip_for_want_of_software("Oclgrind; run scripts/setup --opencl")
    a, b = whole_numbers((5, 3), (3, 4))

    def entries_after_a_run():
        env = only(OCLGRIND) | {"ISOTACH_CACHE": "cache"}
        assert_same(isotach.gemm(a, b, device="opencl", env=env), a @ b)
        return {path: path.stat().st_ino for path in (isotach.folder / "cache/kernels").iterdir()}

    first = entries_after_a_run()
    assert len(first) == 1
    assert entries_after_a_run() == first


@pytest.mark.parametrize(
    "problem",
    [(), pytest.param(("--dtype", "f64", "--trans", "TN", "--batch", 3), marks=pytest.mark.long)],
)
def test_clblast_is_a_verified_peer(isotach, need, problem):
    device = need("opencl")
    rows = isotach.json("bench", "gemm", "--device", device, *SHAPE, *problem)["results"]
    for row in rows:
        for note in filter(None, (row["note"], row["baseline_note"])):
            if "install CLBlast" in note:
                skip_for_want_of_software(note)
    ours, peer = sorted(rows, key=lambda row: row["peer"])
    assert (ours["peer"], ours["status"], ours["clock"]) == (False, "ok", "device")
    assert (peer["variant"], peer["status"], peer["device"]) == ("clblast", "ok", device)
    # It is the baseline unless it has one itself.
    assert ours["baseline"]["name"] == (peer["baseline"] or {"name": "clblast"})["name"]


@pytest.mark.usefixtures("pocl")  # for another library to stand in CLBlast's place
def test_a_broken_clblast_is_only_a_note(isotach, need):
    device = need("opencl")
    (isotach.folder / "libclblast.so.1").symlink_to(PINNED_DRIVER.parents[3] / "lib" / "libz.so.1")
    path = os.pathsep.join(filter(None, [str(isotach.folder), os.environ.get("LD_LIBRARY_PATH")]))
    report = isotach.json(
        "bench", "gemm", "--device", device, *SHAPE, env={"LD_LIBRARY_PATH": path}
    )
    notes = [row["note"] or row["baseline_note"] or "" for row in report["results"]]
    assert any("install CLBlast" in note for note in notes)
    assert [row["status"] for row in report["results"] if not row["peer"]] == ["ok"]


def test_what_tune_finds_is_used(isotach, need):
    device = need("opencl")
    env = {"ISOTACH_CACHE": "cache"}
    tuned = isotach.json(
        "tune", "triad", "--device", device, "--size", 4099, "--budget", "3s", env=env
    )
    settings = ",".join(
        f"{name}={value}" for name, value in sorted(tuned["best"]["config"].items())
    )
    assert settings in isotach.text("emit", "triad", "--device", device, "--size", 4099, env=env)


def test_vulkan_still_compiles_once_pocl_has_started(isotach, need):
    devices = f"{need('opencl')},{need('vulkan')}"
    env = {"MESA_SHADER_CACHE_DISABLE": "true"}
    rows = isotach.json("bench", "launch", "--device", devices, env=env)["results"]
    assert {row["status"] for row in rows} == {"ok"}
