import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import phenocast
from phenocast import InputError
from phenocast.cli import main
from phenocast.data.outcome import Classes
from phenocast.forms.compose import chain
from phenocast.forms.linear import Link
from phenocast.stats.updating import Site
from tests.clinic import clinic, trained


@pytest.fixture(scope="module")
def model():
    return trained("binary", table=clinic(1500)).model


def test_a_sicker_site_gets_its_own_mean_risk_and_the_same_calls(model, tmp_path, capsys):
    site = clinic(600, seed=1, shift=0.8)
    site = site[site["age"] > 50]  # sicker by case mix too, which the model already allows for
    model.save(tmp_path / "old.phenocast")
    site.to_csv(tmp_path / "site.csv", index=False)
    paths = [str(tmp_path / name) for name in ("old.phenocast", "site.csv", "new.phenocast")]
    with pytest.raises(SystemExit, match="0"):
        main(["update", *paths[:2], "--out", paths[2]])
    updated = phenocast.load(paths[2])
    before, after = model.predict(site), updated.predict(site)

    (record,) = updated.saved.updates
    assert record["method"] == "intercept" and record["gain"]["low"] > 0
    assert record["description"] in capsys.readouterr().out and record["description"] in repr(updated)
    assert after["probability"].mean() == pytest.approx(site["ill"].mean(), abs=0.002)
    assert_allclose(logit(after["probability"]) - logit(before["probability"]), record["shift"][0])
    assert_array_equal(after["prediction"], before["prediction"])
    with pytest.raises(InputError, match="one of the inputs"):
        phenocast.update(paths[0], paths[1], out=paths[0], overwrite=True)


def test_the_slope_changes_only_with_enough_evidence(model):
    site = clinic(2000, seed=2, slope=0.5)
    updated = phenocast.update(model, site)
    odds = logit(model.predict(site)["probability"].to_numpy())[:, None]
    line = LogisticRegression(alpha=1e-9, tol=1e-10).fit(odds, site["ill"])
    assert updated.saved.updates[0]["method"] == "intercept and slope"
    assert_allclose(
        updated.predict(site)["probability"], expit(line.decision_function(odds)), atol=0.005
    )  # a faint prior
    assert phenocast.update(model, site[:24]).saved.updates[0]["method"] == "intercept"


def test_the_gain_is_held_out_so_a_calibrated_model_only_loses():
    rng, gains = np.random.default_rng(0), []
    for _ in range(60):
        scores = rng.normal(size=(20, 1))
        outcome = Classes.of((rng.random(20) < expit(scores[:, 0])) * 1)
        site = Site.of(chain(Link()), outcome.spec, scores, outcome, np.arange(20))
        gains.append(site.held_out_errors(0)[2])
    assert np.mean([gain.estimate for gain in gains]) < -0.005
    assert sum(gain.low > 0 for gain in gains) <= 3


@pytest.mark.parametrize(
    ("outcome", "recipe", "metric", "ideal"),
    [
        ("time", "regression", "observed_expected", 1),
        ("competing", "ridge", "observed_expected", 1),
        ("skewed", "regression", "coverage", 0.9),
        ("classes", "ridge", "observed_expected", 1),
    ],
)
def test_every_outcome_is_better_calibrated_on_new_patients_of_the_site(
    outcome, recipe, metric, ideal, tmp_path
):
    model, (first, second) = trained(outcome, recipe).model, (clinic(900, seed, 1.2, 0.6) for seed in (1, 2))
    phenocast.update(model, first, out=tmp_path / "new.phenocast")
    before, after = (
        abs(phenocast.validate(each, second).summary["recipes"][recipe][metric]["estimate"] - ideal)
        for each in (model, tmp_path / "new.phenocast")
    )
    assert after < 0.1 * ideal and after < before / 2


def test_a_threshold_that_was_given_as_a_risk_stays():
    updated = phenocast.update(trained("binary", threshold=0.2).model, clinic(200, seed=1, shift=1))
    assert updated.saved.threshold == 0.2


def test_too_small_a_site_is_refused(model):
    with pytest.raises(InputError, match="needs 10 subjects"):
        phenocast.update(model, clinic(100).groupby("ill").head(4))


def test_updating_on_half_of_a_new_hospital_helps_the_other_half(shared_data):
    heart = pd.read_csv(shared_data / "clinical" / "heart.csv", na_values="?")
    heart["num"] = (heart["num"] > 0) * 1
    gains = []
    for _, site in heart.groupby("hospital"):
        others = heart.drop(site.index).drop(columns="hospital")
        options = {"recipe": "regression", "effort": "quick", "folds": 2, "repeats": 1, "jobs": 1}
        model = phenocast.train(others, target="num", categorical="cp,restecg,slope,thal", **options).model
        first = site.groupby("num").sample(frac=0.5, random_state=0)
        second = site.drop(first.index)
        before, after = (
            ((each.predict(second)["probability"].to_numpy() - second["num"]) ** 2).mean()
            for each in (model, phenocast.update(model, first))
        )
        gains.append(before - after)
    assert np.mean(gains) > 0
