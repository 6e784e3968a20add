import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

from phenocast.steps.encode import OutcomeRates


def test_rates_match_scikit_learn_with_gaps_and_unseen_levels():
    rng = np.random.default_rng(0)
    X = rng.choice([*range(12), np.nan], (200, 1))
    new = np.array([[0], [11], [np.nan], [-1], [99]])
    for y in (rng.integers(2, size=200), rng.integers(3, size=200)):
        wanted = TargetEncoder(smooth=30).fit(X, y).transform(new)
        np.testing.assert_allclose(OutcomeRates((0,)).fit(X, y).transform(new), wanted)


def test_a_code_unique_to_a_subject_does_not_give_its_outcome_away():
    groups = np.repeat(np.arange(100), 4)
    X, y = groups[:, None] * 1.0, groups % 2
    step = OutcomeRates((0,), random_state=0)
    assert roc_auc_score(y, step.fit_transform(X, y, groups)[:, 0]) == 0.5
    assert roc_auc_score(y, step.transform(X)[:, 0]) == 1
