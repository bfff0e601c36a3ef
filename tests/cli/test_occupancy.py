"""isotach occupancy. The unit tests hold its figures against the toolkit and the driver."""

import csv

import pytest


def command(arch="sm_86", threads=1024, registers=37, shared=8192):
    flags = {"--arch": arch, "--threads": threads, "--registers": registers, "--shared": shared}
    return ["occupancy", *(f"{flag}={value}" for flag, value in flags.items())]


def test_a_group_of_1024_fills_two_thirds_of_sm_86(isotach):
    assert isotach.json(*command())["occupancy"] == {
        "arch": "sm_86",
        "threads": 1024,
        "registers": 37,
        "shared_bytes": 8192,
        "fraction": pytest.approx(2 / 3),
        "groups": 1,
        "warps": 32,
        "most_warps": 48,
        "limiters": ["registers", "warps"],
        "remedies": ["With 768 threads a group it would be 100.0%."],
    }
    text = isotach.text(*command())
    assert all(phrase in text for phrase in ("66.7%", "registers, warps", "768 threads"))


def test_csv_has_the_fields_of_json(isotach):
    (row,) = csv.DictReader(isotach.text(*command(), "--csv", "-").splitlines())
    assert list(row) == list(isotach.json(*command())["occupancy"])
    assert float(row["fraction"]) == pytest.approx(2 / 3)
    assert (row["arch"], row["limiters"]) == ("sm_86", "registers warps")


def test_values_may_be_written_as_for_a_launch(isotach):
    plain = isotach.json(*command("sm_90", 256, 64, 102400))
    assert isotach.json(*command("sm_90a", "16,16", 64, "100Ki")) == plain


def test_shared_memory_may_be_left_out(isotach):
    assert isotach.json(*command()[:-1]) == isotach.json(*command(shared=0))


@pytest.mark.parametrize(
    ("change", "limiter"),
    [
        ({"registers": 65}, "registers"),
        ({"shared": 101377}, "shared"),
        ({"shared": "2^63"}, "shared"),
    ],
)
def test_a_group_that_cannot_launch_has_none(isotach, change, limiter):
    occupancy = isotach.json(*command(**change))["occupancy"]
    assert (occupancy["fraction"], occupancy["limiters"]) == (0, [limiter])
    assert "cannot be launched" in isotach.text(*command(**change))


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"arch": "sm_61"}, ["sm_61", "sm_70", "sm_121"]),
        ({"arch": "a"}, ["'a'", "sm_86"]),
        ({"threads": 0}, ["0 threads", "1024"]),
        ({"threads": "32,33"}, ["1056 threads", "1024"]),
        ({"threads": "1,1,1,1"}, ["--threads", "1,1,1,1"]),
        ({"threads": "2^40,2^40"}, ["--threads"]),
        ({"registers": 256}, ["256 registers", "255"]),
        ({"registers": "many"}, ["--registers", "many"]),
        ({"shared": -1}, ["--shared", "-1"]),
    ],
)
def test_bad_input_is_refused(isotach, change, saying):
    isotach.refuses(*command(**change), saying=saying)
