"""The files that `isotach gemm` reads and writes, and where they may be."""

import io
import shutil
import subprocess
import tempfile

import numpy as np
import pytest
from matrices import assert_same, npy_with_header, whole_numbers
from program import skip_for_want_of_software

A, B, C = whole_numbers((5, 7), (7, 9), (5, 9))


@pytest.fixture(autouse=True)
def _inputs(isotach):
    isotach.environment["ISOTACH_DEVICE"] = "cpu"
    isotach.save(a=A, b=B, c=C)


def as_npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"])
def test_every_format(isotach, version, order, dtype):
    stored = np.array([A, -A], dtype, order=order)
    (isotach.folder / "a.npy").write_bytes(as_npy(stored, (version, 0)))
    isotach.save(b=B.astype(dtype[1:]))
    isotach.output("gemm", "a.npy", "b.npy", "-o", "out.npy")
    assert_same(isotach.load("out.npy"), (stored @ B).astype(dtype[1:]))


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (5L, 7L), }",
        '{"shape":(5,7,),"fortran_order":False,"descr":"<f4"}',
        "{'descr': '=f4',\r\n 'fortran_order': False,\t'shape': ( 5 , 7 )}",
    ],
)
def test_headers_from_other_writers(isotach, header):
    (isotach.folder / "a.npy").write_bytes(npy_with_header(header, A.tobytes()))
    isotach.output("gemm", "a.npy", "b.npy", "-o", "out.npy")
    assert_same(isotach.load("out.npy"), A @ B)


@pytest.mark.parametrize("shape", [(1, 7), (0, 7), (1, 5, 7), (3, 1, 7), (3, 0, 7)], ids=str)
def test_fortran_order_where_numpy_would_have_written_c(isotach, shape):
    a, c = whole_numbers(shape, (*shape[:-1], 9))
    for name, array in {"a.npy": a, "c.npy": c}.items():
        header = {"descr": "<f4", "fortran_order": True, "shape": array.shape}
        (isotach.folder / name).write_bytes(npy_with_header(header, array.tobytes("F")))
    isotach.output("gemm", "a.npy", "b.npy", "--c", "c.npy", "-o", "out.npy")
    assert_same(isotach.load("out.npy"), a @ B + c)


@pytest.mark.parametrize("name", ["a.npy", "b.npy", "c.npy"])
def test_output_over_an_input(isotach, name):
    before = set(isotach.files())
    isotach.output("gemm", "a.npy", "b.npy", "--c", "c.npy", "-o", name)
    assert_same(isotach.load(name), A @ B + C)
    assert set(isotach.files()) == before


@pytest.mark.parametrize("target", ["c.npy", "new.npy"])
def test_output_through_a_link(isotach, target):
    link = isotach.folder / "links" / "out.npy"
    link.parent.mkdir()
    link.symlink_to(f"../{target}")
    isotach.output("gemm", "a.npy", "b.npy", "-o", "links/out.npy")
    assert link.is_symlink()
    assert_same(isotach.load(target), A @ B)


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_output_to_stdout(isotach, name):
    stream = io.BytesIO(isotach.output("gemm", "a.npy", "b.npy", "-o", name))
    assert_same(np.load(stream), A @ B)
    assert stream.read() == b""


def test_output_to_a_stdout_that_has_no_name(isotach):
    with tempfile.TemporaryFile(dir=isotach.folder) as file:
        isotach.output("gemm", "a.npy", "b.npy", "-o", "/dev/fd/1", stdout=file)
        assert_same(np.load(file), A @ B)


def test_output_to_a_closed_pipe(isotach, closed_pipe):
    finished = isotach.run("gemm", "a.npy", "b.npy", "-o", "-", stdout=closed_pipe)
    assert (finished.returncode, finished.stderr) == (0, b"")


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_input_from_a_pipe(isotach, name):
    isotach.output("gemm", name, "b.npy", "-o", "out.npy", input=as_npy(-A))
    assert_same(isotach.load("out.npy"), -A @ B)


@pytest.mark.parametrize("name", ["my data, é {}", "not UTF-8 \udce9"], ids=["spaces", "latin-1"])
def test_unusual_paths(isotach, name):
    (isotach.folder / name).mkdir()
    np.save(isotach.folder / name / "a 1.npy", -A)
    isotach.output("gemm", f"{name}/a 1.npy", "b.npy", "-o", f"{name}/out 1")
    assert_same(isotach.load(f"{name}/out 1"), -A @ B)


@pytest.fixture
def comma_locale(tmp_path):
    """Variables that choose a locale with a decimal comma. Few machines have one installed."""
    if not shutil.which("localedef"):
        skip_for_want_of_software("localedef")
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "ascii").write_text(f"<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n")
    (tmp_path / "numbers").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # It complains of the categories that are left out, and writes the locale all the same.
    command = ["localedef", "--force", "-f", "./ascii", "-i", "./numbers", "./comma"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    variables = {"LOCPATH": str(tmp_path), "LC_NUMERIC": "comma", "LC_ALL": "", "LANG": "C"}
    assert subprocess.check_output(["locale", "decimal_point"], env=variables) == b",\n"
    return variables


def test_a_decimal_comma_changes_nothing(isotach, comma_locale):
    assert_same(isotach.gemm(A, B, "--alpha", "1.5", env=comma_locale), 1.5 * (A @ B))
    emit = ("emit", "gemm", "--dialect", "wgsl")
    assert isotach.text(*emit, env=comma_locale) == isotach.text(*emit)
    assert isotach.json("bench", "launch", env=comma_locale)["results"][0]["seconds"]["min"] > 0
