import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import phenocast
from phenocast import InputError
from tests import examples
from tests.clinic import PREDICTORS, clinic, trained
from tests.report.browser import CHROMIUM, browser

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
SCRIPT = "</script><script>alert(1)</script>"
ENTER = """(patient => {
  for (const [name, value] of Object.entries(patient)) {
    const control = document.forms[0].elements[name];
    if (!control) continue;
    const unknown = document.getElementById(control.id + "-unknown");
    if (unknown) unknown.checked = value === null;
    control.value = value ?? "";
    control.dispatchEvent(new Event("input", {bubbles: true}));
  }
  return [...document.querySelectorAll("#answer output")].map(output => output.dataset.value);
})"""
PATIENT = {"age": 61, "crp": 3.5, "stage": "II", "smoker": 1}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture(scope="module")
def model():
    return trained("binary").model


@needs_chromium
@pytest.mark.parametrize(
    ("outcome", "recipe", "columns"),
    [
        ("binary", "regression", ["probability"]),
        ("time", "regression", ["probability", "probability_24"]),
        ("competing", "regression", ["probability"]),
        ("binary", "lasso", ["probability"]),
        ("skewed", "regression", ["prediction", "low", "high"]),
    ],
)
def test_the_page_matches_predict_on_200_patients(outcome, recipe, columns, page, tmp_path):
    model, patients = trained(outcome, recipe).model, clinic(210, seed=5)[PREDICTORS]
    expected = model.predict(patients)
    kept = np.flatnonzero(~expected["flag"].str.contains("out of range"))[:200]
    page.open(phenocast.export(model, tmp_path / "page.html"))
    shown = page.evaluate(f"{patients.iloc[kept].to_json(orient='records')}.map({ENTER})")
    tolerance = {"rtol": 0.001} if outcome == "skewed" else {"rtol": 0, "atol": 0.001}
    assert len(shown) == 200
    assert_allclose(np.array(shown, dtype=float), expected[columns].iloc[kept], **tolerance)
    assert not page.seen("Log.entryAdded", "Runtime.exceptionThrown")


@needs_chromium
def test_an_empty_or_impossible_entry_gives_no_number(model, page, tmp_path):
    page.open(phenocast.export(model, tmp_path / "page.html"), width=360)

    def result(**changes):
        page.evaluate(f"{ENTER}({json.dumps(PATIENT | changes)})")
        return page.evaluate("document.querySelector('.result').innerText")

    assert "%" not in page.evaluate("document.querySelector('.result').innerText")
    for entry in ("", " ", "-4", "610", "6l", "61 years", "1e999", "NaN", "0x3d", "6.1.1", "1,200"):
        assert "%" not in result(age=entry) and "age" in result(age=entry), entry
    assert "%" not in result(stage="")
    assert "%" in result() and result(crp="3,5") == result().replace("crp: 3.5", "crp: 3,5")
    assert "outside the usual range: age" in result(age=95)
    assert "who lacked: crp" in result(crp=None)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@needs_chromium
def test_it_works_by_keyboard_and_the_authors_text_stays_text(model, page, tmp_path):
    labels = pd.DataFrame(
        {"Column": ["Age"], "Label": [SCRIPT], "Unit": ["years"], "Low": [18], "High": [90]}
    )
    page.open(phenocast.export(model, tmp_path / "page.html", labels=labels, title=SCRIPT, population=SCRIPT))

    def press(key, **more):
        for kind in ("keyDown", "keyUp"):
            page.call("Input.dispatchKeyEvent", type=kind, key=key, **more)

    for typed in ("61", "", " ", "I", "1"):  # age, crp, its "not known" box, stage, smoker
        press("Tab", windowsVirtualKeyCode=9)
        for character in typed:
            press(character, text=character, windowsVirtualKeyCode=ord(character))
    risk = model.predict(pd.DataFrame([PATIENT | {"crp": np.nan, "stage": "I"}]))["probability"][0]
    assert float(page.evaluate("document.querySelector('#answer output').dataset.value")) == pytest.approx(
        risk, abs=0.001
    )
    text = page.evaluate("document.body.innerText")
    assert f"{SCRIPT} (years)" in text and "takes 18 to 90" in text and "AUROC" in text
    assert not page.seen("Log.entryAdded", "Runtime.exceptionThrown")
    assert [event["request"]["url"][:5] for event in page.seen("Network.requestWillBeSent")] == ["file:"]


def test_the_points_add_up_to_the_risk(model, tmp_path):
    html = phenocast.export(model, tmp_path / "page.html").read_text().partition('id="points"')[2]
    *cards, totals = re.split(r"<caption>|From total points", html)[1:]
    rows = [re.findall(r'<th scope="row">(.*?)</th><td>(.*?)</td>', part) for part in (*cards, totals)]
    *points, risks = map(dict, rows)
    patient = {"age": "60", "crp": "4", "stage": "II", "smoker": "0"}
    total = sum(int(card[value]) for card, value in zip(points, patient.values(), strict=True))
    numbers = {int(key): float(re.sub(r"&[lg]t;|%", "", risk)) / 100 for key, risk in risks.items()}
    expected = model.predict(pd.DataFrame([patient]))["probability"][0]
    assert np.interp(total, list(numbers), list(numbers.values())) == pytest.approx(expected, abs=0.02)


def test_other_models_are_refused_naming_regression(tmp_path):
    taxa = phenocast.train(
        **examples.microbiome(), recipe="ridge", effort="quick", folds=2, repeats=1, jobs=1
    )
    for study in (trained("binary", "forest"), trained("classes", "ridge"), taxa):
        with pytest.raises(InputError, match="--recipe regression"):
            phenocast.export(study.model, tmp_path / "page.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"column": ["agee"], "unit": ["y"]}, "Did you mean 'age'"),
        ({"column": ["age"], "units": ["y"]}, "Did you mean 'unit'"),
        ({"column": ["smoker"], "choices": ["1=no; 2=yes"]}, "Its values are '0', '1'"),
        ({"column": ["age"], "low": ["young"]}, "plain numbers"),
        ({"column": ["age"], "low": [90], "high": [18]}, "from 90 to 18"),
    ],
)
def test_faults_in_the_labels_are_named(labels, message, model, tmp_path):
    with pytest.raises(InputError, match=message):
        phenocast.export(model, tmp_path / "page.html", labels=pd.DataFrame(labels))
