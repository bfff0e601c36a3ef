"""`--html` and `isotach report`. Charts are measured in Chromium, against the JSON behind them."""

import csv
import json
import re

import pytest
from kernel_files import DOUBLE, cuda, glsl, launch
from pages import (
    CONTRAST,
    H100,
    HOSTILE,
    cause,
    changed,
    check_is_inert,
    figures,
    h100,
    places,
    read_off,
    retimed,
    text_of,
    untimed,
)
from program import BAD_INPUT, ROOT, Isotach
from pytest import approx  # noqa: PT013 (it is on most lines)

LOOP = f"for (uint j = 0; j < n % 3 + 1 /* </code></pre>{HOSTILE} */; ++j) {DOUBLE}"
SGEMM = (ROOT / "examples" / "ladder" / "sgemm.wgsl").read_text()
RECORDED = {
    "device_name": HOSTILE,
    "tune_params_keys": ["x", "name"],
    "tune_params": {"x": list(range(8)), "name": [HOSTILE]},
    "cache": {
        f"{x},{HOSTILE}": {"x": x, "name": HOSTILE, "time": 9 - x if x else "RuntimeFailedConfig"}
        for x in range(8)
    },
}
FILES = {
    f"{HOSTILE}.wgsl": SGEMM.replace("s.alpha * sum", "2.0 * sum"),
    f"{HOSTILE}.comp": glsl(LOOP),
    "loop.cu": cuda(LOOP.replace("uint", "unsigned")),
    f"{HOSTILE}.json": json.dumps(RECORDED),
    "plain.comp": glsl(DOUBLE),
    "shapes.csv": 'm,n,k,what\n16,16,16,"{}"\n'.format(HOSTILE.replace('"', '""')),
}
OWN_GEMM = ("--with", f"{HOSTILE}.wgsl", "--groups", "1,1", "--shapes", "shapes.csv")
COMMANDS = {
    "bench": ("bench", "ladder", "--variant", "naive", "--device", "webgpu", *OWN_GEMM),
    "tune": ("tune", "--replay", f"{HOSTILE}.json"),
    "compare": ("compare", "plain.comp", f"{HOSTILE}.comp", *launch(4096)),
    "explain": ("explain", f"{HOSTILE}.comp", *launch(4096)),
    "explain-cuda": ("explain", "loop.cu", "--arch", "sm_90", "--threads", 64),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory, cache, need):
    """Gives a file that one of COMMANDS wrote. Each runs once, and writes every kind."""
    need("vulkan")
    need("webgpu")
    isotach = Isotach(tmp_path_factory.mktemp("reports"), cache)
    for name, text in FILES.items():
        (isotach.folder / name).write_text(text)

    def path_of(name, kind):
        if not (isotach.folder / f"{name}.json").exists():
            outputs = [f"--{kind}={name}.{kind}" for kind in ("json", "csv", "html")]
            finished = isotach.run(*COMMANDS[name], *outputs)
            assert finished.returncode == (1 if name == "bench" else 0), finished.stderr
        return isotach.folder / f"{name}.{kind}"

    return path_of


@pytest.fixture
def document_of(saved):
    """What a command wrote, or else one with the sections that those do not reach."""

    def find(name):
        if name in COMMANDS:
            return json.loads(saved(name, "json").read_text())
        if name == "causes":
            return with_causes(find("compare"))
        return {"h100": h100, "gate": with_gate, "fleet": fleet}[name]()

    return find


@pytest.fixture(scope="module")
def tab(browser):
    with browser.open("about:blank") as page:
        page.call("Page.setBypassCSP", enabled=True)  # so that the escaping stands alone
        yield page


@pytest.fixture
def show(isotach, browser, tab):
    def page_of(document, width=1100):
        isotach.output("report", "-", "--html", "page.html", input=json.dumps(document).encode())
        tab.resize(width, 800)
        browser.events.clear()
        tab.go(isotach.folder / "page.html")
        return tab

    return page_of


def with_causes(document):
    fast, slow = document["results"]
    document["results"] = [retimed(fast, [0.02] * 9), retimed(slow, [0.1] * 9)]
    steps = {"loop-counters": 4, "dispatch-wait": 2, "index-clamps": 2.5, "local-memory": None}
    rival = fast["kernel"]
    document["causes"] = [cause(slow["kernel"], *step, rival=rival) for step in steps.items()]
    document["cleared"] = [cause(slow["kernel"], "spirv-opt", 1.001, rival=rival, advice=None)]
    return document


