import json
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import pytest

from freerun.report import page
from freerun.report.figures import write_figure
from freerun.report.figures.specs import FigureSpec
from freerun.report.page import examples, write_page
from freerun.report.page.examples import contrasts, marked
from freerun.report.specs import TableSpec
from freerun.report.tables import write_table
from studied import CONTROL, ODD, findings_of, place, scored, setup_of, trained

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
REFERENCES = ["a dog runs", "the cat sleeps", "birds fly high", f"{ODD} <n> שלום עולם", "same"]
SOURCES = ["one", "two", "three", f"{ODD} " + "long " * 500, "five"]
BEFORE = ["a dog runs", "the dog sleeps", "birds fly low", "x" * 300, "same"]
AFTER = ["", "the cat sleeps", "birds fly hig", REFERENCES[3], "same"]


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def pair(folder, name="mine", after=AFTER, **fields):
    outputs = {CONTROL: BEFORE, name: after}
    return [scored(folder, n, SOURCES, REFERENCES, lines, **fields) for n, lines in outputs.items()]


def report(folder, results, setups=None, figures=("gain_by_length", "learning_curves")):
    findings = findings_of(
        results,
        setups,
        name=ODD,
        tables={"main": TableSpec(caption=ODD), "data": TableSpec(kind="data")},
        figures={kind: FigureSpec(kind=kind, caption=ODD) for kind in figures},
        summaries={"news": [{"pairs": {"train": 1234}, "dropped": {"duplicate": 56}}]},
        versions={"freerun": "9.8.7"},
    )
    tables = [write_table(findings, name, folder / "tables") for name in findings.tables]
    drawn = [write_figure(*each, findings, folder) for each in findings.figures.items()]
    write_page(findings, tables, drawn, folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def odd_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    results = pair(folder, label=ODD)
    curve = trained(place("mine", split="valid", state="missing"), folder, [{"step": 2, "loss": 1}])
    curve.record["pairs_too_long"] = 0
    results += [curve, place("dead", state="failed", error=f"train: {ODD}")]
    setup = setup_of(dataset_label=ODD, architecture={"prefix": ODD}, finetune={"steps": 7})
    return report(folder, results, [setup])


def test_the_page_has_its_parts_in_order(odd_page):
    headings = re.findall("<h2[^>]*>(.*?)</h2>", odd_page.read_text(encoding="utf-8"))
    assert headings == [
        *["The answer", "Tables", "Figures", "Learning curves", "Where outputs differ most"],
        *["The data's cleaning", "Versions, settings and signatures"],
    ]
    text = Page(odd_page).text
    for expected in ["1 failed, 1 not finished", "1,234", "9.8.7", "steps: 7", "tok:13a"]:
        assert expected in text


def test_text_stays_text_and_nothing_is_fetched(odd_page):
    parsed = Page(odd_page)
    assert "svg" in parsed.tags
    assert not parsed.tags & {"script", "link", "img", "image", "iframe", "object"}
    for before in ["train: ", "prefix: ", "Settings of "]:
        assert before + ODD in parsed.text
    ids = [value for name, value in parsed.attributes if name == "id"]
    targets = [value for name, value in parsed.attributes if name.endswith(("href", "src"))]
    targets += re.findall(r"url\((.*?)\)", odd_page.read_text(encoding="utf-8"))
    assert len(ids) == len(set(ids))
    assert set(targets) <= {f"#{name}" for name in ids}


def test_a_study_that_has_finished_nothing_has_a_page(tmp_path):
    results = [place(name, state="missing") for name in (CONTROL, "mine")]
    text = Page(report(tmp_path, results, figures=["gain_by_cost"])).text
    assert "0 failed, 2 not finished" in text
    assert "No finished run yet" in text


def test_examples_are_the_largest_gains_and_then_the_losses(tmp_path):
    copy = scored(tmp_path, "copy", SOURCES, REFERENCES, SOURCES)
    (contrast,), left_out = contrasts(findings_of([copy, *pair(tmp_path)]))
    assert (contrast.different, contrast.segments, left_out) == (4, 5, 0)
    found = [(example.line, example.is_gain) for example in contrast.examples]
    assert found == [(4, True), (2, True), (3, True), (1, False)]
    best, *_, worst = contrast.examples
    assert (worst.change, worst.system) == (-100, [])
    assert best.reference == f"{ODD}\nשלום עולם"
    assert best.source.endswith(" […]")
    assert len(best.source) < 510


def test_differences_are_marked_by_word_or_by_character():
    old, new = marked("the dog sleeps", "the cat sleeps now", "en")
    assert old == [("the ", False), ("dog ", True), ("sleeps", False)]
    assert new == [("the ", False), ("cat ", True), ("sleeps ", False), ("now", True)]
    assert marked("我爱猫", "我爱狗", "zh")[1] == [("我爱", False), ("狗", True)]
    assert marked("กี", "กิ", "th")[1] == [("กิ", True)]  # the vowel stays on its consonant


def test_each_dataset_shows_its_most_changed_row_first(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MOST_CONTRASTS", 2)
    results = [*pair(tmp_path, "same", BEFORE), *pair(tmp_path, "best", REFERENCES)[1:]]
    results += pair(tmp_path, "same", BEFORE, dataset="other")
    shown, left_out = contrasts(findings_of(results))
    names = [(each.system.dataset, each.system.strategy) for each in shown]
    assert (names, left_out) == ([("news", "best"), ("other", "same")], 1)


def test_a_large_study_shows_some_plots_and_runs_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_PLOTS", 1)
    monkeypatch.setattr(page, "MOST_UNFINISHED", 2)
    results = [*pair(tmp_path), *pair(tmp_path, dataset="other")]
    results += [place("late", seed=seed, state="missing") for seed in range(5)]
    html = report(tmp_path, results, figures=["gain_by_length"]).read_text(encoding="utf-8")
    assert html.count("<svg") == 1
    assert "1 of its 2 plots" in html
    assert "And 3 more" in html


# The page allows no script, so another page measures it in a frame.
FRAME = """<iframe src="report.html" width="{width}" onload="
  const page = this.contentDocument, root = page.documentElement;
  const all = selector => [...page.querySelectorAll(selector)];
  all('details').forEach(each => each.open = true);
  document.body.textContent = JSON.stringify({{
    title: page.querySelector('h1').textContent,
    scripts: page.scripts.length,
    overflow: root.scrollWidth - root.clientWidth,
    plots: all('svg').map(each => each.getBoundingClientRect().width),
    marks: all('ins').map(each => each.textContent),
  }})"></iframe>"""


@pytest.mark.slow
@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
@pytest.mark.parametrize("width", [360, 1280])
def test_a_browser_shows_the_page_without_sideways_scrolling(odd_page, width, tmp_path):
    frame = odd_page.with_name("frame.html")
    frame.write_text(FRAME.format(width=width))
    command = [BROWSER, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--dump-dom"]
    command += ["--allow-file-access-from-files", "--host-resolver-rules=MAP * ~NOTFOUND"]
    shown = subprocess.run([*command, frame.as_uri()], capture_output=True, check=True, timeout=120)
    seen = json.loads(unescape(re.search("<body>(.*)</body>", shown.stdout.decode(), re.S)[1]))
    assert (seen["title"], seen["scripts"], seen["overflow"]) == (ODD, 0, 0)
    assert len(seen["plots"]) == 2
    assert min(seen["plots"]) > 280
    assert "cat" in seen["marks"]
