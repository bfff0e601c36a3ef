"""The tuner against a mock worker, whose candidates crash, hang and lie on demand."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from program import PROGRAM


class Mocked:
    def __init__(self, isotach, device, notes):
        self.isotach = isotach
        self.device = device
        self.notes = notes
        worker = notes / "worker"
        script = Path(__file__).with_name("mock_worker.py").read_text()
        worker.write_text(f"#!{sys.executable}\n{script}")
        worker.chmod(0o755)
        isotach.environment |= {
            "ISOTACH_WORKER": str(worker),
            "ISOTACH_CACHE": str(notes / "cache"),
            "MOCK_NOTES": str(notes),
        }
        (isotach.folder / "k.comp").write_text("// only the worker would read this")

    def command(self, fates):
        launch = ["--groups", "1", "--device", self.device]
        return ["tune", "k.comp", *launch, "--param", f"FATE={fates}", "--timeout", "3s"]

    def tune(self, fates, *flags):
        """The report, and each fate's verdict."""
        report = self.isotach.json(*self.command(fates), "--t4", "t4.json", *flags)
        results = json.loads((self.isotach.folder / "t4.json").read_text())["results"]
        return report, {row["configuration"]["FATE"]: row["invalidity"] for row in results}

    def noted(self, name):
        path = self.notes / name
        return path.read_text().split() if path.exists() else []

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def has_no_orphan(self):
        def is_alive(pid):
            try:
                return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
            except OSError:
                return False

        return not any(map(is_alive, self.noted("pids")))


@pytest.fixture
def mocked(isotach, need, tmp_path_factory):
    return Mocked(isotach, need("vulkan"), tmp_path_factory.mktemp("notes"))


def test_good_crashing_endless_good(mocked):
    report, verdicts = mocked.tune("2,crashes,hangs,1")
    assert verdicts == {2: "correct", "crashes": "runtime", "hangs": "timeout", 1: "correct"}
    assert report["rejected"] == {"compile": 0, "correctness": 0, "runtime": 1, "timeout": 1}
    assert report["best"]["config"] == {"FATE": 1}
    assert report["gain"] == {"ratio": 2, "interval": [2, 2]}
    mocked.wait_until(mocked.has_no_orphan)


def test_a_compiler_crash_is_blamed_on_its_own_candidate(mocked):
    _, verdicts = mocked.tune("1,2,kills_compiler,3,4")
    assert verdicts.pop("kills_compiler") == "compile"
    assert list(verdicts.values()) == ["correct"] * 4


def test_a_fault_gets_the_next_candidate_a_new_worker(mocked):
    _, verdicts = mocked.tune("1,faults")
    assert verdicts == {1: "correct", "faults": "runtime"}
    assert len(mocked.noted("pids")) == 2


def test_the_finals_unseat_a_lucky_timing_and_a_flaky_result(mocked):
    assert mocked.tune("3,lucky,1")[0]["best"]["config"] == {"FATE": 1}
    report, verdicts = mocked.tune("wrong,flaky,2")
    assert report["best"]["config"] == {"FATE": 2}
    assert verdicts["flaky"] == "correctness"
    assert report["gain"] is None


def test_all_wrong_is_said_and_exits_1(mocked):
    saying = ["all 1 candidates", "FATE=wrong", "y[3] is 7"]
    mocked.isotach.refuses(*mocked.command("wrong"), saying=saying, code=1)


def test_a_killed_run_resumes(mocked):
    fates = ",".join(map(str, range(1, 13)))
    environment = mocked.isotach.environment | {"MOCK_DELAY": "0.2"}
    command = [PROGRAM, *mocked.command(fates)]
    with subprocess.Popen(command, cwd=mocked.isotach.folder, env=environment) as first:
        mocked.wait_until(lambda: len(mocked.noted("timed")) >= 5)
        first.send_signal(signal.SIGKILL)
    mocked.wait_until(mocked.has_no_orphan)
    (journal,) = (mocked.notes / "cache" / "runs").iterdir()
    journal.write_bytes(journal.read_bytes()[:-7])
    (mocked.notes / "timed").unlink()

    report, verdicts = mocked.tune(fates)
    resumed = report["results"][0]["resumed"]
    assert resumed >= 3
    assert len(mocked.noted("timed")) == 12 - resumed
    assert sorted(verdicts) == list(range(1, 13))
    assert not journal.exists()


def test_the_budget_ends_a_search_that_could_go_on_for_ever(mocked):
    huge = [flag for name in "ABCD" for flag in ("--param", f"{name}=range(1000)")]
    report, _ = mocked.tune("1", *huge, "--budget", "2s")
    assert report["best"]["config"]["FATE"] == 1
    assert not report["results"][0]["exhaustive"]


def test_a_missing_worker_is_named(mocked):
    environment = {"ISOTACH_WORKER": "/nonexistent/worker"}
    mocked.isotach.refuses(*mocked.command("1"), saying=["/nonexistent/worker"], env=environment)
