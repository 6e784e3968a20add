"""Every exported estimator keeps scikit-learn's contract, and documents and validates its parameters."""

import warnings
from importlib.util import find_spec
from inspect import isclass, signature

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out_pandas,
)
from sklearn.utils.validation import column_or_1d

from phenocast import base, ensembles, models, pipeline, search, steps
from phenocast._util.errors import InputError
from phenocast.models.convolution import PRETRAINED
from tests.make_reference import described

EXPORTS = {
    name: export
    for package in (models, steps, ensembles, search)
    for name in package.__all__
    if isclass(export := getattr(package, name)) and issubclass(export, BaseEstimator)
} | {"Pipeline": pipeline.Pipeline}

FOREST = models.ForestClassifier(5, random_state=0)
POOL = [FOREST, models.NeighboursClassifier()]
# The arguments that some need, and sizes that keep the checks quick.
ARGUMENTS = {
    "Pipeline": {"steps": [steps.Standardise(), FOREST]},
    "Search": {"estimator": FOREST, "space": {"max_depth": search.Integer(3, 6)}},
    "Blend": {"members": POOL},
    "BlockBlend": {"members": {"all": (slice(None), FOREST)}},
    "FoldAverage": {"model": models.SplineClassifier()},
    "UndersampledClassifier": {"estimator": FOREST},
    "ConsensusSelector": {"estimators": [FOREST]},
    "RecursiveElimination": {"estimator": FOREST, "step": 0.5},
    "DimensionSearch": {"reducer": steps.PrincipalComponents(), "n_coarse": 2, "n_fine": 0},
    "FeatureImage": {"size": 4},
    "FeatureSweep": {
        "steps": [steps.ConsensusSelector([FOREST])],
        "pool": {name: ensembles.Candidate(FOREST, {"max_depth": [n]}) for name, n in (("a", 3), ("b", 5))},
        "ensembles": {"union": ensembles.KNORAU()},
        "ensemble": "union",
        "counts": [4],
    },
}
SMALL = {"n_estimators": 5, "n_trees": 5, "n_folds": 2, "n_trials": 2, "n_steps": 2, "pool": POOL, "k": 3}
NEEDS_TORCH = ("VAE", "ImportanceVAE", "ConvolutionalClassifier")
EXPECTED_FAILURES = {
    name: {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    for name, reason in {
        "ForestClassifier": "a bootstrap draws rows, as in scikit-learn's forest",
        "BoostedClassifier": "leaf sizes and held-out folds count rows",
        "LogisticClassifier": "inner folds draw rows",
        "ForestRegressor": "a bootstrap draws rows",
        "SurvivalForest": "a bootstrap draws rows",
        "BoostedRegressor": "leaf sizes and held-out folds count rows",
        "BoostedCox": "leaf sizes and held-out folds count rows",
        "LinearRegressor": "inner folds draw rows",
        "LinearCox": "inner folds draw rows",
        "NetworkClassifier": "batches draw rows",
    }.items()
}

every_export = pytest.mark.parametrize("name", sorted(EXPORTS))


@pytest.fixture(autouse=True)
def numbers_stand_for_event_times(monkeypatch):
    """scikit-learn's checks know no structured y."""

    def event_times(y, checked=base.event_times):
        time = np.abs(column_or_1d(y, dtype=float))
        return checked(np.rec.fromarrays([np.arange(len(time)) % 4 != 3, time]))

    monkeypatch.setattr(base, "event_times", event_times)


def built(name):
    if name in NEEDS_TORCH and find_spec("torch") is None:
        pytest.skip("needs the deep extra")
    known = signature(EXPORTS[name]).parameters
    return EXPORTS[name](**{key: SMALL[key] for key in SMALL if key in known} | ARGUMENTS.get(name, {}))


@every_export
def test_scikit_learn_checks_pass_or_are_declared(name):
    expected = EXPECTED_FAILURES.get(name, {})
    estimator, images = built(name), name == "ConvolutionalClassifier"
    if images:  # it takes only square images, and trains slowly: so the interface checks alone, after a step
        estimator = pipeline.Pipeline([steps.FeatureImage(8), estimator.set_params(epochs=1)])
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(
            estimator, legacy=not images, expected_failed_checks=expected, on_fail=None, on_skip=None
        )
    failed = {each["check_name"]: repr(each["exception"]) for each in results if each["status"] == "failed"}
    assert failed == {}
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(expected)


@every_export
def test_every_parameter_is_documented(name):
    documented = {each for names in described(EXPORTS[name], "Parameters") for each in names.split(", ")}
    unexplained = {"random_state", "n_jobs"}
    assert documented - unexplained == set(signature(EXPORTS[name]).parameters) - unexplained


@every_export
def test_a_senseless_value_of_any_parameter_and_an_unknown_argument_are_refused(name):
    estimator, X, y = built(name), np.random.default_rng(0).random((20, 3)), np.arange(20) % 2
    for parameter, value in estimator.get_params(deep=False).items():
        if (
            isinstance(value, str | int | float)
            and parameter not in ("random_state", "n_jobs")
            and value != PRETRAINED
        ):
            with pytest.raises(InputError, match="nonsense"):
                clone(estimator).set_params(**{parameter: "nonsense"}).fit(X, y)
    with pytest.raises((InputError, TypeError), match="'group'"):
        estimator.fit(X, y, group=np.arange(20))


@pytest.mark.parametrize("name", [name for name in sorted(EXPORTS) if hasattr(EXPORTS[name], "transform")])
def test_a_step_names_its_outputs(name):
    with warnings.catch_warnings(action="ignore"):
        check_transformer_get_feature_names_out_pandas(name, built(name))
        check_set_output_transform_pandas(name, built(name))
