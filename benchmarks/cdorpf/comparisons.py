"""The paper's four comparisons and its protocol. Each section yields names with a function that measures."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import pipeline
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.model_selection import train_test_split

from benchmarks.cdorpf import functions
from benchmarks.cdorpf.tables import Table, log_steps, summary
from phenocast.models.boosted import BoostedClassifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.linear import LogisticClassifier
from phenocast.models.network import NetworkClassifier
from phenocast.models.svm import SupportVectorClassifier
from phenocast.pipeline import Pipeline
from phenocast.recipes.cdorpf.recipe import Cdorpf
from phenocast.stats.splits import Split
from phenocast.steps.balance import SMOTE
from phenocast.steps.basic import Standardise
from phenocast.steps.impute import ChainedImputer
from phenocast.steps.reduce import VAE, ImportanceVAE, PrincipalComponents
from phenocast.steps.reduce_search import DimensionSearch

PAPER_DIMENSION = 147
SMALL_COHORTS = ("hmp2-biopsy", "baxter", "metaml-colorectal", "metaml-ibd", "morgan-cd")
IMPUTERS = {
    "KNN": KNNImputer(),
    "MICE": ChainedImputer(n_neighbors=0, standardise=False),
    "TOI": ChainedImputer(standardise=False),
}
CLASSIFIERS = {
    "logistic": lambda seed: Pipeline([Standardise(damping=0.3), LogisticClassifier(random_state=seed)]),
    "SVM": lambda seed: SupportVectorClassifier(),
    "MLP": lambda seed: NetworkClassifier(random_state=seed),
    "XGBoost": lambda seed: BoostedClassifier("xgboost", 100, early_stopping=False, random_state=seed),
    "LightGBM": lambda seed: BoostedClassifier("lightgbm", 100, early_stopping=False, random_state=seed),
    "forest": lambda seed: ForestClassifier(500, random_state=seed),
}


def masked_cells(data):
    """Root mean squared error of the blanked log proportions."""
    truth = Table.read(data).logs()
    X = truth.blanked().X

    def error(imputer):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            errors = (imputer.fit_transform(X) - truth.X)[np.isnan(X)]
        return {"error": round(float(np.sqrt(np.mean(errors**2))), 4)}

    others = {
        "TOI, columns standardised": ChainedImputer(),
        "mean": SimpleImputer(),
        "IterativeImputer, 2 sweeps": IterativeImputer(max_iter=2, skip_complete=True),
    }
    for name, imputer in (IMPUTERS | others).items():
        yield name, partial(error, imputer)


def imputers(data):
    """AUROC of each classifier on the blanked table."""
    table = Table.read(data).blanked()

    def aurocs(imputer):
        scores = {name: [] for name in CLASSIFIERS}
        for seed, fold in enumerate(table.folds):
            front = pipeline.make_pipeline(*log_steps(), clone(imputer)).fit(table.X[fold.train])
            filled = replace(table, X=front.transform(table.X))
            for name, classifier in CLASSIFIERS.items():
                scores[name].append(filled.score(classifier(seed), fold)["auroc"])
        return {name: round(np.mean(values), 4) for name, values in scores.items()}

    for name, imputer in IMPUTERS.items():
        yield name, partial(aurocs, imputer)


def _untuned(seed, *reducer):
    return Pipeline(
        [*log_steps(), *reducer, SMOTE(random_state=seed), ForestClassifier(300, random_state=seed)]
    )


def reducers(data):
    """Each reducer at its own searched dimension, before SMOTE and an untuned forest."""
    table = Table.read(data)

    def model(reducer, seed):
        if isinstance(reducer, VAE):
            reducer = clone(reducer).set_params(random_state=seed)
        return _untuned(seed, DimensionSearch(reducer, Cdorpf().max_dimension, random_state=seed))

    yield "none", partial(table.validate, _untuned)
    for name, reducer in {"PCA": PrincipalComponents(), "VAE": VAE(), "IWVAE": ImportanceVAE()}.items():
        yield name, partial(table.validate, partial(model, reducer))


def readings(data):
    """Ways to bring importance into a VAE of 50 dimensions: AUROC on one repeat of five small cohorts."""
    tables = {name: Table.read(data, name) for name in SMALL_COHORTS}

    def aurocs(reducer):
        def model(seed):
            return _untuned(seed, clone(reducer).set_params(random_state=seed))

        scores = {name: table.validate(model, n_folds=5)["auroc"] for name, table in tables.items()}
        return scores | {"mean": round(np.mean(list(scores.values())), 4)}

    for name, reducer in {
        "every feature, unweighted": VAE(50),
        "top 50, unweighted": ImportanceVAE(50, weighted=False),
        "top 50, weighted": ImportanceVAE(50),
        "top 100, weighted": ImportanceVAE(50, columns_per_component=2),
    }.items():
        yield name, partial(aurocs, reducer)


def optimisers(data):
    """60 trials each, after an IWVAE of the paper's dimension. Every fold has another seed."""
    table = Table.read(data)

    def tuned(method):
        runs = []
        for seed, fold in enumerate(table.folds):
            search = Cdorpf(optimiser=method, trials=60).search(seed)
            search.set_params(estimator=_untuned(seed, ImportanceVAE(PAPER_DIMENSION, random_state=seed)))
            runs.append(table.score(search, fold) | {"inner auroc": 1 - search.best_loss_})
        return summary(runs)

    def untuned(seed):
        return _untuned(seed, ImportanceVAE(PAPER_DIMENSION, random_state=seed))

    yield "none", partial(table.validate, untuned)
    for method in ("random", "grid", "bayes", "aquila", "improved-aquila"):
        yield method, partial(tuned, method)


def standard_functions(data):
    """The median over 30 seeds of the lowest value in 200 trials."""
    for method in functions.METHODS:
        yield method, partial(functions.median_lowest, method, n_trials=200)


def whole(data):
    """The recipe at standard effort, and plain classifiers on log proportions."""
    table = Table.read(data)

    def plain(classifier, seed):
        return Pipeline([*log_steps(), classifier(seed)])

    yield "cdorpf", partial(table.validate, lambda seed: Cdorpf().build(table.plan(seed)))
    for name, classifier in CLASSIFIERS.items():
        yield name, partial(table.validate, partial(plain, classifier))


def paper_protocol(data):
    """Reduce and oversample the whole table, then split 80/20 by row, over ten seeds. This leaks."""
    table = Table.read(data).logs()

    def run(whole_method, shuffled, seed):
        X, y = table.X, np.random.default_rng(seed).permutation(table.y) if shuffled else table.y
        model = CLASSIFIERS["forest"](seed)
        if whole_method:
            reducer = DimensionSearch(
                ImportanceVAE(random_state=seed), Cdorpf().max_dimension, random_state=seed
            )
            X, model = reducer.fit_transform(X, y), Cdorpf(smote=False).search(seed)
        X, y = SMOTE(random_state=seed).fit_resample(X, y)
        rows = np.arange(len(y))
        split = Split(*train_test_split(rows, test_size=0.2, stratify=y, random_state=seed))
        return Table(X, y, rows, []).score(model, split)

    def runs(*variant):
        return summary([run(*variant, seed) for seed in range(10)])

    for name, whole_method in (("cdorpf", True), ("forest", False)):
        yield name, partial(runs, whole_method, False)
        yield f"{name}, labels shuffled", partial(runs, whole_method, True)


SECTIONS = (standard_functions, readings, whole, paper_protocol, optimisers, imputers, reducers, masked_cells)
