import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics

from phenocast.stats.scored import Scored
from phenocast.stats.subsamples import plain_metrics, subsample_metrics


def predictions(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    return y, (0.3 * y + 0.7 * rng.random(n_rows)).round(2)


def test_metrics_match_scikit_learn_and_scipy():
    y, p = predictions(200)
    called = p >= 0.5
    assert plain_metrics(Scored.of(y, p)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, called),
            "precision": metrics.precision_score(y, called),
            "recall": metrics.recall_score(y, called),
            "f1": metrics.f1_score(y, called),
            "auroc": metrics.roc_auc_score(y, p),
            "ks": ks_2samp(p[y == 1], p[y == 0]).statistic,
        }
    )


@pytest.mark.parametrize("copies", [1, 5])
def test_the_spread_is_hypergeometric_in_subjects_not_rows(copies):
    y, p = predictions(200)
    groups = np.tile(np.arange(200), copies)
    accuracy = subsample_metrics(Scored.of(y[groups], p[groups], groups), 50, 400, seed=0)["accuracy"]
    share = ((p >= 0.5) == y).mean()
    assert accuracy.mean() == pytest.approx(share, abs=0.01)
    assert accuracy.std() == pytest.approx(np.sqrt(share * (1 - share) / 50 * 150 / 199), rel=0.12)


def test_a_draw_of_one_class_has_no_auroc():
    assert subsample_metrics(Scored.of(*predictions(10)), 1, 3, seed=0)["auroc"].isna().all()
