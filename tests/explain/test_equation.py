"""The printed equation, read back as a person would type it, gives what `predict` does."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import phenocast
from tests import examples
from tests.clinic import clinic, trained

FUNCTIONS = {"exp": math.exp, "ln": math.log, "max": max, "min": min}


def worked_out(study, patient, total=None):
    tables = {exhibit.name: exhibit.table for exhibit in study.exhibits}
    terms = tables["equation"]
    known = dict.fromkeys((name for name in terms if name.startswith("Coefficient")), 0.0)
    for _, row in terms.iterrows():
        if indicator := re.fullmatch(r"\[(\w+) (?:= (.*)|is missing)\]", row["Term"]):
            name, level = indicator.groups()
            value = patient[name] == level if level else pd.isna(patient[name])
        else:
            values = dict(patient)
            if filled := row.get("If missing"):
                name, filler = filled.split(" = ")
                values[name] = float(filler) if pd.isna(values[name]) else values[name]
            value = eval(
                row["Term"].replace("^", "**"), FUNCTIONS | {"proportion": lambda x: x / total}, values
            )
        for name in known:
            known[name] += float(row[name]) * value
    known = {name.partition(" in ")[2] or "score": score for name, score in known.items()}
    for name, formula in tables["equation-steps"].to_numpy():
        known[name] = eval(formula.replace("^", "**"), dict(FUNCTIONS), known)
    return known


@pytest.mark.parametrize(
    ("outcome", "recipe", "columns"),
    [
        ("binary", "regression", ["probability"]),
        ("time", "regression", ["risk", "probability", "probability_24"]),
        ("competing", "regression", ["risk", "probability"]),
        ("skewed", "regression", ["prediction", "low", "high"]),
        ("binary", "lasso", ["probability"]),
        ("binary", "signature", ["probability"]),
        ("binary", "flare-lasso", ["probability"]),
        ("classes", "ridge", ["probability_low", "probability_top"]),
        ("time", "ridge", ["risk", "probability", "probability_24"]),
        ("continuous", "lasso", ["prediction", "low", "high"]),
    ],
)
def test_the_typed_equation_reproduces_predict(outcome, recipe, columns):
    study, patients = trained(outcome, recipe), clinic(40, seed=1)
    typed = pd.DataFrame([worked_out(study, patient) for patient in patients.to_dict("records")])
    assert patients["crp"].isna().any()
    assert_allclose(typed[columns], study.model.predict(patients)[columns], rtol=1e-7, atol=1e-7)


def test_an_equation_of_taxa_is_in_proportions():
    data = examples.microbiome(60, 1)
    data["table"].index = [f"otu{number}" for number in range(len(data["table"]))]
    study = phenocast.train(**data, recipe="lasso", effort="quick", folds=2, repeats=1, jobs=1)
    typed = [worked_out(study, counts, counts.sum())["probability"] for _, counts in data["table"].items()]
    assert_allclose(typed, study.model.predict(data["table"])["probability"], atol=1e-6)


def test_a_forest_has_no_equation():
    assert not [one for one in trained("binary", "forest").exhibits if one.name.startswith("equation")]


def test_unshrunk_regression_predicts_as_r_does():
    from tests.models.test_equations import DATA, REFERENCE

    table = DATA[["age", "marker", "time", "event"]].assign(stage=np.array(list("abc"))[DATA["stage"]])
    settings = {"knots": 4, "shrinkage": False}
    options = {
        "recipe": "regression",
        "settings": settings,
        "folds": 2,
        "repeats": 1,
        "effort": "quick",
        "jobs": 1,
    }
    study = phenocast.train(table, target="event", duration="time", horizon=6, **options)
    assert_allclose(study.model.predict(table[:5])["probability"], REFERENCE["cox"]["risk_by_6"], atol=1e-6)
    effects = next(one.table for one in study.exhibits if one.name == "effects").set_index("Comparison")
    shown = effects.loc["c against a", ["Hazard ratio", "Hazard ratio low", "Hazard ratio high"]]
    assert_allclose(shown.astype(float), np.exp(REFERENCE["cox"]["intervals"][-1]), atol=1e-6)
