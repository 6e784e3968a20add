"""The methods' parts work in a user's own scikit-learn pipeline, imported from their packages."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from phenocast import ensembles, models, steps
from phenocast._util.errors import InputError
from phenocast.search import Categorical, Search

FOREST = models.ForestClassifier(20, random_state=0)
POOL = [FOREST, models.NeighboursClassifier(), LogisticRegression()]
CLASSIFIERS = [
    *(models.BoostedClassifier(name, 20, random_state=0) for name in ("xgboost", "lightgbm", "scikit-learn")),
    models.NetworkClassifier(random_state=0),
    models.SplineClassifier(),
    models.SupportVectorClassifier(),
    models.LinearSupportVectorClassifier(),
    models.NeighboursClassifier(),
    ensembles.Blend([FOREST, models.SplineClassifier()], n_folds=2, random_state=0),
    ensembles.FoldAverage(models.SplineClassifier(), n_folds=2, random_state=0),
    ensembles.UndersampledClassifier(FOREST, random_state=0),
    ensembles.DESP(POOL, n_folds=2, random_state=0),
    ensembles.FeatureSweep(
        [steps.ConsensusSelector([FOREST])],
        {name: ensembles.Candidate(FOREST, {"max_depth": [depth]}) for name, depth in (("a", 2), ("b", 5))},
        {"union": ensembles.KNORAU()},
        "union",
        counts=[2, 4],
        n_folds=2,
        random_state=0,
    ),
    Search(LogisticRegression(), {"C": Categorical([0.1, 1])}, "grid", random_state=0),
]
TRANSFORMERS = [
    steps.ChainedImputer(),
    steps.PrincipalComponents(4),
    steps.VAE(4, random_state=0),
    steps.ImportanceVAE(4, n_trees=20, random_state=0),
    steps.DimensionSearch(steps.PrincipalComponents(), n_trees=10, random_state=0),
    steps.ConsensusSelector([FOREST, LogisticRegression()], 3),
    steps.CorrelationFilter(),
    steps.RecursiveElimination(LogisticRegression(), random_state=0),
    steps.OutcomeRates((5,), random_state=0),
    steps.DropIncomplete(),
    steps.KeepColumns((0, 1, 2)),
]
SAMPLERS = [steps.SMOTE(random_state=0), steps.Undersample(random_state=0), steps.CutMix(random_state=0)]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def name(estimator):
    return type(estimator).__name__


@pytest.fixture(scope="module")
def table():
    X, y = make_classification(160, 6, weights=[0.65], class_sep=2, shift=12, shuffle=False, random_state=0)
    X[:, 5] = X[:, 5].round()
    order = np.random.default_rng(0).permutation(len(y))
    return pd.DataFrame(X[order], columns=list("abcdef")), pd.Series(np.array(["healthy", "ill"])[y[order]])


def accuracy(pipeline, table):
    return cross_val_score(pipeline, *table, cv=2, error_score="raise").mean()


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=name)
def test_a_classifier_takes_frames_and_text_labels(classifier, table):
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), classifier)
    assert accuracy(pipeline, table) > 0.8
    with pytest.raises(NotFittedError):
        classifier.predict(table[0])


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=name)
def test_a_transformer_feeds_a_stock_model(transformer, table):
    if isinstance(transformer, steps.VAE):
        pytest.importorskip("torch")
    assert accuracy(make_pipeline(transformer, StandardScaler(), LogisticRegression()), table) > 0.8


@pytest.mark.parametrize("sampler", SAMPLERS, ids=name)
def test_a_sampler_feeds_a_stock_model_through_fit_resample(sampler, table):
    X, y = table[0].to_numpy(), table[1]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(*sampler.fit_resample(X, y))
    assert model.score(X, y) > 0.8


def test_a_search_refuses_reordered_columns(table):
    X, y = table
    search = Search(FOREST, {"max_depth": Categorical([2])}, "grid").fit(X, y)
    with pytest.raises(ValueError, match="feature names"):
        search.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("model", [models.NetworkClassifier(), models.BoostedClassifier()], ids=name)
@pytest.mark.parametrize("weights", [np.ones(3), np.zeros(160), np.full(160, np.nan), np.arange(160) - 1])
def test_unusable_weights_are_refused(model, weights, table):
    with pytest.raises(InputError, match="sample_weight"):
        model.fit(*table, sample_weight=weights)
