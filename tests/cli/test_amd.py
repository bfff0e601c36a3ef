"""occupancy and explain for AMD's chips. None needs a GPU; AMD's compiler is the oracle."""

import ctypes
import itertools
import json
import math
import re

import pytest
from program import NO_DEVICE, ROOT, skip_for_want_of_software

CHIPS = ["gfx908", "gfx90a", "gfx942", "gfx1100"]
KIN = ["gfx900", "gfx906", "gfx1030", "gfx1101", "gfx1102", "gfx1200", "gfx1201"]


def occupancy(isotach, arch, threads, registers, shared=0, sgprs=0):
    flags = ("--threads", threads, "--registers", registers, "--shared", shared, "--sgprs", sgprs)
    return isotach.json("occupancy", "--arch", arch, *flags)["occupancy"]


@pytest.fixture(scope="module")
def hiprtc():
    try:
        return ctypes.CDLL(str(ROOT / ".deps/hip/lib/libhiprtc.so.6"))
    except OSError as error:
        return skip_for_want_of_software(f"{error}; run scripts/setup --hip")


def remarks_on(hiprtc, source, chip, *options):
    """What the compiler itself says of each kernel's resources, by the kernel's name."""
    flags = [f"--offload-arch={chip}", "-Rpass-analysis=kernel-resource-usage", *options]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    hiprtc.hiprtcCreateProgram(ctypes.byref(program), source.encode(), b"k.hip", 0, None, None)
    array = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    status = hiprtc.hiprtcCompileProgram(program, len(flags), array)
    hiprtc.hiprtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    hiprtc.hiprtcGetProgramLog(program, log)
    hiprtc.hiprtcDestroyProgram(ctypes.byref(program))
    assert status == 0, log.value.decode()
    kernels = {}
    for part in log.value.decode().split("Function Name: ")[1:]:
        figures = re.findall(r"remark: +(\w[\w ]*?)(?: \[[\w/]+\])?: (\d+)", part)
        kernels[part.split()[0]] = {name: int(value) for name, value in figures}
    return kernels


def forced(name, threads, vgprs=1, agprs=0, sgprs=1, lds=0):
    """A kernel that is never run. It claims the last register of each kind, and so all below."""
    counts = {"v": vgprs, "a": agprs, "s": sgprs}
    claims = ", ".join(f'"{kind}{count - 1}"' for kind, count in counts.items() if count)
    tile = f'__shared__ char tile[{lds}]; asm volatile("" :: "v"(tile));' if lds else ""
    return f"""extern "C" __global__ void __launch_bounds__({threads}) {name}() {{
      {tile} asm volatile("" ::: {claims}); }}\n"""


def forced_cases(chip):
    """LLVM counts a SIMD's waves and not whole groups, which is the same where each SIMD has one
    wave of a group. Sizes are whole granules, since LLVM 18 rounds neither LDS nor SGPRs."""
    wave = 64 if chip.startswith("gfx9") else 32
    even = 4 * wave
    steps = (24, 25, 37, 64, 65, 84, 85, 96, 97, 120, 121, 128, 129, 168, 169, 240, 241, 256)
    cases = [{"threads": even, "vgprs": vgprs} for vgprs in steps]
    cases += [{"threads": even, "sgprs": sgprs} for sgprs in (70, 90, 102)]
    cases += [{"threads": even, "lds": kib * 1024} for kib in (4, 7, 9, 13, 21, 22, 32, 33, 64)]
    cases += [{"threads": wave * waves} for waves in (1, 2, 3, 7, 11, 16)]
    cases += [{"threads": wave, "lds": 5120}, {"threads": even, "vgprs": 100, "lds": 20480}]
    if chip in ("gfx908", "gfx90a", "gfx942"):
        pairs = ((9, 64), (65, 60), (128, 128), (256, 256))
        cases += [{"threads": even, "vgprs": vgprs, "agprs": agprs} for vgprs, agprs in pairs]
    return cases


