"""What `predict` makes of clinical rows that do not fit the model."""

import numpy as np
import pandas as pd
import pytest

import phenocast
from phenocast.io.matching.scales import Range, shift_of


def ward(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "Alter": rng.normal(66, 13, n).clip(18, 99).round(),
            "ferritin": rng.lognormal(4.5, 0.9, n).round(1),
            "albumin": rng.normal(38, 4.5, n).round(1),
            "sex": rng.integers(1, 3, n),
            "sodium": rng.lognormal(1, 0.3, n).round(2),
        }
    )
    risk = np.log(table["ferritin"]) - table["albumin"] / 5 + 1.5 * table["sex"] + 0.8
    return table.assign(outcome=(rng.logistic(size=n) < 1.5 * risk).astype(int))


@pytest.fixture(scope="module")
def model():
    return phenocast.train(ward(900, 0), target="outcome", recipe="lasso", repeats=1, folds=3, jobs=1).model


def test_patients_like_those_of_training_are_not_flagged(model):
    assert (model.predict(ward(3000, 1))["flag"] != "").mean() < 0.005


def test_a_sicker_ward_is_not_taken_for_another_unit(model):
    table = ward(3000, 2)
    assert (model.predict(table[table["ferritin"] > 250])["flag"] != "").mean() < 0.02


@pytest.mark.parametrize(
    ("name", "value", "flag"),
    [
        ("Alter", 135, "out of range"),
        ("ferritin", -3, "out of range"),
        ("albumin", 3.8, "out of range"),
        ("albumin", 99, "out of range"),
        ("sex", 9, "unseen category"),
    ],
)
def test_a_row_with_an_impossible_value_or_code_is_flagged(model, name, value, flag):
    table = ward(12, 3)
    table.loc[4, name] = value
    assert model.predict(table)["flag"].tolist() == [""] * 4 + [flag] + [""] * 7


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ferritin", lambda x: x / 10),
        ("ferritin", lambda x: x * 10),
        ("albumin", lambda x: x * 15.05),
        ("albumin", lambda x: x * 0.6),
        ("sex", lambda x: x - 1),
    ],
)
def test_a_predictor_that_matters_is_refused_on_another_scale(model, name, change):
    table = ward(80, 4)
    with pytest.raises(phenocast.InputError, match=f"Column '{name}'.*training"):
        model.predict(table.assign(**{name: change(table[name])}))


def test_a_few_rows_of_a_mostly_zero_test_show_nothing_of_its_unit():
    assert shift_of(np.r_[np.zeros(28), 3.0, 12.0], Range(low=0, median=0, high=2000, spread=400)) is None


def test_one_that_hardly_matters_only_flags_the_rows(model):
    table = ward(80, 4)
    assert (
        model.predict(table.assign(sodium=table["sodium"] / 10))["flag"].str.contains("shifted column").all()
    )


@pytest.mark.parametrize(
    "arranged",
    [
        lambda t: t.sort_values("albumin"),
        lambda t: t[5:],
        lambda t: t.set_axis(pd.Index([f"p{i}" for i in range(len(t))], name="sample_id")),
        lambda t: pd.concat([t[:20], t[20:].reset_index(drop=True)]),
    ],
)
def test_scores_keep_the_index_of_the_frame(model, arranged):
    table = ward(40, 5)
    table["expected"] = model.predict(table)["probability"]
    table = arranged(table)
    scores = model.predict(table)
    table["risk"] = scores["probability"]
    np.testing.assert_allclose(table["risk"], table["expected"])
    assert scores["sample_id"].tolist() == table.index.astype(str).tolist()
    assert len(scores.groupby("sample_id"))
