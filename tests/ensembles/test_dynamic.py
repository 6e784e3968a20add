from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from phenocast._util.errors import InputError
from phenocast.ensembles import dynamic
from phenocast.ensembles.dynamic import DESP, KNORAE, KNORAU, DESClustering
from phenocast.forms.neighbours import member_weights
from phenocast.models import NeighboursClassifier, SupportVectorClassifier
from phenocast.stats.metrics import auroc

RULES = [DESP, KNORAE, KNORAU, DESClustering]


def frozen_member(coef, intercept):
    member = LogisticRegression()
    member.coef_, member.intercept_, member.classes_ = coef, intercept, np.arange(max(len(coef), 2))
    return FrozenEstimator(member)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("rule", ["DESP", "KNORAE", "KNORAU", "DESClustering"])
@pytest.mark.parametrize("case", ["binary", "even", "three"])
def test_members_and_labels_are_deslibs(case, rule, voting):
    with np.load(Path(__file__).with_name("deslib_reference.npz")) as stored:
        given = {key.removeprefix(f"{case}/"): stored[key] for key in stored if key.startswith(case)}
    pool = list(map(frozen_member, given["coef"], given["intercept"], strict=True))
    ensemble = getattr(dynamic, rule)(pool, int(given["k"]), voting, n_folds=2, random_state=0)
    ensemble.fit(given["points"], given["labels"])
    # Where no member is ever right, DESlib's KNORA-U divides zero by zero.
    defined = given[f"{rule}/members"].any(axis=1)
    assert defined.mean() > 0.95
    queries = given["queries"][defined]
    np.testing.assert_array_equal(ensemble.member_weights(queries), given[f"{rule}/members"][defined])
    np.testing.assert_array_equal(ensemble.predict(queries), given[f"{rule}/{voting}"][defined])


@pytest.mark.parametrize("rule", ["des-p", "knora-e", "knora-u"])
def test_the_whole_pool_votes_where_no_member_is_competent(rule):
    assert member_weights(rule, np.zeros((1, 5, 3), dtype=bool), 2).tolist() == [[1, 1, 1]]


def test_a_member_that_only_remembers_subjects_earns_no_competence():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 4)
    X = rng.normal(size=(80, 6))[groups] + rng.normal(scale=0.01, size=(320, 6))
    y = rng.integers(2, size=80)[groups]
    ensemble = KNORAU([NeighboursClassifier(1), GaussianNB()], k=7, random_state=0)
    assert ensemble.fit(X, y).member_weights(X)[:, 0].mean() > 6.5
    assert ensemble.fit(X, y, groups).member_weights(X)[:, 0].mean() < 4.5
    assert auroc(y, ensemble.held_out_) < 0.65


@pytest.mark.parametrize("rule", RULES)
def test_works_in_scikit_learn_over_stock_members(rule):
    X, y = make_classification(150, 6, n_informative=4, class_sep=2, random_state=0)
    pool = [LogisticRegression(), GaussianNB(), DecisionTreeClassifier(random_state=0)]
    ensemble = rule(pool, k=(3, 5), n_folds=2, random_state=0)
    assert cross_val_score(ensemble, X, np.array(["ill", "well"])[y], cv=2).mean() > 0.85


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("rule", RULES)
def test_the_form_agrees_and_stays_on_one_scale(rule, voting):
    X, y = make_classification(120, 5, random_state=1)
    X[::7, 0] = np.nan
    pool = [NeighboursClassifier(3), NeighboursClassifier(15), SupportVectorClassifier()]
    ensemble = rule(pool, voting=voting, n_folds=3, random_state=0).fit(X[:80], y[:80])
    risks = ensemble.predict_proba(X[80:])[:, 1]
    np.testing.assert_allclose(ensemble.export().apply(X[80:])[:, 0], risks)
    members = np.column_stack([member.predict_proba(X[80:])[:, 1] for member in ensemble.members_])
    ballots = members > 0.5 if voting == "hard" else members
    np.testing.assert_allclose(risks, np.average(ballots, axis=1, weights=ensemble.member_weights(X[80:])))


def test_the_size_with_the_best_held_out_auroc_is_chosen():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = (X[:, 0] + 0.7 * rng.normal(size=400) > 0).astype(int)
    pool = [frozen_member(np.array([[slope, 0, 0]]), np.zeros(1)) for slope in (2.0, -2.0)]
    assert DESP(pool, k=(1, 25), random_state=0).fit(X, y).k_ == 25


@pytest.mark.parametrize("settings", [{"pool": [GaussianNB()]}, {"k": 0}, {"voting": "loud"}])
def test_bad_settings_are_refused(settings):
    X, y = make_classification(30, 4, random_state=0)
    with pytest.raises(InputError):
        DESP([GaussianNB(), GaussianNB()]).set_params(**settings).fit(X, y)