@pytest.mark.parametrize(
    "chip", CHIPS + [pytest.param(chip, marks=pytest.mark.long) for chip in KIN]
)
def test_waves_agree_with_the_compiler(isotach, hiprtc, chip):
    cases = forced_cases(chip)
    source = "".join(forced(f"k{i}", **case) for i, case in enumerate(cases))
    remarks = remarks_on(hiprtc, source, chip)
    seen = set()
    for i, case in enumerate(cases):
        theirs = remarks[f"k{i}"]
        vgprs, agprs = theirs["VGPRs"], theirs.get("AGPRs", 0)
        is_one_file = agprs and chip != "gfx908"
        registers = 4 * math.ceil(vgprs / 4) + agprs if is_one_file else max(vgprs, agprs)
        ours = occupancy(
            isotach, chip, case["threads"], registers, theirs["LDS Size"], theirs["SGPRs"]
        )
        assert math.ceil(ours["waves_per_simd"]) == theirs["Occupancy"], (case, theirs, ours)
        seen.update(ours["limiters"])
    assert seen >= {"registers", "shared", "warps"}
    assert ("sgprs" in seen) == chip.startswith("gfx9")


def test_json_has_the_fields_of_nvidia_and_more(isotach):
    assert occupancy(isotach, "gfx90a:xnack-", 256, 130, 8192, 40) == {
        "arch": "gfx90a",
        "threads": 256,
        "registers": 130,
        "shared_bytes": 8192,
        "fraction": 0.375,
        "groups": 3,
        "warps": 12,
        "most_warps": 32,
        "limiters": ["registers"],
        "remedies": ["With at most 128 VGPRs a thread it would be 50.0%."],
        "sgprs": 40,
        "wave_size": 64,
        "waves_per_cu": 12,
        "waves_per_simd": 3,
    }
    text = isotach.text("occupancy", "--arch=gfx1100", "--threads=256", "--registers=130")
    assert "40 of a work-group processor's 64 waves" in text
    assert "20 per CU, 10 per SIMD" in text


@pytest.mark.parametrize(
    ("inputs", "groups", "limiters"),
    [
        (("gfx90a", 1024, 72), 1, ["registers"]),  # 28 waves would fit, but not as groups of 16
        (("gfx90a", 1024, 129), 0, ["registers"]),
        (("gfx908", 64, 8, 2049), 25, ["shared"]),  # in granules of 512 bytes
        (("gfx1100", 32, 8, 2049), 42, ["shared"]),  # and of 1024
        (("gfx1100", 32, 8, 65537), 0, ["shared"]),  # though the processor has 128 KiB
        (("gfx908", 256, 8, 0, 81), 8, ["sgprs"]),  # in granules of 16
        (("gfx908", 128, 8), 16, ["groups"]),
        (("gfx908", 64, 8), 40, ["warps"]),  # one wave needs no barrier
    ],
)
def test_only_whole_groups_and_granules_count(isotach, inputs, groups, limiters):
    found = occupancy(isotach, *inputs)
    assert (found["groups"], found["limiters"]) == (groups, limiters)


@pytest.mark.parametrize("chip", ["gfx908", "gfx942", "gfx1100"])
def test_each_remedy_is_true_and_the_least_cut(isotach, chip):
    names = {"threads": "threads", "VGPRs": "registers", "SGPRs": "sgprs", "bytes": "shared"}
    for threads, (registers, shared, sgprs) in itertools.product(
        (128, 704), ((20, 0, 104), (130, 0, 0), (70, 22000, 104), (20, 70000, 0))
    ):
        inputs = {"threads": threads, "registers": registers, "shared": shared, "sgprs": sgprs}
        before = occupancy(isotach, chip, **inputs)
        assert bool(before["remedies"]) == (before["fraction"] < 1)
        for remedy in before["remedies"]:
            changes = {names[word]: int(n) for n, word in re.findall(r"(\d+) (\w+)", remedy)}
            after = occupancy(isotach, chip, **inputs | changes)
            assert after["warps"] > before["warps"], remedy
            assert remedy.endswith(f" {after['fraction']:.1%}."), remedy
            for name in changes.keys() - {"threads"}:
                short = occupancy(isotach, chip, **inputs | changes | {name: changes[name] + 1})
                assert short["warps"] <= before["warps"], remedy


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--arch gfx803 --registers 8", ["gfx803", "gfx908", "gfx1100", "sm_90"]),
        ("--arch gfx908 --registers 257", ["257 registers", "256"]),
        ("--arch gfx90a --registers 513", ["513 registers", "512"]),
        ("--arch gfx90a --registers 8 --sgprs 109", ["109 SGPRs", "108"]),
        ("--arch gfx90a --registers 8 --sgprs few", ["--sgprs", "few"]),
        ("--arch sm_90 --registers 8 --sgprs 20", ["sm_90", "SGPRs"]),
    ],
)
def test_occupancy_refuses_bad_input(isotach, flags, saying):
    isotach.refuses("occupancy", "--threads", 64, *flags.split(), saying=saying)


