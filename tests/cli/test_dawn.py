"""The dawn back end as a user meets it: finding it, its toggles, and the life of its process."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from program import NO_DEVICE, PROGRAM

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<f32>;\n"
MAIN = "@compute @workgroup_size(1) fn main()"
LAUNCH = ("--groups", "1", "--arg", "out=f32[4]:out")


@pytest.fixture
def kernel(isotach, need):
    """Writes a kernel, and gives the command that runs it on Dawn."""
    need("dawn")

    def write(source, device="@dawn"):
        (isotach.folder / "my kernel.wgsl").write_text(source)
        return ["run", f"my kernel.wgsl{device}", *LAUNCH]

    return write


def stand_in(folder, script):
    """An environment in which a shell script takes the place of Node."""
    path = folder / "not node"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"ISOTACH_NODE": str(path), "ISOTACH_DAWN": str(folder)}


def test_it_is_the_same_hardware_as_vulkan(machine, need):
    by_id = {device["id"]: device for device in machine["devices"]}
    dawn, vulkan = by_id[need("dawn")], by_id[need("vulkan")]
    assert (dawn["name"], dawn["uuid"]) == (vulkan["name"], vulkan["uuid"])
    assert "Node" in dawn["compiler"]


def test_gemm_takes_f32_and_refuses_f64(isotach, need):
    a = np.arange(35, dtype=np.float32).reshape(5, 7)
    np.testing.assert_array_equal(isotach.gemm(a, a.T, device=need("dawn")), a @ a.T)
    isotach.save(a=np.eye(2))
    command = ("gemm", "a.npy", "a.npy", "-o", "out.npy", "--device", "dawn")
    isotach.refuses(*command, saying=["f64", "dawn:0"])


def test_its_tunings_are_its_own(isotach, need, tmp_path):
    env = {"ISOTACH_CACHE": str(tmp_path / "store")}
    problem = ("triad", "--size", 4096, "--evaluations", 2)
    isotach.output("tune", *problem, "--device", need("dawn"), env=env)
    listed = isotach.json("tunings", "list", env=env)["tunings"]
    (tuning,) = (row for row in listed if row["problem"]["workload"] == "triad")
    assert tuning["applies_to"] == ["dawn:0"]


def test_a_file_goes_to_dawn_only_when_it_is_named(isotach, kernel, need):
    source = f"{OUT}{MAIN} {{ out[1] = 7; }}"
    assert need("webgpu") in isotach.text(*kernel(source, ""))
    assert "dawn:0" in isotach.text(*kernel(source, ""), "--device", "dawn")
    assert "dawn:0" in isotach.text(*kernel(source, ""), env={"ISOTACH_DEVICE": "cpu,dawn"})


def test_groups_with_gaps_uniforms_and_subgroups(isotach, kernel):
    source = """enable subgroups;
        @group(3) @binding(9) var<storage, read_write> out: array<f32>;
        @group(1) @binding(3) var<uniform> scale: f32;
        var<workgroup> zeroed: f32;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
          out[i] = scale * subgroupAdd(f32(i)) + zeroed + f32(i);
        }"""
    isotach.output(*kernel(source), "--arg", "scale=f32:2", "--save", "out=out.npy")
    assert isotach.load("out.npy").tolist() == [12, 13, 14, 15]


def test_a_compile_error_arrives_whole(isotach, kernel):
    finished = isotach.run(*kernel(f"{OUT}{MAIN} {{\n  out[0] = missing;\n}}"))
    assert finished.returncode != 0
    for part in ("my kernel.wgsl", ":3:12", "out[0] = missing;", "^^^^^^^"):
        assert part in finished.stderr.decode()


def test_push_constants_are_left_to_wgpu(isotach, kernel):
    command = kernel(f"{OUT}var<push_constant> p: f32;\n{MAIN} {{ out[0] = p; }}")
    isotach.refuses(*command, "--arg", "p=f32:1", saying=["'p'", "var<uniform>"])


def test_toggles_are_recorded_and_checked(isotach, kernel):
    toggles = "disable_workgroup_init,-enable_integer_range_analysis_in_robustness"
    found = isotach.json("devices", env={"ISOTACH_DAWN_TOGGLES": toggles})["devices"]
    assert any(device["compiler"].endswith(toggles) for device in found)
    misspelt = {"ISOTACH_DAWN_TOGGLES": "disable_robustnes"}
    isotach.refuses(*kernel(MAIN), env=misspelt, code=NO_DEVICE, saying=["'disable_robustnes'"])


@pytest.mark.parametrize("variable", ["ISOTACH_NODE", "ISOTACH_DAWN"])
def test_a_missing_part_is_named_and_the_rest_goes_on(isotach, tmp_path, variable):
    found = isotach.json("devices", env=stand_in(tmp_path, "") | {variable: "/nonexistent"})
    (reason,) = (row["reason"] for row in found["unavailable"] if row["backend"] == "dawn")
    assert f"{variable} names '/nonexistent'" in reason
    assert "scripts/setup --dawn" in reason
    assert "cpu" in [device["id"] for device in found["devices"]]


def test_a_folder_that_is_not_the_package(isotach, kernel, tmp_path):
    env = {"ISOTACH_DAWN": str(tmp_path)}
    isotach.refuses(*kernel(MAIN), env=env, code=NO_DEVICE, saying=["neither the package"])


def test_a_node_that_does_not_start(isotach, tmp_path):
    env = stand_in(tmp_path, "echo too old >&2; exit 9")
    command = ("emit", "gemm", "--device", "dawn")
    isotach.refuses(*command, env=env, code=NO_DEVICE, saying=["exit code 9: too old"])


def test_other_devices_never_start_node(isotach, tmp_path):
    env = stand_in(tmp_path, "touch started")
    isotach.gemm([[1.0]], [[2.0]], env=env)
    isotach.output("gemm", "a.npy", "b.npy", "-o", "out.npy", env=env)
    isotach.output("bench", "launch", "--device", "cpu", env=env)
    assert not (tmp_path / "started").exists()
    isotach.output("devices", env=env)
    assert (tmp_path / "started").exists()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def status_of(process):
    """The fields of /proc/PID/stat from the state on, or none once it has ended."""
    try:
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []
    return [] if fields[0] == "Z" else fields


@pytest.fixture
def stuck(isotach, kernel, machine):
    """An isotach, and its Node in the midst of a kernel that would take hours."""
    if not next(row["software"] for row in machine["devices"] if row["id"] == "dawn:0"):
        pytest.skip("it would hang a GPU")
    source = (
        f"{OUT}{MAIN} {{ for (var i = 0; i < 60000; i++) {{ out[i % 4] += out[3 - i % 4]; }} }}"
    )
    command = kernel(source)
    command[command.index("--groups") + 1] = "65535,65535"
    temporary = isotach.folder / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [PROGRAM, *command],
        cwd=isotach.folder,
        env=isotach.environment | {"TMPDIR": str(temporary), "LP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
    ) as parent:

        def busy_child():
            """One that has had more time on the CPU than starting takes."""
            assert parent.poll() is None
            for folder in Path("/proc").glob("[0-9]*"):
                fields = status_of(folder.name)
                if fields[1:2] == [str(parent.pid)] and int(fields[11]) > os.sysconf("SC_CLK_TCK"):
                    return int(folder.name)
            return None

        try:
            yield parent, wait_until(busy_child)
        finally:
            parent.kill()


def test_a_node_that_dies_is_one_message(stuck):
    parent, node = stuck
    os.kill(node, signal.SIGKILL)
    errors = parent.communicate(timeout=120)[1].decode()
    assert parent.returncode == NO_DEVICE
    assert errors.count("isotach: ") == 1
    assert "the Node process that runs Dawn ended (signal 9)" in errors


def test_node_does_not_outlive_isotach(isotach, stuck):
    parent, node = stuck
    parent.kill()
    wait_until(lambda: not status_of(node))
    assert not list((isotach.folder / "temporary").iterdir())
