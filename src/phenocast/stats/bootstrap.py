"""Every metric under resampling of subjects. A resample is a count per subject, so no row is copied."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast.stats.ranking import Ranking
from phenocast.stats.recalibration import log_odds, recalibrate
from phenocast.stats.scored import Scored

Replicates = dict[str, Array]  # per metric: its value on the data, then on each resample
Measure = Callable[[Array], Replicates]

_BLOCK = 64
_WORK = 20_000_000  # predictions x resamples
_TINY = 1e-15


def resamples_for(n_predictions: int, most: int = 1000) -> int:
    """Fewer resamples for large cohorts. Intervals use only their spread, which 200 estimate to 5%."""
    return int(np.clip(_WORK // n_predictions, 200, most))


def bootstrap(scored: Scored, n_resamples: int, seed: int) -> Replicates:
    """All metrics. With three or more classes, each is also given per class, as `name/code`.

    Predictions of the same subjects get the same resamples from one seed, so differences are paired.
    """
    subject = np.unique(scored.subject, return_inverse=True)[1]
    measure = _two_classes(scored, subject) if scored.binary else _many_classes(scored, subject)
    return _replicate(measure, subject, n_resamples, seed)


def bootstrap_auroc(scored: Scored, n_resamples: int, seed: int, left_out: bool = False) -> Array:
    """Only the AUROC; with `left_out`, on the subjects that each resample missed."""
    subject = np.unique(scored.subject, return_inverse=True)[1]
    rankings = [Ranking(one.y, one.probability, subject, one.fold) for one in scored.against_rest()]

    def measure(counts: Array) -> Replicates:
        weights = (counts == 0).view(np.uint8) if left_out else counts
        return {"auroc": _macro([ranking.measure(weights)["auroc"] for ranking in rankings])}

    return _replicate(measure, subject, n_resamples, seed)["auroc"]


def subject_counts(n_subjects: int, n_resamples: int, seed: int) -> Iterator[Array]:
    """Blocks of subjects x resamples. The very first column is all ones: the data themselves."""
    rng = np.random.default_rng(seed)
    for start in range(0, n_resamples + 1, _BLOCK):
        counts = np.empty((min(_BLOCK, n_resamples + 1 - start), n_subjects), dtype=np.uint8)
        together = max(1, 2**16 // n_subjects)  # as many resamples as fit the processor's cache
        for first in range(0, len(counts), together):
            some = counts[first : first + together]
            drawn = rng.integers(n_subjects, size=some.shape)
            drawn += n_subjects * np.arange(len(some))[:, None]
            some[:] = np.bincount(drawn.ravel(), minlength=some.size).reshape(some.shape)
        if start == 0:
            counts[0] = 1
        yield np.ascontiguousarray(counts.T)


def _replicate(measure: Measure, subject: Array, n_resamples: int, seed: int) -> Replicates:
    with np.errstate(divide="ignore", invalid="ignore"):
        blocks = [measure(counts) for counts in subject_counts(subject.max() + 1, n_resamples, seed)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _totals(terms: list[Array], subject: Array) -> Callable[[Array], Array]:
    """A function from subject counts to each term's weighted sum."""
    owner = sparse.csr_array((np.ones(len(subject)), (subject, np.arange(len(subject)))))
    by_subject = owner @ np.column_stack(terms).astype(np.float64)

    def weighted(counts: Array) -> Array:
        chunks = (slice(start, start + 1024) for start in range(0, len(counts), 1024))
        return np.sum([by_subject[chunk].T @ counts[chunk].astype(np.float64) for chunk in chunks], axis=0)

    return weighted


def _two_classes(scored: Scored, subject: Array) -> Measure:
    y, p, called = scored.y, np.clip(scored.probability, _TINY, 1 - _TINY), scored.called
    by_repeat = Ranking(y, scored.probability, subject, scored.repeat)
    one_fold = np.array_equal(scored.fold, scored.repeat)
    by_fold = None if one_fold else Ranking(y, scored.probability, subject, scored.fold)

    # The calibration line is fitted once. A resample takes one Newton step from it, which needs only sums.
    x = log_odds(p)
    (intercept, _, shifted), (_, slope, line) = recalibrate(y, p, slope=False), recalibrate(y, p)
    spread = line * (1 - line)
    cells = [(y == truth) & (called == call) for truth in (0, 1) for call in (0, 1)]
    losses = [(p - y) ** 2, -np.log(np.where(y == 1, p, 1 - p))]
    newton = [
        y - shifted,
        shifted * (1 - shifted),
        y - line,
        (y - line) * x,
        spread,
        spread * x,
        spread * x**2,
    ]
    totals = _totals(cells + losses + newton, subject)

    def measure(counts: Array) -> Replicates:
        tn, fp, fn, tp, squares, logs, shift, shift_weight, g0, g1, h00, h01, h11 = totals(counts)
        n = tn + fp + fn + tp
        ranks = by_repeat.measure(counts)
        return {
            "auroc": (by_fold.measure(counts) if by_fold else ranks)["auroc"],
            "auprc": ranks["auprc"],
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "ppv": tp / (tp + fp),
            "npv": tn / (tn + fn),
            "accuracy": (tp + tn) / n,
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": _matthews(np.array([[tn, fp], [fn, tp]])),
            "ks": ranks["ks"],
            "brier": squares / n,
            "log_loss": logs / n,
            "calibration_slope": slope + (h00 * g1 - h01 * g0) / (h00 * h11 - h01**2),
            "calibration_intercept": intercept + shift / shift_weight,
        }

    return measure


def _many_classes(scored: Scored, subject: Array) -> Measure:
    per_class = [_two_classes(one, subject) for one in scored.against_rest()]
    k, y, p = len(per_class), scored.y, scored.probability
    cells = [(y == truth) & (scored.called == call) for truth in range(k) for call in range(k)]
    losses = [((p - np.eye(k)[y]) ** 2).sum(axis=1), -np.log(np.maximum(p[np.arange(len(y)), y], _TINY))]
    totals = _totals(cells + losses, subject)

    def measure(counts: Array) -> Replicates:
        classes = [one(counts) for one in per_class]
        sums = totals(counts)
        confusion, n = sums[:-2].reshape(k, k, -1), sums[:-2].sum(axis=0)
        return {
            **{name: _macro([one[name] for one in classes]) for name in classes[0]},
            "accuracy": np.trace(confusion) / n,
            "mcc": _matthews(confusion),
            "brier": sums[-2] / n,
            "log_loss": sums[-1] / n,
            **{f"{name}/{code}": one[name] for code, one in enumerate(classes) for name in one},
        }

    return measure


def _macro(values: list[Array]) -> Array:
    """The mean over the classes for which a metric is defined."""
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def _matthews(confusion: Array) -> Array:
    """From truth x call x resample counts; 0 where truths or calls never vary."""
    truths, calls, n = confusion.sum(axis=1), confusion.sum(axis=0), confusion.sum(axis=(0, 1))
    covariance = n * np.trace(confusion) - (truths * calls).sum(axis=0)
    variances = (n**2 - (truths**2).sum(axis=0)) * (n**2 - (calls**2).sum(axis=0))
    return np.where(variances > 0, covariance / np.sqrt(variances), 0)
