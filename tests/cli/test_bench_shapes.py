"""`isotach bench` on a file of shapes, and in the types and precisions beyond f32 and f64."""

import csv
import json
import statistics

import numpy as np
import pytest
from program import BAD_INPUT, ROOT, skip_for_want_of_software

BENCH = ("bench", "--shapes", "my shapes.csv", "--device", "cpu")


def write_shapes(isotach, text):
    (isotach.folder / "my shapes.csv").write_text(text)


def run_with_reports(isotach, *flags):
    finished = isotach.run(*flags, "--json", "out.json", "--csv", "out.csv")
    with (isotach.folder / "out.csv").open() as file:
        records = list(csv.DictReader(file))
    return finished, json.loads((isotach.folder / "out.json").read_text()), records


def test_the_summary_follows_from_the_rows_and_labels_stay_text(isotach):
    write_shapes(isotach, "m,n,k,trans,what\n9,8,7,TN,=1+1\n5,6,30,,007\n9,8,7,TN,again\n")
    finished, document, records = run_with_reports(isotach, *BENCH, "--trans", "NT", "--batch", 2)
    assert finished.returncode == 0, finished.stderr
    rows, (summary,) = document["results"], document["summary"]
    assert [(row["shape"], row["trans"], row["batch"], row["label"]) for row in rows] == [
        ([9, 8, 7], "TN", 2, "=1+1; again"),
        ([5, 6, 30], "NT", 2, "007"),
    ]
    assert [record["label"] for record in records] == ["'=1+1; again", "007"]
    assert b"  007\n" in finished.stdout
    page = (ROOT / "docs" / "command-line.md").read_text()
    assert [name for name in summary if f"`{name}`" not in page] == []

    if rows[0]["baseline"] is None:
        skip_for_want_of_software(rows[0]["baseline_note"])
    ratios = {row["key"]: row["baseline"]["ratio"] for row in rows}
    assert summary["geometric_mean"] == pytest.approx(statistics.geometric_mean(ratios.values()))
    assert summary["worst"]["ratio"] == ratios[summary["worst"]["key"]] == min(ratios.values())
    assert (summary["shapes"], summary["compared"], summary["missing"]) == (2, 2, [])
    assert f"{summary['geometric_mean']:.3f}".encode() in finished.stdout.splitlines()[-1]
    assert all(0 < row["baseline"]["relative_error"] < 1e-6 for row in rows)


def test_a_shape_that_cannot_run_spoils_the_mean_and_not_the_run(isotach):
    write_shapes(isotach, "2^24,2^24,2^24,huge\n8,8,8,small\n")
    finished, document, _ = run_with_reports(isotach, *BENCH)
    assert finished.returncode == BAD_INPUT
    assert [row["status"] for row in document["results"]] == ["skipped", "ok"]
    (summary,) = document["summary"]
    assert (summary["shapes"], summary["geometric_mean"]) == (2, None)
    assert summary["missing"][0]["label"] == "huge"
    assert "1 PiB" in summary["missing"][0]["reason"]
    assert b"Not in the mean of cpu: gemm f32 16777216x" in finished.stdout
    assert b"1 PiB" in finished.stderr


def test_a_bad_file_is_refused_before_anything_runs(isotach):
    isotach.refuses(*BENCH, saying=["my shapes.csv"])
    write_shapes(isotach, "m,n,k\n8,8,8\n8,x,8\n")
    isotach.refuses(*BENCH, saying=["'my shapes.csv', line 3, column 2", "n is 'x'"])


