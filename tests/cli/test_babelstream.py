"""`isotach babelstream`: BabelStream's flags and words. How fast anything is does not matter."""

import csv
import re

import pytest
from program import NO_DEVICE, PROGRAM

SIZE = 100_003
SMALL = ("babelstream", "--backend", "cpu", "-s", SIZE, "-n", 3)
ARRAYS_MOVED = {"Copy": 2, "Mul": 2, "Add": 3, "Triad": 3, "Dot": 2, "Nstream": 4}
CLASSIC = list(ARRAYS_MOVED)[:5]
HEADING = "Function    MBytes/sec  Min (sec)   Max         Average     "
CSV_HEADING = (
    "function,num_times,n_elements,sizeof,max_{}_per_sec,min_runtime,max_runtime,avg_runtime"
)


def kernels_in(text):
    return re.findall(r"^(\w+) +\d+\.\d{3} +(?:\d+\.\d{5} +){3}$", text, re.MULTILINE)


def through_link(isotach, name):
    link = isotach.folder / "a folder" / name
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(PROGRAM)
    return link


def test_the_text_is_version_4s(isotach):
    lines = isotach.text("babelstream", "--backend", "cpu", "-s", SIZE).splitlines()
    assert lines[:7] == [
        "BabelStream",
        "Version: 4.0",
        "Implementation: OpenMP",
        "Running kernels 100 times",
        "Precision: double",
        "Array size: 0.8 MB (=0.0 GB)",
        "Total size: 2.4 MB (=0.0 GB)",
    ]
    assert lines[-6] == HEADING
    assert kernels_in("\n".join(lines)) == CLASSIC
    assert {len(line) for line in lines[-6:]} == {60}


def test_reframes_patterns_find_the_bandwidths_and_nothing_else(isotach, need):
    flags = ("--backend", "vulkan", "--driver-copy", "--config", "threads=32")
    need("vulkan")
    text = isotach.text(*SMALL, *flags)
    for kernel in CLASSIC:
        (bandwidth,) = re.findall(rf"{kernel} \s+(\S+)\s+.", text)
        assert float(bandwidth) > 0
        assert text.count(kernel) == 1


@pytest.mark.parametrize("backend", ["cpu", "cuda", "hip", "opencl", "vulkan", "webgpu"])
def test_each_back_end_passes_and_counts_its_bytes(isotach, need, backend):
    need(backend)
    text = isotach.text(*SMALL, "--backend", backend, "--float", "--only", "All", "--csv")
    assert text.splitlines()[0] == CSV_HEADING.format("mbytes")
    rows = list(csv.reader(text.splitlines()[1:]))
    assert [row[:4] for row in rows] == [[name, "3", str(SIZE), "4"] for name in ARRAYS_MOVED]
    for name, *_, rate, least, most, mean in rows:
        assert float(least) <= float(mean) <= float(most)
        moved = ARRAYS_MOVED[name] * SIZE * 4
        assert float(rate) * 1e6 * float(least) == pytest.approx(moved, rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "heading", "unit"),
    [
        ("--mibibytes", "mibytes", 2**20),
        ("--gigabytes", "GB", 1e9),
        ("--gibibytes", "GiB", 2**30),
        ("--terabytes", "TB", 1e12),
        ("--gigabytes --tebibytes", "TiB", 2**40),
        ("--tebibytes --megabytes", "mbytes", 1e6),
        ("--format main", "MB", 1e6),
        ("--format main --mibibytes", "MiB", 2**20),
    ],
)
def test_units(isotach, flags, heading, unit):
    first, row = isotach.text(*SMALL, "--csv", "-o", "Copy", *flags.split()).splitlines()
    assert first == CSV_HEADING.format(heading)
    rate, least = map(float, row.split(",")[4:6])
    assert rate * unit * least == pytest.approx(2 * SIZE * 8, rel=1e-4)


def test_version_5_reports_its_phases(isotach):
    lines = isotach.text(*SMALL, "--csv", "--format", 5).splitlines()
    assert lines[0] == "phase,n_elements,sizeof,max_mbytes_per_sec,runtime"
    assert [line.split(",")[0] for line in lines[1:]] == ["Init", "Read", "function", *CLASSIC]
    text = isotach.text(*SMALL, env={"ISOTACH_BABELSTREAM_FORMAT": "5"})
    assert "Version: 5.0\n" in text
    assert re.search(r"\nRead: \d+\.\d{6} s \(=\d+\.\d{6} MBytes/sec\)\nFunction", text)


def test_main_has_its_own_words_and_times_an_isolated_kernel_as_one(isotach):
    text = isotach.text(*SMALL, "--format", "main", "--order", "Isolated")
    assert (
        "\nRunning  Classic kernels 3 times in  Isolated order \nNumber of elements: 100003\n"
        in text
    )
    assert "\nArray size: 0.8 MB\n" in text
    assert "\nFunction    MB/s        Min (sec)" in text
    rows = csv.reader(isotach.text(*SMALL, "--order", "Isolated", "--csv").splitlines()[1:])
    assert [len(set(row[5:])) for row in rows] == [1] * 5


