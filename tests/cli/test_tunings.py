import csv
import io
import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from program import NO_DEVICE, PROGRAM, Isotach

CONFIG = {"block_k": 32, "block_m": 24, "block_n": 64}
A, B, P = (np.float32(x) for x in ([[1, 2], [3, 4]], [[5, 6], [7, 8]], [[19, 22], [43, 50]]))


@pytest.fixture
def isotach(tmp_path):
    """With a store of its own, among the files that a refusal must leave alone."""
    return Isotach(tmp_path, tmp_path / "my cache")


@pytest.fixture
def entry(machine):
    """Makes a tuning for this CPU, or with `name` for another."""
    (cpu,) = (device for device in machine["devices"] if device["id"] == "cpu")

    def make(extent=64, config=CONFIG, **device):
        shape = [extent, extent, extent, 1]
        here = {key: cpu[key] for key in ("name", "driver", "compiler")}
        return {
            "schema": 1,
            "device": {"backend": "cpu", **here, **device},
            "problem": {
                "workload": "gemm",
                "dtype": "f32",
                "layout": "NN",
                "alignment": 1 if extent % 4 else 4,
                "shape": shape,
                "shape_class": shape,
            },
            "variant": "packed",
            "config": config,
            "source": "",
            "seconds": 0.5,
        }

    return make


def write(isotach, entries, name="in.json"):
    (isotach.folder / name).write_text(json.dumps({"schema": 1, "tunings": entries}))
    return name


def store(isotach, *entries):
    return isotach.text("tunings", "import", write(isotach, entries))


def exported(isotach, *flags):
    finished = isotach.run("tunings", "export", *flags)
    assert (finished.returncode, finished.stderr) == (0, b"")
    return json.loads(finished.stdout)["tunings"]


def listed(isotach, *flags):
    tunings = isotach.json("tunings", "list", *flags)["tunings"]
    return [tuning for tuning in tunings if tuning["origin"] == "stored"]


def store_files(isotach):
    return sorted((isotach.folder / "my cache" / "tunings").iterdir())


def bench_config(isotach, device, *flags):
    rows = isotach.json("bench", "gemm", "--device", device, "--shape", 64, *flags)["results"]
    assert rows[0]["status"] == "ok"
    return rows[0]["config"]


def test_bench_uses_an_imported_tuning_until_it_is_cleared(isotach, entry):
    assert store(isotach, entry()) == "Imported 1 tuning.\n"
    assert bench_config(isotach, "cpu") == CONFIG
    assert bench_config(isotach, "cpu", "--config", "block_k=128") == CONFIG | {"block_k": 128}
    assert isotach.text("tunings", "clear") == "Removed 1 tuning.\n"
    assert bench_config(isotach, "cpu") != CONFIG


def test_what_tune_finds_survives_export_and_import(isotach, need):
    device = need("vulkan")
    best = isotach.json("tune", "gemm", "--device", device, "--shape", 64, "--budget", "2s")["best"]
    isotach.output("tunings", "export", "my tunings.json")
    isotach.output("tunings", "clear")
    assert listed(isotach) == []
    isotach.output("tunings", "import", "my tunings.json")
    (tuning,) = listed(isotach)
    assert (tuning["config"], tuning["applies_to"][0]) == (best["config"], device)
    settings = ",".join(f"{name}={value}" for name, value in sorted(best["config"].items()))
    assert settings in isotach.text("emit", "gemm", "--device", device, "--shape", 64)


def test_import_reads_stdin_one_entry_a_bom_and_crlf(isotach, entry):
    text = "\ufeff" + json.dumps(entry(), indent=1).replace("\n", "\r\n")
    isotach.output("tunings", "import", "-", input=text.encode())
    assert exported(isotach) == exported(isotach, "-") == [entry()]


def test_list_marks_what_does_not_apply(isotach, entry):
    store(isotach, entry(1), entry(2, name="other"), entry(4, driver="old"))
    store(isotach, entry(8) | {"source": "0"})
    assert [(tuning["applies_to"], tuning["note"]) for tuning in listed(isotach)] == [
        (["cpu"], ""),
        ([], "no such device here"),
        ([], "it is for another driver or compiler"),
        ([], "the kernel is not the one that was measured"),
    ]
    assert "none: it is for another driver" in isotach.text("tunings", "list")


def test_device_narrows_each_action(isotach, entry):
    other = entry(name="other")
    store(isotach, entry(), entry(driver="old"), other)
    assert len(listed(isotach, "--device", "cpu")) == len(exported(isotach, "--device", "cpu")) == 2
    assert isotach.text("tunings", "clear", "--device", "cpu") == "Removed 2 tunings.\n"
    assert exported(isotach) == [other]
    assert isotach.text("tunings", "import", "in.json", "--device", "cpu").startswith("Imported 2")
    isotach.refuses("tunings", "clear", "--device", "cpu:7", saying=["cpu:7"], code=NO_DEVICE)