def with_gate():
    def row(verdict, ratio):
        times = {"old_seconds": 1, "seconds": ratio, "time_ratio": ratio, "note": None}
        interval = ratio and [ratio - 0.01, ratio + 0.01]
        return {"key": f"a {verdict} row", "verdict": verdict, "interval": interval, **times}

    rows = [row("slower", 1.12), row("faster", 0.94), row("missing", None)]
    gate = {"baseline": "old.json", "limit": 0.03, "verdict": "slower", "rows": rows}
    return h100() | {"gate": gate | {"warnings": ["the driver differs"]}}


def fleet():
    one = h100()
    document = one | {"devices": [], "ranks": [], "results": []}
    for rank, (verdict, ratio) in enumerate([("ok", 1), ("slow", 0.5), ("wrong", None)]):
        place = {"rank": rank, "host": f"node{rank}"}
        row = one["results"][0] | place
        standing = {"verdict": verdict, "ratio": ratio, "interval": [ratio, ratio]}
        document["devices"].append(one["devices"][0] | place)
        document["ranks"].append(place | {"device": "cuda:0", "verdict": verdict, "note": None})
        document["results"].append(
            row | {"fleet": standing} if ratio else untimed(row, verdict, "")
        )
    return document | {"fleet": {"slow_by": 0.1, "notes": []}}


EVERY_PAGE = [*COMMANDS, "h100", "causes", "gate", "fleet"]


@pytest.mark.parametrize("name", COMMANDS)
def test_saved_json_gives_the_same_page_and_users_text_stays_text(saved, show, isotach, name):
    page = show(json.loads(saved(name, "json").read_text()))
    assert (isotach.folder / "page.html").read_bytes() == saved(name, "html").read_bytes()
    check_is_inert(page)
    assert HOSTILE in text_of(page)


@pytest.mark.parametrize("name", ["bench", "tune", "compare"])
def test_users_text_stays_text_in_csv(saved, name):
    header, *rows = csv.reader(saved(name, "csv").read_text().splitlines(keepends=True))
    assert {len(row) for row in rows} == {len(header)}
    cells = [cell for row in rows for cell in row]
    assert any(cell.startswith("'" + HOSTILE) for cell in cells)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