def test_16_bit_types_report_their_error_and_their_want_of_a_baseline(isotach):
    flags = ("bench", "--shapes", "-", "--device", "cpu", "--dtype")
    narrow = isotach.json(*flags, "f16,bf16", input=b"33,20,170")
    f16, bf16 = narrow["results"]
    assert 2**-14 < f16["relative_error"] < 2**-11 < bf16["relative_error"] < 2**-8
    assert (bf16["out_dtype"], bf16["baseline"]) == ("bf16", None)
    assert "OpenBLAS has no GEMM for bf16" in bf16["baseline_note"]
    assert [(summary["compared"], summary["worst"]) for summary in narrow["summary"]] == [
        (0, None)
    ] * 2

    (wide,) = isotach.json(*flags, "bf16", "--out-dtype", "f32", input=b"33,20,170")["results"]
    assert wide["key"] == "gemm/bf16/33x20x170/NN/row/out=f32/cpu/packed"
    assert wide["out_dtype"] == "f32"
    assert wide["relative_error"] < 1e-6


def test_first_call_takes_a_16_bit_type_and_a_wide_result(isotach):
    rows = isotach.json(
        *("bench", "first-call", "--shape", "8", "--device", "cpu"),
        *("--dtype", "bf16", "--out-dtype", "f32"),
    )["results"]
    assert [(row["status"], row["out_dtype"]) for row in rows] == [("ok", "f32")] * 2


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("gemm --precision tf32", ["cpu", "tf32", "sm_80"]),
        ("first-call --precision split", ["cpu", "split", "sm_80"]),
        ("gemm --precision fast", ["fast", "split"]),
        ("gemm --precision split --dtype f32,bf16", ["split", "bf16"]),
        ("gemm --dtype f64 --out-dtype f32", ["--out-dtype", "f64"]),
        ("gemm --dtype f16 --out-dtype bf16", ["bf16", "f16"]),
        ("gemm --dtype f16 --with mine.cu", ["--with", "f16"]),
        ("stream --dtype bf16", ["bf16", "cpu"]),
    ],
)
def test_arithmetic_that_there_is_not_is_refused_by_name(isotach, flags, saying):
    isotach.refuses("bench", *flags.split(), "--device", "cpu", saying=saying)


def test_gemm_gives_f16_a_wide_result_and_wants_a_c_of_that_type(isotach):
    a = np.full((2, 3), 301, np.float16)
    c = np.full((2, 2), 0.5, np.float32)
    result = isotach.gemm(a, a.T, "--out-dtype", "f32", c=c)
    assert result.dtype == np.float32
    assert (result == 3 * 301 * 301 + 0.5).all()
    gemm = ("gemm", "a.npy", "b.npy", "-o", "out.npy", "--device", "cpu")
    isotach.refuses(*gemm, "--c", "c.npy", saying=["c.npy", "result's type, f16"])
    isotach.refuses(*gemm, "--precision", "tf32", saying=["tf32", "f16"])
    isotach.save(a=c, b=c)
    isotach.refuses(*gemm, "--precision", "split", saying=["cpu", "split"])


def test_no_example_shape_is_among_the_shipped_tunings():
    with (ROOT / "examples" / "shapes.csv").open() as file:
        shapes = {tuple(int(row[name]) for name in "mnk") for row in csv.DictReader(file)}
    tunings = json.loads((ROOT / "src" / "kernels" / "shipped_tunings.json").read_text())["tunings"]
    gemms = [tuning["problem"] for tuning in tunings if tuning["problem"]["workload"] == "gemm"]
    tuned = {tuple(problem["shape"][:3]) for problem in gemms}
    assert len(shapes) == 30
    assert tuned
    # A column-major product is tuned as its transpose.
    assert not shapes & (tuned | {(n, m, k) for m, n, k in tuned})


def test_cublas_is_verified_in_every_type_and_names_its_winner(isotach, need):
    flags = ("bench", "gemm", "--device", need("cuda"), "--shape", "65x72x40", "--batch", 3)
    for row in isotach.json(*flags, "--dtype", "f16,bf16,f32,f64")["results"]:
        if not row["peer"]:
            assert row["baseline"], row["baseline_note"]
            assert row["baseline"]["name"] == "cublas"
            assert row["baseline"]["library"] in ("cublas", "cublasLt")
