import csv
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import phenocast
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.report import verdict
from phenocast.report.figures import draw
from tests.examples import clinical
from tests.report.browser import CHROMIUM, browser

SCRIPT, FORMULA, MATHS = "<script>alert(1)</script>", "=cmd()", r"$\bad$"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data, folder = clinical(subjects=80, effect=1.0), tmp_path_factory.mktemp("run")
    table = data["table"].rename(columns={"crp": SCRIPT, "age": FORMULA, "albumin": MATHS})
    table["diagnosis"] = table["diagnosis"].replace("case", "<b>ill</b>")
    options = {"recipe": "forest", "settings": {"trees": 30}, "repeats": 1, "subgroups": ["sex"], "jobs": 1}
    return phenocast.train(table, target="diagnosis", positive=["<b>ill</b>"], out=folder, **options), folder


def test_names_stay_text_and_ids_stay_out(run):
    study, folder = run
    page = (folder / "report.html").read_text(encoding="utf-8")
    for html in (page, study._repr_html_()):
        assert "<b>ill" not in html and "&lt;b&gt;ill" in html and "not a medical device" in html
    assert page.count("<script") == 1
    labels = {text.text for text in ElementTree.parse(folder / "figures/top-features.svg").iter()}
    assert {SCRIPT, FORMULA, MATHS} <= labels

    cells = set()
    for path in [folder / "report.html", folder / "importance.csv", *folder.glob("figures/*")]:
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"(patient|visit)\d{3}", text), path.name
        if path.suffix == ".csv":
            cells.update(cell for row in csv.reader(text.splitlines()) for cell in row)
    assert f"'{FORMULA}" in cells and not any(cell.startswith("=") for cell in cells)


def test_every_exhibit_has_its_numbers_and_the_methods_say_what_ran(run):
    study, folder = run
    for exhibit in study.exhibits:
        assert len(pd.read_csv(folder / "figures" / f"{exhibit.name}.csv")) == len(exhibit.table)
        assert (folder / "figures" / f"{exhibit.name}.svg").exists() == (exhibit.kind != "table")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(fact in page for fact in ("from 80 subjects", "30 trees", "5-fold", "Youden", "TRIPOD+AI"))


def test_a_leak_replaces_the_verdict(run):
    content = run[0]._content
    assert "separates" in verdict(content).headline
    leak = Finding("suspicious-predictor", "Remove it with --exclude crp.", "leak")
    text = str(verdict(replace(content, findings=[leak])))
    assert text.startswith("Do not trust") and "--exclude crp" in text and "AUROC" not in text


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_the_page_works_offline_on_a_phone_and_its_sliders_compute(run, tmp_path):
    points = pd.read_csv(run[1] / "figures" / "operating-points.csv")
    with browser(tmp_path) as page:
        page.open(run[1] / "report.html", width=375)

        def slide(name, value):
            page.evaluate(
                f"{{const input = document.getElementById('{name}'); input.value = {value};"
                "input.dispatchEvent(new Event('input', {bubbles: true}))}"
            )

        def shown(name):
            return float(page.evaluate(f"document.getElementById('{name}').textContent").rstrip("%")) / 100

        assert shown("prevalence-value") == 0.5
        slide("threshold", 130)
        slide("prevalence", np.log(0.1 / 0.9))
        _, sensitivity, specificity = points.iloc[130]
        ppv = 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity))
        assert [shown("sensitivity"), shown("ppv")] == pytest.approx([sensitivity, ppv], abs=0.001)

        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert SCRIPT in page.evaluate("document.body.innerText")
        assert not page.seen("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled")
        requests = {event["request"]["url"] for event in page.seen("Network.requestWillBeSent")}
        assert {url for url in requests if not url.startswith("data:")} == {(run[1] / "report.html").as_uri()}


@pytest.mark.parametrize(
    ("kind", "roles"),
    [
        (
            "line",
            {"x": "x", "y": "y", "hue": "name", "low": "x", "high": "y", "panel": "side", "log_x": True},
        ),
        ("scatter", {"x": "x", "y": "y", "hue": "value"}),
        ("scatter", {"x": "x", "y": "name", "hue": "side"}),
        ("bar", {"x": "value", "y": "name", "hue": "side"}),
        ("interval", {"x": "x", "y": "name", "low": "x", "high": "y", "panel": "side"}),
        ("heatmap", {"x": "side", "y": "name", "value": "value"}),
        ("heatmap", {"x": "x", "y": "side", "value": "value"}),
        ("image", {"x": "x", "y": "y", "value": "value", "panel": "side"}),
    ],
)
def test_every_kind_of_figure_copes_with_awkward_labels_and_gaps(kind, roles):
    table = pd.DataFrame(
        {
            "x": np.arange(1, 21),
            "y": np.arange(2, 22),
            "value": np.r_[np.nan, np.linspace(-1, 1, 19)],
            "name": ["_菌\x07", "long " * 40, "a", "b"] * 5,
            "side": np.repeat(["left", "right"], 10),
        }
    )
    svg, width = draw(Exhibit("name", "Title", "Caption", table, kind, **roles))
    assert (
        width >= 3.5 and len(list(ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))) > 3
    )