KERNELS = """\
__device__ __noinline__ float helper(float x) { return __builtin_amdgcn_sqrtf(x); }
extern "C" __global__ void indexed(const float* in, float* out, int n) {
  float table[256];
#pragma unroll 1
  for (int i = 0; i < 256; ++i) table[i] = in[i * n + threadIdx.x];
  out[threadIdx.x] = helper(table[(n * threadIdx.x) & 255]);
}
extern "C" __global__ void aliased(const float* in, float* out) {
  const size_t first = 4 * threadIdx.x;
  for (int i = 0; i < 4; ++i) out[first + i] = 2 * in[first + i];
}
extern "C" __global__ void clean(const float4* __restrict__ in, float4* __restrict__ out) {
  __shared__ float4 tile[256];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[255 - threadIdx.x];
}
extern "C" __global__ void crowded(volatile float* data) {
  float live[200];
#pragma unroll
  for (int i = 0; i < 200; ++i) live[i] = data[i];
#pragma unroll
  for (int i = 0; i < 200; ++i) data[i] = live[i];
}
template <class T> using Lanes = T __attribute__((ext_vector_type(4)));
extern "C" __global__ void matrix(const float* a, Lanes<float>* c) {
#ifdef __GFX9__
  c[threadIdx.x] = __builtin_amdgcn_mfma_f32_16x16x4f32(a[0], a[1], c[threadIdx.x], 0, 0, 0);
#endif
}
"""


@pytest.fixture
def explain(isotach, hiprtc):
    def run(entry, chip, *flags, file="my kernels.hip"):
        (isotach.folder / file).write_text(KERNELS)
        return isotach.json("explain", f"{file}:{entry}", "--arch", chip, *flags)

    return run


def widths(report):
    return {(each["space"], each["kind"], each["bytes"]) for each in report["accesses"]}


@pytest.mark.parametrize("chip", ["gfx90a", "gfx1100"])
def test_an_array_in_scratch_is_a_cause(explain, hiprtc, chip):
    report = explain("indexed", chip, "--threads", 256, "--listing", "gcn")
    theirs, ours = remarks_on(hiprtc, KERNELS, chip)["indexed"], report["resources"]
    assert (ours["registers"], ours["sgprs"]) == (theirs["VGPRs"], theirs["SGPRs"])
    assert ours["local_bytes"] == theirs["ScratchSize"] >= 1024
    assert (ours["spill_bytes"], ours["parameters"]) == (0, 3)
    assert report["occupancy"]["waves_per_simd"] == theirs["Occupancy"]
    assert ("local", "load", 4) in widths(report)
    assert [(loop["line"], loop["unrolled"]) for loop in report["loops"]] == [(5, "no")]
    (cause,) = report["causes"]
    assert cause["name"] == "local-memory"
    assert re.search("my kernels.hip:[56]", cause["advice"])

    listing = report["listings"]["gcn"]
    assert all(phrase in listing for phrase in ("s_endpgm", "_Z6helperf:", "// my kernels.hip:6"))
    assert "aliased" not in listing
    assert report["instructions"]["gcn"]["special"] == 1


