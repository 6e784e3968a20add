import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from phenocast._util.errors import InputError
from phenocast.steps.balance import SMOTE, Undersample


def table(*sizes, width=4):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    return np.random.default_rng(1).normal(size=(len(y), width)) + y[:, None], y


def test_new_rows_lie_between_their_source_and_one_of_its_neighbours():
    X, y = table(40, 12, 7)
    result = SMOTE(k_neighbors=3, random_state=0).resample(X, y)
    assert np.bincount(result.y).tolist() == [40, 40, 40]
    np.testing.assert_array_equal(result.X[: len(y)], X)
    np.testing.assert_array_equal(result.y, y[result.source])
    for row, source in zip(result.X[len(y) :], result.source[len(y) :], strict=True):
        members = X[y == y[source]]
        near = NearestNeighbors(n_neighbors=4).fit(members).kneighbors(X[[source]])[1][0, 1:]
        steps = (row - X[source]) / (members[near] - X[source])
        assert any(np.ptp(step) < 1e-9 and 0 <= step[0] <= 1 for step in steps)


def test_new_rows_are_distributed_like_imbalanced_learns():
    X, y = table(2000, 15)
    ours = SMOTE(random_state=0).fit_resample(X, y)[0][len(y) :]
    percentiles = np.array(json.loads(Path(__file__).with_name("smote_reference.json").read_text()))
    below = (ours[:, None] <= percentiles).mean(axis=0)
    assert np.abs(below - np.arange(1, 100)[:, None] / 100).max() < 0.06


@pytest.mark.parametrize("sizes", [(9, 1), (9, 2), (9, 1, 3), (5, 5), (6,)])
@pytest.mark.parametrize(("sampler", "size"), [(SMOTE, max), (Undersample, min)])
def test_tiny_and_even_classes(sampler, size, sizes):
    result = sampler(random_state=0).resample(*table(*sizes))
    assert set(np.bincount(result.y)) == {size(sizes)}
    assert np.isfinite(result.X).all()


def test_gaps_and_categories_follow_the_source():
    X, y = table(30, 8)
    X[:, 0] = np.arange(len(y)) % 3
    X[::4, 1] = X[:, 2] = np.nan
    result = SMOTE(categorical=(0,), random_state=0).resample(X, y)
    np.testing.assert_array_equal(result.X[:, 0], X[result.source, 0])
    np.testing.assert_array_equal(np.isnan(result.X), np.isnan(X[result.source]))


@pytest.mark.parametrize("sampler", [SMOTE, Undersample])
def test_sparse_input_gives_the_same_rows_and_stays_sparse(sampler):
    X, y = table(20, 8)
    X = np.maximum(X, 0)
    result = sampler(random_state=0).resample(sparse.csr_array(X), y)
    np.testing.assert_allclose(result.X.toarray(), sampler(random_state=0).resample(X, y).X)


def test_ratio_sets_the_smaller_class_against_the_larger():
    X, y = table(40, 10)
    assert np.bincount(SMOTE(ratio=0.5).resample(X, y).y).tolist() == [40, 20]
    kept = Undersample(ratio=0.5).resample(X, y)
    assert np.bincount(kept.y).tolist() == [20, 10]
    assert len(set(kept.source)) == 30
    np.testing.assert_array_equal(kept.X, X[kept.source])
    with pytest.raises(InputError, match="ratio"):
        SMOTE(ratio=0).resample(X, y)