def test_triad_only_has_a_report_of_its_own(isotach):
    text = isotach.text(*SMALL, "--triad-only")
    assert "\nRunning triad 3 times\nNumber of elements: 100003\n" in text
    assert re.search(
        r"\n-{32}\nRuntime \(seconds\): \d+\.\d{5}\nBandwidth \(GB/s\):  \d+\.\d{3}\n$", text
    )
    _, heading, row = isotach.text(*SMALL, "--triad-only", "--csv", "--mibibytes").splitlines()
    assert heading == "function,num_times,n_elements,sizeof,gibytes_per_sec,runtime"
    rate, seconds = map(float, row.split(",")[4:])
    assert rate * 2**30 * seconds == pytest.approx(3 * 3 * SIZE * 8, rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "kernels"),
    [
        ("--nstream-only", ["Nstream"]),
        ("--triad-only --only Dot", ["Dot"]),
        ("-o Dot --nstream-only", ["Nstream"]),
        ("-o Mul --driver-copy", ["Mul"]),
        ("-s 1 --silence-errors", CLASSIC),
        ("-o All --float -s 99 -n 200", list(ARRAYS_MOVED)),  # the values overflow
    ],
)
def test_selection(isotach, flags, kernels):
    assert kernels_in(isotach.text(*SMALL, *flags.split())) == kernels


def test_the_drivers_copy_is_added_after_the_table(isotach):
    lines = isotach.text(*SMALL, "--csv", "--driver-copy").splitlines()
    assert lines[6] == "kernel,clock,driver_max_mbytes_per_sec,share"
    for ours, (name, clock, copy, share) in zip(
        csv.reader(lines[1:6]), csv.reader(lines[7:]), strict=True
    ):
        assert (name, clock) == (ours[0].lower(), "host")
        assert float(share) * float(copy) == pytest.approx(float(ours[4]), rel=1e-4)


def test_each_kernel_takes_the_parameters_that_it_has(isotach, need):
    config = "threads=32,loads=2,groups_per_unit=1"
    text = isotach.text(
        "babelstream",
        "--device",
        need("vulkan"),
        "--float",
        "-s",
        SIZE,
        "-n",
        2,
        "--config",
        config,
    )
    assert "Variant for mul: vector groups_per_unit=1,lanes=4,threads=32\n" in text
    assert "Variant for dot: tree groups_per_unit=1,lanes=4,loads=2,threads=32\n" in text
    assert re.search(r"Reduction kernel config: \d+ groups of size 32\n", text)


def test_lists(isotach, machine):
    (cpu,) = (device for device in machine["devices"] if device["id"] == "cpu")
    assert isotach.text(*SMALL, "--list") == f"\nDevices:\n0: {cpu['name']}\n\n"
    names = isotach.text("babelstream", "--print-names")
    assert names == "Available benchmarks: Copy,Mul,Add,Triad,Dot,Nstream\n"


@pytest.mark.parametrize(
    ("name", "backend", "implementation"),
    [
        ("omp-stream", "cpu", "OpenMP"),
        ("vulkan-stream", "vulkan", "Vulkan"),
        ("cuda-stream", "cuda", "CUDA"),
    ],
)
def test_a_links_name_picks_the_back_end(isotach, need, name, backend, implementation):
    need(backend)
    text = isotach.text(
        "--float", "-s", SIZE, "-n", 2, "--device", 0, program=through_link(isotach, name)
    )
    assert f"\nImplementation: {implementation}\n" in text
    assert kernels_in(text) == CLASSIC


def test_a_link_never_falls_back_to_another_model(isotach):
    isotach.refuses(program=through_link(isotach, "kokkos-stream"), saying=["kokkos-stream", "ocl"])
    link = through_link(isotach, "cuda-stream")
    isotach.refuses("--device", 99, program=link, saying=["cuda:99"], code=NO_DEVICE)


@pytest.mark.parametrize(("name", "variant"), [("usm", "usm"), ("acc", "accessor")])
def test_a_sycl_2020_link_names_a_variant(isotach, name, variant):
    link = through_link(isotach, f"sycl2020-{name}-stream")
    isotach.refuses("--backend", "cpu", program=link, saying=[f"no variant '{variant}'"])


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("-n 1", ["--numtimes", "2 or more"]),
        ("-s 0", ["--arraysize", "1 or more"]),
        ("-s many", ["many"]),
        ("-s 2^60", ["smaller"]),
        ("--only triad", ["triad", "Copy,Mul"]),
        ("--order Random", ["Random", "Isolated"]),
        ("--format 3", ["'3'", "main"]),
        ("--backend metal", ["metal", "cuda"]),
        ("--device first", ["first", "--list"]),
        ("--variant tree", ["tree", "simd"]),
        ("--config threads=32", ["threads"]),
    ],
)
def test_refusals(isotach, flags, saying):
    isotach.refuses(*SMALL, *flags.split(), saying=saying)
