"""`isotach tune` with real workers and kernels."""

import csv
import gzip
import io
import json
import os
import pty

import numpy as np
import pytest
from program import ROOT

# y = FACTOR x. With SKIP it drops work, and so is faster and wrong.
DOUBLERS = {
    "vulkan": (
        "double.comp",
        """#version 450
        layout(local_size_x = BLOCK) in;
        layout(binding = 0) readonly buffer X { float x[]; };
        layout(binding = 1) buffer Y { float y[]; };
        void main() {
          uint i = gl_GlobalInvocationID.x;
          if (SKIP == 0 || i < 100) y[i] = float(FACTOR) * x[i];
        }""",
    ),
    "webgpu": (
        "double.wgsl",
        """override BLOCK: u32;
        const SKIP = 0;
        @group(0) @binding(0) var<storage, read> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(BLOCK) fn main(@builtin(global_invocation_id) id: vec3u) {
          if (SKIP == 0 || id.x < 100) { y[id.x] = f32({{FACTOR}}) * x[id.x]; }
        }""",
    ),
    "cuda": (
        "double.cu",
        """__global__ void twice(const float* x, float* y) {
          unsigned i = blockIdx.x * BLOCK + threadIdx.x;
          if (SKIP == 0 || i < 100) y[i] = float(FACTOR) * x[i];
        }""",
    ),
}
LAUNCH = ["--groups", "4096 // BLOCK", "--threads", "BLOCK"]
LAUNCH += ["--arg", "x=@x.npy", "--arg", "y=f32[4096]:out"]
X = np.linspace(1, 2, 4096, dtype=np.float32)


@pytest.fixture
def isotach(isotach, tmp_path_factory):
    """With a store of its own, so that no other test sees these tunings."""
    isotach.environment["ISOTACH_CACHE"] = str(tmp_path_factory.mktemp("store"))
    isotach.save(x=X, y=2 * X)
    for name, text in DOUBLERS.values():
        (isotach.folder / name).write_text(text)
    return isotach


@pytest.fixture(params=DOUBLERS)
def doubler(request, need):
    need(request.param)
    return DOUBLERS[request.param][0]


@pytest.fixture
def shader(need):
    need("vulkan")
    return ["tune", "double.comp", *LAUNCH, "--param", "BLOCK=32,64"]


def test_a_wrong_or_broken_candidate_never_wins(isotach, doubler):
    parameters = ["--param", "BLOCK=32,64", "--param", "SKIP=0,1", "--param", "FACTOR=2,oops"]
    where = ["--where", "FACTOR == 2 or (BLOCK == 32 and SKIP == 0)"]
    report = isotach.json("tune", doubler, *LAUNCH, *parameters, *where)
    assert report["evaluated"] == 5
    assert report["rejected"] == {"compile": 1, "correctness": 2, "runtime": 0, "timeout": 0}
    assert report["best"]["config"]["SKIP"] == 0
    assert report["default"]["config"] == {"BLOCK": 32, "SKIP": 0, "FACTOR": 2}
    low, high = report["gain"]["interval"]
    assert low <= report["gain"]["ratio"] <= high
    assert report["results"][0]["exhaustive"]


def test_expect_overrules_the_first_configuration(isotach, shader):
    flags = ["--param", "FACTOR=3,2", "-D", "SKIP=0", "--expect", "y=y.npy"]
    report = isotach.json(*shader, *flags)
    assert report["best"]["config"]["FACTOR"] == 2
    assert report["rejected"]["correctness"] == 2


def test_a_reference_may_be_in_another_language(isotach, shader, need):
    need("webgpu")
    (isotach.folder / "right.wgsl").write_text(DOUBLERS["webgpu"][1].replace("{{FACTOR}}", "2"))
    flags = ["--param", "FACTOR=3,2", "-D", "SKIP=0", "--reference", "right.wgsl"]
    assert isotach.json(*shader, *flags)["best"]["config"]["FACTOR"] == 2


def test_a_candidate_may_not_spoil_what_the_reference_only_reads(isotach, shader):
    right = DOUBLERS["vulkan"][1].replace("readonly ", "")
    (isotach.folder / "right.comp").write_text(right)
    spoiling = right.replace("* x[i];", "* x[i]; if (BLOCK == 64) x[i] = 0.0;")
    (isotach.folder / "double.comp").write_text(spoiling)
    report = isotach.json(*shader, "-D", "FACTOR=2", "-D", "SKIP=0", "--reference", "right.comp")
    assert report["rejected"]["correctness"] == 1
    assert report["best"]["config"] == {"BLOCK": 32}


def test_a_reference_that_does_nothing_is_refused(isotach, shader):
    idle = DOUBLERS["vulkan"][1].replace("i < 100", "i > 5000")
    (isotach.folder / "double.comp").write_text(idle)
    isotach.refuses(*shader, "-D", "FACTOR=2", "-D", "SKIP=1", saying=["changes no array"])


def test_the_tolerance_is_the_users(isotach, shader):
    flags = [*shader, "-D", "FACTOR=2.01", "-D", "SKIP=0", "--expect", "y=y.npy"]
    isotach.refuses(*flags, saying=["all 2 candidates", "y[0]"], code=1)
    assert isotach.json(*flags, "--rtol", "0.01")["rejected"]["correctness"] == 0
    assert isotach.json(*flags, "--atol", "0.03")["rejected"]["correctness"] == 0