def test_names_stay_text(isotach, entry):
    name = "=../../x\x1b[2J\u009b{}\n$(true)"
    store(isotach, entry(name=name))
    assert len(store_files(isotach)) == 1
    assert exported(isotach)[0]["device"]["name"] == name
    assert "=../../x?[2J?{}?$(true)" in isotach.text("tunings", "list")
    rows = csv.DictReader(io.StringIO(isotach.text("tunings", "list", "--csv", "-")))
    assert next(rows)["name"].startswith("'=")


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        (lambda e: e.update(schema=2), "schema 2"),
        (lambda e: e.update(config=CONFIG | {"block_m": 25}), "block_m cannot be 25"),
        (lambda e: e.update(config={}), "all its parameters"),
        (lambda e: e.update(variant="\x1b"), "no variant '?'"),
        (lambda e: e.pop("seconds"), '"seconds"'),
        (lambda e: e["device"].update(backend="../x"), "no back end"),
        (lambda e: e["device"].update(name="x" * 2000), "at most 1024 bytes"),
        (lambda e: e["problem"].update(workload="fft"), "no such problem"),
        (lambda e: e["problem"].update(layout="XY"), "no such problem"),
        (lambda e: e["problem"].update(alignment=3), "no such problem"),
        (lambda e: e["problem"].update(dtype="i32"), "no i32 kernel"),
        (lambda e: e["problem"].update(shape=[2**64 - 1] * 4), '"shape"'),
    ],
)
def test_import_writes_nothing_if_any_entry_is_wrong(isotach, entry, change, saying):
    wrong = entry(128)
    change(wrong)
    name = write(isotach, [entry(), wrong])
    isotach.refuses("tunings", "import", name, saying=["tuning 2 of 'in.json'", saying])


@pytest.mark.parametrize(
    ("text", "saying"),
    [("", "not JSON"), ("[]", '"schema"'), ('{"schema": 1}', '"tunings"'), ("[" * 99, "nested")],
)
def test_import_refuses_other_files(isotach, text, saying):
    (isotach.folder / "in.json").write_text(text)
    isotach.refuses("tunings", "import", "in.json", saying=["in.json", saying])


def test_misplaced_arguments_are_refused(isotach, entry):
    store(isotach, entry())
    isotach.refuses("tunings", "import", saying=["needs a file"])
    isotach.refuses("tunings", "clear", "cpu", saying=["takes no file", "--device"])
    isotach.refuses("tunings", "export", "--json", "x.json", saying=["--json"])


@pytest.mark.parametrize(
    ("damage", "stays"),
    [
        (lambda text: text[: len(text) // 2], False),
        (lambda text: text.replace('"block_m": 24', '"block_m": -1'), False),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), True),
    ],
)
def test_an_unusable_entry_gives_a_warning_then_p(isotach, entry, damage, stays):
    store(isotach, entry(2))
    (file,) = store_files(isotach)
    damaged = damage(file.read_text())
    file.write_text(damaged)
    isotach.save(a=A, b=B)
    finished = isotach.run("gemm", "a.npy", "b.npy", "-o", "p.npy", "--device", "cpu")
    (warning,) = finished.stderr.decode().splitlines()
    assert file.name in warning
    assert (isotach.load("p.npy") == P).all()
    assert json.loads(isotach.output("tunings", "export"))["tunings"] == []

    store(isotach, entry(2))
    isotach.output("tunings", "clear")
    assert [file.read_text() for file in store_files(isotach)] == ([damaged] if stays else [])


def test_sixteen_writers_of_which_one_is_killed_lose_nothing(isotach, entry):
    shared = [entry(name=f"shared {i}") for i in range(20)]
    own = [[entry(name=f"{w} {i}") for i in range(20 if w else 5000)] for w in range(16)]
    names = [write(isotach, shared + entries, f"{w}.json") for w, entries in enumerate(own)]
    options = {"cwd": isotach.folder, "env": isotach.environment, "stdout": subprocess.DEVNULL}

    def start(name):
        return subprocess.Popen([PROGRAM, "tunings", "import", name], **options)

    victim = start(names[0])
    while victim.poll() is None and not any(isotach.folder.glob("my cache/tunings/*.json")):
        time.sleep(0.001)
    others = [start(name) for name in names[1:]]
    victim.kill()
    victim.wait()
    assert [writer.wait() for writer in others] == [0] * 15
    found = {tuning["device"]["name"] for tuning in exported(isotach)}
    assert found >= {e["device"]["name"] for entries in [shared, *own[1:]] for e in entries}


def test_a_full_disk_keeps_the_old_entry(isotach, entry):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    store(isotach, entry())
    name = write(isotach, [entry(config=CONFIG | {"block_m": 48})])
    isotach.refuses("tunings", "import", name, saying=["cannot write"], preexec_fn=fill_disk)
    assert exported(isotach) == [entry()]


@pytest.mark.parametrize("home", ["unset", "a file", "read-only"])
def test_work_goes_on_without_a_usable_home(isotach, entry, home):
    path = isotach.folder / "home"
    if home == "a file":
        path.touch()
    elif home == "read-only":
        path.mkdir(mode=0o555)
    isotach.environment |= {
        "ISOTACH_CACHE": "",
        "XDG_CACHE_HOME": "",
        "HOME": "" if home == "unset" else str(path),
    }
    assert (isotach.gemm(A, B) == P).all()
    assert exported(isotach) == []
    assert isotach.text("tunings", "clear") == "Removed 0 tunings.\n"
    if home != "read-only" or os.geteuid() != 0:  # root writes anywhere
        isotach.refuses("tunings", "import", write(isotach, [entry()]), saying=["ISOTACH_CACHE"])
