import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.special import logit, softmax
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from phenocast import io
from phenocast.data.schema import Schema
from phenocast.ensembles import AbundanceClassifier
from phenocast.explain import attribute
from phenocast.models import ProfileRidge, SubjectTrees
from phenocast.models.mixed_model import noise_ratios, solve
from phenocast.models.units import Units
from phenocast.steps import CladeSums, Taxonomy
from tests import examples


def cohort_arrays(**sizes):
    cohort = io.read_cohort(**examples.microbiome(**sizes))
    return Schema.of(cohort).matrix(cohort), cohort.y, cohort.groups


def test_clades_sum_their_taxa_even_those_too_rare_to_keep():
    lineages = ["K;A;a1", "K;A;a2", "K;B;b1", ""]
    X = np.array([[1, 0, 4, 8], [1, 9, 4, 8], [3, 0, 0, 8.0]])
    sums = CladeSums(Taxonomy.of(lineages)).fit_transform(X)
    # a1, b1, the unnamed feature and A. a2 is in one row, B has one child, and K is mostly A.
    assert_array_equal(sums, np.column_stack([X[:, [0, 2, 3]], X[:, :2].sum(axis=1)]))


def test_the_solver_gives_scikit_learns_ridge_for_each_training_set():
    rng = np.random.default_rng(0)
    values, y = rng.normal(size=(60, 25)), np.arange(60) % 2
    training = np.column_stack([np.ones(60), np.arange(60) >= 20])
    prior = rng.uniform(0.005, 0.02, (25, 2))
    slopes = solve(values, y[:, None] * 1.0, Units.of(y, None, None), training, prior, shared=1 / 3)
    for fit, rows in enumerate(training.T > 0):
        scale = np.sqrt(prior[:, fit])
        design = np.column_stack([values[rows] * scale, np.ones(rows.sum())])
        reference = Ridge(1, fit_intercept=False).fit(design, y[rows] - y[rows].mean())
        assert_allclose(slopes[:, fit, 0], reference.coef_[:-1] * scale, atol=5e-4)


@pytest.mark.parametrize("ratio", [0.5, 3])
def test_the_noise_ratio_is_the_posterior_mean_of_a_restricted_likelihood(ratio):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(200, 50))
    targets = values @ rng.normal(0, 50**-0.5, (50, 1)) + rng.normal(0, ratio**0.5, (200, 1))
    contrasts = null_space(np.ones((1, 200))).T
    kernel, outcome = contrasts @ values @ (contrasts @ values).T, contrasts @ targets[:, 0]
    candidates, evidence = np.geomspace(0.1, 100, 19), []
    for candidate in candidates:
        shape = kernel * 200 / np.trace(kernel) + candidate * np.eye(199)
        variance = outcome @ np.linalg.solve(shape, outcome) / 199
        evidence.append(multivariate_normal(cov=variance * shape).logpdf(outcome))

    units = Units.of(np.zeros(200, dtype=int), None, None)
    (estimate,) = noise_ratios(values, targets, units, np.ones((200, 1)), rng)
    assert estimate == pytest.approx(np.exp(softmax(evidence) @ np.log(candidates)), rel=1e-6)


@pytest.mark.parametrize("model", [ProfileRidge(random_state=0), SubjectTrees(100, random_state=0)])
def test_a_taxon_that_marks_a_batch_of_cases_gains_little(model):
    rng = np.random.default_rng(0)
    batch = np.arange(800) % 2
    y = (rng.random(800) < np.where(batch, 0.85, 0.15)).astype(int)
    X = rng.dirichlet(np.ones(30), 800)
    X[:, 0] *= 3 * batch

    def batch_recognition(batches):
        scores = model.fit(X[:400], y[:400], batches=batches).predict_proba(X[400:])[:, 1]
        return scores[1::2].mean() - scores[::2].mean()

    assert batch_recognition(batch[:400]) < batch_recognition(None) / 2


def test_held_out_scores_do_not_recognise_a_subjects_other_samples():
    X, y, groups = cohort_arrays(subjects=120, samples_per_subject=4, effect=0)
    blind = AbundanceClassifier(random_state=0).fit(X, y)
    aware = AbundanceClassifier(random_state=0).fit(X, y, groups)
    assert roc_auc_score(y, aware.held_out_[:, 0]) < 0.62 < 0.8 < roc_auc_score(y, blind.held_out_[:, 0])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_explanations_add_up_to_the_blends_score(n_classes):
    X, y, groups = cohort_arrays()
    y = np.where(groups % 3, y, n_classes - 1)
    model = AbundanceClassifier(random_state=0).fit(X, y, groups)
    shares = attribute(model.export(), X[:10], None)
    total, probabilities = shares.base + shares.values.sum(axis=1), model.predict_proba(X[:10])
    assert shares.exact
    if n_classes == 2:
        assert_allclose(total[:, 0], logit(probabilities[:, 1]), atol=1e-6)
    else:
        assert_allclose(np.diff(total), np.diff(np.log(probabilities)), atol=1e-6)