def test_a_first_configuration_that_does_not_compile_gives_its_log(isotach, shader):
    finished = isotach.run(*shader, "-D", "FACTOR=oops", "-D", "SKIP=0")
    assert finished.returncode == 2
    assert b"first configuration" in finished.stderr
    assert b"oops" in finished.stderr


def test_csv_has_a_row_for_each_evaluation(isotach, shader):
    text = isotach.text(*shader, "-D", "FACTOR=2", "--param", "SKIP=0,1", "--csv", "-")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sorted(row["verdict"] for row in rows) == ["correctness", "correctness", "ok", "ok"]
    assert [row["verdict"] for row in rows if row["best"] == "true"] == ["ok"]


def test_a_terminal_gets_a_progress_bar(isotach, shader):
    ours, theirs = pty.openpty()
    isotach.output(*shader, "-D", "FACTOR=2", "-D", "SKIP=0", stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    assert b"evaluated, best" in os.read(ours, 65536)
    os.close(ours)


@pytest.mark.parametrize("example", sorted((ROOT / "examples" / "t1").glob("*.json")), ids=str)
def test_the_t1_examples_tune_end_to_end(isotach, need, example):
    need(json.loads(example.read_text())["KernelSpecification"]["Language"].lower())
    valid = isotach.json("tune", example, "--count")["valid"]
    report = isotach.json("tune", example, "--t4", "t4.json", "--budget", "4m", "--timeout", "1m")
    results = json.loads((isotach.folder / "t4.json").read_text())["results"]
    assert len(results) == report["evaluated"] == valid
    assert {row["invalidity"] for row in results} == {"correct"}


def test_bench_uses_a_gemm_tuning_at_once(isotach, device):
    problem = ["gemm", "--device", device, "--shape", "96x64x40"]
    # Holding one parameter at a value that no default has shows whose choice bench runs.
    held = (
        "block_k=32"
        if device == "cpu"
        else "block_k=4,block_m=32,block_n=32,thread_m=8,thread_n=4,k_lanes=1"
    )
    report = isotach.json("tune", *problem, "--config", held, "--evaluations", 4, "--timeout", "1m")
    assert report["evaluated"] == 4
    assert not any(report["rejected"].values())
    (row,) = isotach.json("bench", *problem)["results"]
    assert row["config"] == report["best"]["config"]


def test_stream_tunes_each_operation(isotach, need):
    flags = ["--device", need("vulkan"), "--size", 4096, "--evaluations", 2, "--timeout", "1m"]
    report = isotach.json("tune", "stream", *flags)
    operations = [result["subject"].split()[0] for result in report["results"]]
    assert operations == ["copy", "mul", "add", "triad", "nstream", "dot"]
    assert report["evaluated"] == 12


def test_count_needs_neither_kernel_nor_device(isotach):
    parameters = ["--param", "x=1,2,4", "--param", "y=1,2,4", "--where", "(x*y) <= 4"]
    report = isotach.json("tune", "absent.cu", *parameters, "--count")
    assert (report["valid"], report["combinations"]) == (6, 9)


def test_replay_finds_the_optimum_of_a_small_cache(isotach):
    cache = {
        f"{x},{y}": {"x": x, "y": y, "time": 1 + abs(x - 3) + y} for x in range(5) for y in (0, 1)
    }
    cache["0,0"]["time"] = "CompilationFailedConfig"
    head = {"device_name": "d", "tune_params_keys": ["x", "y"]}
    head |= {"tune_params": {"x": list(range(5)), "y": [0, 1]}, "cache": cache}
    (isotach.folder / "c.json.gz").write_bytes(gzip.compress(json.dumps(head).encode()))
    report = isotach.json("tune", "--replay", "c.json.gz", "--evaluations", 99, "--seed", 3)
    assert report["best"] == {"config": {"x": 3, "y": 0}, "seconds": 0.001}
    assert (report["evaluated"], report["rejected"]["compile"]) == (10, 1)
    assert report["optimum"]["share"] == 1


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (["--where", "BLOCK > 64"], ["BLOCK > 64"]),
        (["--where", "__import__('os').system('touch ran')"], ["__import__"]),
        (["--where", "WIDTH > 1"], ["WIDTH"]),
        (["--param", "N="], ["--param", "N="]),
        (["-D", "BLOCK=8"], ["BLOCK", "both"]),
        (["--budget", "soon"], ["--budget", "soon"]),
        (["--rtol", "-1"], ["--rtol"]),
        (["--shape", "64"], ["flags of bench"]),
        (["--expect", "z=y.npy", "-D", "FACTOR=2", "-D", "SKIP=0"], ["z"]),
    ],
)
def test_refusals(isotach, shader, flags, saying):
    isotach.refuses(*shader, *flags, saying=saying)


def test_tune_needs_a_subject_and_a_kernel_needs_parameters(isotach):
    isotach.refuses("tune", saying=["something to tune"])
    isotach.refuses("tune", "double.comp", saying=["--param"])
    isotach.refuses("tune", "gemm", "--param", "X=1", saying=["--param"])
