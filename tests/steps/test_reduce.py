from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from phenocast._util.errors import InputError
from phenocast.steps.reduce import VAE, ImportanceVAE, PrincipalComponents
from phenocast.steps.reduce_search import DimensionSearch, combined_score

needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="needs the deep extra")


def factors(n_rows=200, n_columns=20):
    """A table made of three hidden factors, and those."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(n_rows, 3))
    return hidden @ rng.normal(size=(3, n_columns)) + 0.2 * rng.normal(size=(n_rows, n_columns)), hidden


def test_principal_components_are_scikit_learns():
    X, _ = factors()
    ours, theirs = PrincipalComponents(2).fit(X), PCA(2).fit(scale(X))
    np.testing.assert_allclose(np.abs(ours.transform(X)), np.abs(theirs.transform(scale(X))), atol=1e-8)
    assert ours.reconstruction_error(X) == pytest.approx(1 - theirs.explained_variance_ratio_.sum())


def test_a_nearly_constant_column_does_not_swamp_the_error_of_new_rows():
    X, _ = factors()
    X[:150, 0] *= 1e-6
    assert PrincipalComponents(3).fit(X[:150]).reconstruction_error(X[150:]) < 10


@needs_torch
def test_the_autoencoder_recovers_hidden_factors_of_new_rows():
    X, hidden = factors(300)
    vae = VAE(4, n_steps=150, random_state=0).fit(X[:200])
    latent = vae.transform(X[200:])
    assert LinearRegression().fit(latent, hidden[200:]).score(latent, hidden[200:]) > 0.9
    assert vae.reconstruction_error(X[200:]) < 0.1
    assert latent.std(axis=0).max() < 1.3  # the divergence holds the latent scale near the prior's
    np.testing.assert_array_equal(VAE(4, n_steps=150, random_state=0).fit(X[:200]).transform(X[200:]), latent)


@needs_torch
def test_importance_picks_the_columns_and_weights_their_errors():
    X = np.random.default_rng(0).normal(size=(300, 30))
    y = X[:, 7] + 0.5 * X[:, 20] > 0
    latent = {}
    for weighted in (True, False):
        vae = ImportanceVAE(1, n_steps=100, columns_per_component=8, weighted=weighted, random_state=0)
        latent[weighted] = vae.fit(X, y).transform(X)[:, 0]
        assert vae.columns_[:2].tolist() == [7, 20]
    kept = {weighted: abs(np.corrcoef(values, X[:, 7])[0, 1]) for weighted, values in latent.items()}
    assert kept[True] > 0.95 > kept[False]


def test_without_torch_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("phenocast._util.errors.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[deep\]'"):
        VAE(2).fit(factors()[0])


def test_combined_score_follows_the_papers_equations():
    scores = combined_score(np.array([5.0, 3.0, 1.0]), np.array([0.7, 0.9, 0.6]))
    np.testing.assert_allclose(scores, [1 + 2 / 3, 0.5, 1])
    np.testing.assert_array_equal(combined_score(np.ones(2), np.ones(2)), [1, 1])


def test_the_fine_stage_searches_around_the_best_coarse_dimension():
    X, hidden = factors(90, 40)
    search = DimensionSearch(PrincipalComponents(), n_trees=20, random_state=0).fit(X, hidden[:, 2] > 0)
    coarse, fine = (stage.set_index("dimension")["combined"] for _, stage in search.trials_.groupby("stage"))
    assert coarse.index.tolist() == list(range(4, 41, 4))
    assert coarse.idxmin() in fine.index
    assert np.abs(fine.index - coarse.idxmin()).max() < 4
    assert search.transform(X).shape[1] == search.settled().n_components == fine.idxmin()


@needs_torch
def test_neither_ranking_nor_subjects_leak_into_the_inner_score():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 2)
    X = rng.normal(size=(60, 500))[groups] + 0.1 * rng.normal(size=(120, 500))
    search = DimensionSearch(ImportanceVAE(n_steps=10, random_state=0), 30, 3, 0, random_state=0)
    assert search.fit(X, groups % 2, groups).trials_["score"].mean() < 0.65


def test_rows_that_allow_no_fold_get_the_middle_dimension():
    y = np.arange(10) < 5
    search = DimensionSearch(PrincipalComponents()).fit(factors(10, 6)[0], y, groups=y)
    assert (search.n_components_, len(search.trials_)) == (3, 0)
