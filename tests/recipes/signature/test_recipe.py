import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import phenocast
from phenocast.models import ShortLinearClassifier
from tests import examples


def test_it_picks_the_planted_columns_and_no_more_than_asked():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 200))
    y = X[:, 3] - X[:, 50] + X[:, 120] + rng.normal(size=400) > 0
    weights = ShortLinearClassifier(3).fit(X, y).coef_[0]
    assert {column: np.sign(weights[column]) for column in np.flatnonzero(weights)} == {3: 1, 50: -1, 120: 1}


def by_hand(value, cell):
    """Follow the printed instruction for one term."""
    if match := re.fullmatch(r"ln\(proportion \+ (.+)\)", value):
        return np.log(cell + float(match[1]))
    if match := re.fullmatch(r"1 if '(.+)', else 0", value):
        return cell == match[1]
    return cell.fillna(float(re.fullmatch(r"the value; (.+) if missing", value)[1]))


@pytest.mark.parametrize("example", [examples.microbiome, examples.clinical])
def test_the_printed_formula_and_table_give_the_models_probabilities(example):
    data = example(subjects=80)
    study = phenocast.train(**data, recipe="signature", repeats=1)
    tables = {exhibit.name: exhibit.table for exhibit in study.exhibits}
    cells = (data["table"] / data["table"].sum()).T if "metadata" in data else data["table"]

    *terms, constant = tables["signature-formula"].itertuples()
    score = float(constant.Weight) + sum(
        float(term.Weight) * by_hand(term.Value, cells[term.Feature.partition(" (")[0]]) for term in terms
    )
    risks = tables["signature-risk"]
    assert len(terms) <= 20
    assert_allclose(
        np.interp(score, risks["Score"], risks["Probability"]),
        study.model.predict(data["table"])["probability"],
        atol=0.03,
    )