@pytest.mark.parametrize("name", EVERY_PAGE)
def test_no_string_of_any_field_is_markup_or_widens_a_narrow_page(document_of, show, name):
    attack = "</title></pre></svg>" + HOSTILE + "w" * 200
    keywords = {"status", "verdict", "unit", "part"}
    named_by_users = {"config", "listings"}

    def spoilt(node, key=None):
        if isinstance(node, dict):
            suffix = attack if key in named_by_users else ""
            return {inner + suffix: spoilt(value, inner) for inner, value in node.items()}
        if isinstance(node, list):
            return [spoilt(item, key) for item in node]
        return node + attack if isinstance(node, str) and key not in keywords else node

    page = show(spoilt(document_of(name)), width=360)
    check_is_inert(page)
    assert attack in text_of(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_invisible_characters_are_spelt_out(show):
    page = show(changed(h100(), ("devices", 0, "name"), "é\0a\u202eb\x1b[2J"))
    assert "é\\u0000a\\u202eb\\u001b[2J" in page.evaluate("document.title")


def test_a_label_that_is_not_utf8_is_mended(isotach):
    (isotach.folder / "latin\udce9.comp").write_text(glsl(DOUBLE))
    assert "latin\ufffd.comp" in isotach.text("explain", "latin\udce9.comp", "--html", "-")


@pytest.mark.parametrize("name", ["bench", "tune", "gate", "causes"])
def test_all_text_is_legible_in_light_and_dark(document_of, show, name):
    page = show(document_of(name))
    for scheme in ("dark", "light"):
        page.emulate(scheme)
        contrast, background = page.evaluate(CONTRAST)
        assert contrast >= 4.5
        assert (background < 0.5) == (scheme == "dark")


@pytest.mark.parametrize("width", [360, 1100])
def test_bars_and_plots_are_to_scale(show, width):
    rows = h100()["results"]
    page = show(h100(), width)
    (figure,) = figures(page, "APIs against the vendor")
    largest = [row for row in rows if row["shape"][0] == 8192]
    assert [bar["label"] for bar in figure["bars"]] == [
        *(f"{row['device']} {row['variant']}" for row in largest),
        largest[0]["baseline"]["library"],
    ]
    for bar, row in zip(figure["bars"], largest, strict=False):
        share = row["rate"] / row["baseline"]["rate"]
        assert bar["ends"] == approx([0, share * figure["line"]], rel=1e-3)
        assert bar["text"] == f"{row['rate'] / 1e12:.1f} TFLOP/s {row['baseline']['ratio']:.3f}\xd7"

    (plot,) = figures(page, "Speed against size")
    marks = plot["series"]["cuda:0"]["marks"]
    ours = [row for row in rows if row["device"] == "cuda:0"]
    sizes = [read_off(plot["x"], x, logarithmic=True) for x, _ in marks]
    assert sizes == approx([row["shape"][0] for row in ours], rel=0.01)
    speeds = [read_off(plot["y"], y) for _, y in marks]
    assert speeds == approx([row["rate"] / 1e12 for row in ours], rel=0.01)


def test_rows_without_a_speed_get_no_bar_and_break_their_line(show):
    document = h100()
    rows = document["results"]
    cuda_rows = [i for i, row in enumerate(rows) if row["device"] == "cuda:0"]
    rows[cuda_rows[2]] = untimed(rows[cuda_rows[2]], "failed", "the device was lost")
    rows[cuda_rows[-1]] |= {"status": "wrong", "note": "C[0][0] is 1"}  # and keeps its rate
    rows[-1] = untimed(rows[-1], "skipped", "it has no room")
    page = show(document)

    bars = figures(page, "APIs against the vendor")[0]["bars"]
    assert [(bar["label"], bar["text"]) for bar in bars if not bar["ends"]] == [
        ("cuda:0 fma", "wrong"),
        ("webgpu:0 tiled", "skipped"),
    ]
    line = figures(page, "Speed against size")[0]["series"]["cuda:0"]
    assert (len(line["marks"]), len(line["lines"])) == (4, 2)
    alarms = page.evaluate("[...document.querySelectorAll('.notice.bad')].map(n => n.textContent)")
    assert ["C[0][0] is 1" in alarms[0], "the device was lost" in alarms[1]] == [True, True]
    assert "it has no room" in text_of(page)
    assert f"{rows[cuda_rows[-1]]['rate'] / 1e12:.1f} TFLOP/s" not in text_of(page)


def test_noise_and_software_are_marked_only_where_they_are(show):
    document = h100()
    assert not re.search("noisy|software", text_of(show(document)), re.I)

    document["devices"][-1]["software"] = True
    document["results"] = [retimed(document["results"][-1], [0.5] * 4 + [0.6] + [1] * 4)]
    page = show(document)
    (figure,) = figures(page, "APIs against the vendor")
    (bar,) = figure["bars"]
    assert figure["caption"].endswith("software")
    assert bar["text"].startswith("noisy")
    assert bar["whisker"] == approx([0.6 * bar["ends"][1], 1.2 * bar["ends"][1]], rel=1e-3)
    assert "Software: webgpu:0." in text_of(page)


@pytest.mark.parametrize("is_from_before_parts", [False, True])
def test_a_ladder_has_its_rungs_and_a_users_wrong_kernel(document_of, show, is_from_before_parts):
    document = document_of("bench")
    expected = [("naive", True), (f"{HOSTILE}.wgsl", False)]
    if is_from_before_parts:
        del document["results"][0]["part"], document["results"][1:], expected[1:]
    (figure,) = figures(show(document), "The ladder")
    bars = [(bar["label"], bool(bar["ends"])) for bar in figure["bars"]]
    assert bars[: len(expected)] == expected


def test_gemms_stand_under_the_best_speeds_of_their_run(show):
    document = h100()
    assert not figures(show(document), "Roofline")
    gemm = next(row for row in document["results"] if row["shape"][0] == 4096)
    triad = gemm | {"workload": "triad", "part": "stream", "unit": "byte/s", "shape": None}
    cached, large = (
        triad | {"size": size, "rate": rate, "baseline": None}
        for size, rate in ((2**10, 9e12), (2**28, 3e12))
    )
    (plot,) = figures(show(document | {"results": [gemm, cached, large]}), "Roofline")
    roof, kernel = plot["series"].values()
    ((x, y),) = kernel["marks"]
    assert read_off(plot["x"], x, logarithmic=True) == approx(2 * 4096 / 12, rel=0.01)
    assert read_off(plot["y"], y, logarithmic=True) == approx(gemm["rate"] / 1e12, rel=0.01)
    ridge = read_off(plot["x"], roof["lines"][0][2], logarithmic=True)
    assert ridge == approx(gemm["rate"] / 3e12, rel=0.01)


def test_a_kernel_stands_under_its_measured_ceilings(document_of, show):
    document = document_of("explain")
    measured = document["roofline"]
    (plot,) = figures(show(document), "Roofline")
    ((x, _),) = plot["series"][document["results"][0]["variant"]]["marks"]
    intensity = read_off(plot["x"], x, logarithmic=True)
    assert intensity == approx(measured["flops"] / measured["bytes"], rel=0.01)

    measured |= {"flops": None, "bound": None, "bytes": measured["peak_bytes"], "seconds": 4}
    (plot,) = figures(show(document), "Roofline")
    arithmetic, memory = plot["bars"]
    assert (plot["series"], arithmetic["text"]) == ({}, "not counted")
    assert memory["ends"] == approx([0, plot["line"] / 4], rel=1e-3)


def test_each_step_of_the_waterfall_starts_where_the_last_ended(document_of, show):
    page = show(document_of("causes"))
    code, waits = figures(page, "Why")
    whole = code["bars"][0]["ends"][1]
    assert {bar["label"]: [round(x / whole, 3) for x in bar["ends"]] for bar in code["bars"]} == {
        "as written": [0, 1],
        "loop-counters": [0.25, 1],
        "index-clamps": [0.1, 0.25],
        "what is left": [0, 0.1],
        "plain.comp": [0, 0.2],
    }
    assert waits["bars"][-1]["text"] == "50.0%"
    assert re.search("local-memory.*not measured.*spirv-opt.*not a cause", text_of(page), re.S)


def test_listings_stand_side_by_side_with_their_source(document_of, show):
    boxes = (
        "[...document.querySelectorAll('pre')].map(p => [p.offsetLeft, p.offsetTop, p.innerText])"
    )
    document = document_of("compare")
    left, right = show(document).evaluate(boxes)
    assert left[0] < right[0]
    assert abs(left[1] - right[1]) < 50
    assert [left[2], right[2]] == [row["listings"]["spirv"] for row in document["results"]]
    assert f"</code></pre>{HOSTILE}" in show(document_of("explain-cuda")).evaluate(boxes)[0][2]


def test_tuning_progress_has_every_candidate_in_order(document_of, show):
    document = document_of("tune")
    evaluations = list(enumerate(document["results"][0]["evaluations"], 1))
    assert len(evaluations) == 8
    (plot,) = figures(show(document), HOSTILE)
    timed, best, rejected = plot["series"].values()
    times = [(number, 1e3 * one["seconds"]) for number, one in evaluations if one["seconds"]]
    assert [round(read_off(plot["x"], x)) for x, _ in timed["marks"]] == [n for n, _ in times]
    drawn = [read_off(plot["y"], y, logarithmic=True) for _, y in timed["marks"]]
    assert drawn == approx([time for _, time in times], rel=0.01)
    assert all(y2 >= y1 for _, y1, _, y2 in best["lines"])
    assert read_off(plot["y"], best["lines"][-1][3], logarithmic=True) == approx(2, rel=0.01)
    assert [round(read_off(plot["x"], x)) for x, _ in rejected["marks"]] == [
        number for number, one in evaluations if one["verdict"] == "runtime"
    ]


def test_a_gate_shows_each_change_against_its_limit(show):
    page = show(with_gate())
    (figure,) = figures(page, "Against old.json")
    slower, faster, missing = figure["bars"]
    unchanged = slower["ends"][0]
    percent = (figure["line"] - unchanged) / 3
    assert slower["ends"][1] == approx(unchanged + 12 * percent, abs=1)
    assert faster["ends"] == approx([unchanged - 6 * percent, unchanged], abs=1)
    assert (slower["text"], missing["ends"]) == ("slower +12.0%", None)
    assert re.search("Slower than the baseline.*the driver differs", text_of(page))


def test_a_fleet_shows_its_slow_and_wrong_ranks(show):
    document = fleet()
    document["results"].append(document["results"][0] | {"rank": 2})  # one that it got right
    (figure,) = figures(show(document), "The fleet")
    ok, slow, wrong = figure["bars"]
    assert [figure["line"], slow["ends"][1]] == approx([0.9 * ok["ends"][1], ok["ends"][1] / 2])
    assert (slow["label"], slow["text"][:4]) == ("rank 1 on node1", "slow")
    assert (wrong["text"], wrong["ends"]) == ("wrong", None)


def test_a_sound_rank_looks_the_same_whichever_api_it_is_lowest_on(show):
    document = fleet()
    document["ranks"][1]["verdict"] = "ok"
    document["devices"][1]["id"] = document["results"][1]["device"] = "vulkan:0"
    page = show(document)
    first, second, _ = figures(page, "The fleet")[0]["bars"]
    assert first["colour"] == second["colour"]
    assert "NN row, vulkan:0" in text_of(page)


def test_a_count_has_a_page(isotach):
    (isotach.folder / "k.comp").write_text(glsl(DOUBLE))
    page = isotach.text("tune", "k.comp", "--param", "A=1,2,3", "--count", "--html", "-")
    assert re.search("<b>3</b>.{0,30}valid configurations", page)


@pytest.mark.parametrize(
    ("path", "value", "saying"),
    [
        (("schema",), 2, ["schema 2", "newer"]),
        (("schema",), "1", ["damaged", "schema"]),
        (("results",), None, ["damaged", "results"]),
        (("results", 3, "rate"), "fast", ["results[3].rate", "number"]),
        (("results", 3, "seconds", "median"), -1, ["results[3].seconds.median"]),
        (("results", 3, "seconds", "samples"), [], ["results[3].seconds.samples"]),
        (("results", 3, "status"), "fine", ["results[3].status"]),
        (("results", 3, "shape"), [1, 2], ["results[3].shape"]),
        (("results", 3, "baseline", "interval"), [2, 1], ["results[3].baseline.interval"]),
    ],
)
def test_damaged_or_newer_json_is_refused_and_the_old_page_kept(isotach, path, value, saying):
    (isotach.folder / "old.html").write_text("old")
    (isotach.folder / "in.json").write_text(json.dumps(changed(h100(), path, value)))
    isotach.refuses("report", "in.json", "--html", "old.html", saying=["'in.json'", *saying])


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("", "ends too early"),
        (H100.read_text()[:5000], "ends too early"),
        ("[]", "not the JSON of bench"),
        ('{"schema": 1, "isotach": "0.1.0", "devices": []}', "not the JSON of bench"),
    ],
    ids=["empty", "cut short", "a list", "devices"],
)
def test_other_files_are_refused(isotach, text, saying):
    (isotach.folder / "in.json").write_text(text)
    isotach.refuses("report", "in.json", "--html", "out.html", saying=[saying])


def test_a_page_replaces_neither_its_results_nor_another_output(isotach):
    (isotach.folder / "in.json").write_bytes(H100.read_bytes())
    isotach.refuses("report", "in.json", "--html", "./in.json", saying=["would replace"])
    isotach.refuses("report", "in.json", saying=["--html", "required"])
    isotach.refuses("report", "absent.json", "--html", "out.html", saying=["absent.json"])
    isotach.refuses("bench", "--json", "out", "--html", "out", saying=["--json", "--html"])
    isotach.refuses("bench", "--html", "missing/out.html", saying=["missing/out.html"])


@pytest.mark.long
@pytest.mark.parametrize("name", ["bench", "tune", "explain", "causes", "gate", "fleet"])
def test_any_value_in_any_field_gives_a_page_or_a_refusal(document_of, isotach, name):
    document = document_of(name)
    for path in places(document):
        for value in (None, 0, 1e308, "", []):
            text = json.dumps(changed(document, path, value)).encode()
            finished = isotach.run("report", "-", "--html", "-", input=text)
            assert finished.returncode in (0, BAD_INPUT), (path, value, finished.stderr)
            assert not re.search(rb'="-?(nan|inf)', finished.stdout), (path, value)