@pytest.mark.parametrize("chip", ["gfx908", "gfx1100"])
def test_wide_accesses_are_no_cause_and_separate_ones_are(explain, chip):
    clean = explain("clean", chip)
    assert clean["causes"] == []
    assert clean["resources"]["shared_bytes"] == 4096
    assert widths(clean) == set(itertools.product(("global", "shared"), ("load", "store"), [16]))
    assert clean["instructions"]["gcn"]["barrier"] >= 1
    assert clean["occupancy"] is None
    assert any("--threads" in caveat for caveat in clean["caveats"])

    aliased = explain("aliased", chip)
    assert [cause["name"] for cause in aliased["causes"]] == ["scalar-loads"]
    assert [loop["unrolled"] for loop in aliased["loops"]] == ["fully"]


def test_spills_and_matrix_instructions(explain):
    crowded = explain("crowded", "gfx942")
    assert crowded["resources"]["spill_bytes"] > 200
    assert "__launch_bounds__" in crowded["causes"][0]["advice"]
    assert explain("matrix", "gfx942")["instructions"]["gcn"]["matrix"] == 1


def test_cuda_that_is_also_hip_is_read_as_hip(isotach, explain):
    assert explain("clean", "gfx942", file="k.cu")["resources"]["wave_size"] == 64
    (isotach.folder / "k.ptx").write_text(".version 8.0\n")
    isotach.refuses("explain", "k.ptx", "--arch", "gfx942", saying=["k.ptx", "PTX", "gfx942"])


def test_hip_for_nvidia_is_read_through_ptx(isotach):
    (isotach.folder / "k.hip").write_text("__global__ void k(float4* a) { a[0] = a[1]; }")
    finished = isotach.run("explain", "k.hip", "--arch", "sm_90", "--json", "-")
    if finished.returncode == NO_DEVICE:
        skip_for_want_of_software(finished.stderr.decode())
    report = json.loads(finished.stdout)
    assert (report["arch"], report["entry"]) == ("sm_90", "k")
    assert "ptx" in report["instructions"]
    assert "sgprs" not in report["resources"]
    assert widths(report) == {("global", "load", 16), ("global", "store", 16)}


@pytest.mark.usefixtures("hiprtc")
def test_a_group_past_the_launch_bounds_is_noted(isotach):
    (isotach.folder / "k.hip").write_text(forced("k", threads=128))
    for threads, count in ((128, 0), (129, 1)):
        notes = isotach.json("explain", "k.hip", "--arch=gfx90a", "--threads", threads)["notes"]
        assert sum("at most 128 threads" in note for note in notes) == count


def test_rdna_in_its_other_modes(isotach, hiprtc):
    modes = ["-mwavefrontsize64", "-mcumode"]
    source = forced("k", threads=128, vgprs=130)
    (isotach.folder / "k.hip").write_text(source)
    (isotach.folder / "launch.json").write_text(json.dumps({"schema": 1, "compiler_flags": modes}))
    flags = ("--arch", "gfx1100", "--launch", "launch.json", "--threads", 128)
    ours = isotach.json("explain", "k.hip", *flags)["occupancy"]
    assert (ours["wave_size"], ours["most_warps"]) == (64, 32)
    assert ours["waves_per_simd"] == remarks_on(hiprtc, source, "gfx1100", *modes)["k"]["Occupancy"]


@pytest.mark.usefixtures("hiprtc")
def test_our_kernels(isotach):
    gemm = isotach.json("explain", "gemm", "--arch", "gfx942")
    assert (gemm["arch"], gemm["causes"], gemm["notes"]) == ("gfx942", [], [])
    assert gemm["resources"]["shared_bytes"] > 0
    assert gemm["occupancy"]["waves_per_cu"] >= 4
    assert gemm["instructions"]["gcn"]["fma"] >= 64

    text = isotach.text("explain", "triad", "--arch", "gfx1100", "--listing", "gcn")
    for phrase in ("VGPRs", "SGPRs", "LDS bytes", "per CU", "global_store_b"):
        assert phrase in text
    assert "AGPRs" not in text
