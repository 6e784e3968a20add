"""Scoring for two or more classes."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.base import Form
from phenocast.forms.compose import chain
from phenocast.stats.bootstrap import Measure, Replicates, totals_of
from phenocast.stats.calibration import fit_calibration
from phenocast.stats.intervals import AUROC_TRIALS, Interval, log_limits, share_limits, standard_error
from phenocast.stats.ranking import Ranking
from phenocast.stats.recalibration import log_odds, recalibrate
from phenocast.stats.scored import Scored
from phenocast.stats.scoring.base import Metric, Scoring
from phenocast.stats.thresholds import choose_threshold

_TINY = 1e-15


class ClassScoring(Scoring):
    """With three or more classes, each metric is also given per class, as `name/code`."""

    primary = "auroc"
    metrics: ClassVar = {
        "auroc": Metric("AUROC", "How often a case outranks a control; 0.5 is chance"),
        "calibration_slope": Metric(
            "Calibration slope", "Ideally 1; below it, probabilities are too extreme"
        ),
        "observed_expected": Metric(
            "Observed over expected", "Ideally 1; below it, probabilities are too high"
        ),
        "calibration_intercept": Metric(
            "Calibration intercept", "Ideally 0; below it, probabilities are too high"
        ),
        "brier": Metric("Brier score", "Squared error of the probabilities; lower is better"),
        "sensitivity": Metric("Sensitivity", "Share of cases that are found"),
        "specificity": Metric("Specificity", "Share of controls that are cleared"),
        "ppv": Metric("PPV", "Share of positive calls that are right"),
        "npv": Metric("NPV", "Share of negative calls that are right"),
        "auprc": Metric("Area under the PR curve", "Average PPV; the prevalence is chance"),
        "log_loss": Metric("Log loss", "Punishes confident mistakes; lower is better"),
        "accuracy": Metric("Accuracy", "Share of all calls that are right"),
        "f1": Metric("F1", "Harmonic mean of sensitivity and PPV"),
        "mcc": Metric("MCC", "Correlation of calls with the truth; 0 is chance"),
        "ks": Metric("Kolmogorov-Smirnov", "Widest gap between the classes' scores"),
    }
    minor = ("auprc", "log_loss", "accuracy", "f1", "mcc", "ks")

    @property
    def columns(self) -> list[str]:
        classes = self.spec.classes
        return ["probability"] if len(classes) == 2 else [f"probability_{name}" for name in classes]

    def calibrate(self, held_out: Array, y: Array, groups: Array | None, rule: str) -> tuple[Form, float]:
        form = fit_calibration(held_out, y, groups)
        return form, choose_threshold(form.apply(held_out), y, rule) if held_out.shape[1] == 1 else np.nan

    def as_fitted(
        self, own: Array, held_out: Array, y: Array, groups: Array | None, rule: str
    ) -> tuple[Form, float]:
        return chain(), choose_threshold(held_out, y, rule)

    def calls(self, predicted: Array, thresholds: Array) -> Array:
        return (predicted[:, 0] >= thresholds) * 1 if predicted.shape[1] == 1 else predicted.argmax(axis=1)

    def measure(self, scored: Scored, subject: Array) -> Measure:
        return _two_classes(scored, subject) if scored.binary else _many_classes(scored, subject)

    def measure_primary(self, scored: Scored, subject: Array) -> Callable[[Array], Array]:
        rankings = [Ranking(one.y, one.probability, subject, one.fold) for one in scored.against_rest()]
        return lambda counts: _macro([ranking.measure(counts)["auroc"] for ranking in rankings])

    def limits(self, scored: Scored, replicates: Replicates, reach: float) -> dict[str, Interval]:
        sizes = [_denominators(one) for one in scored.against_rest()]
        overall = {name: np.sum([size[name] for size in sizes], axis=0) for name in sizes[0]}
        everyone = np.array(scored.size())
        result = {}
        for key, values in replicates.items():
            name, _, code = key.partition("/")
            estimate, error = float(values[0]), standard_error(values)
            size = np.minimum((sizes[int(code)] if code else overall).get(name, everyone), 2 * everyone)
            if name.startswith("calibration"):
                low, high = estimate - reach * error, estimate + reach * error
            elif name in ("log_loss", "observed_expected"):
                low, high = log_limits(estimate, error, reach)
            elif name == "mcc":
                low, high = 2 * share_limits((estimate + 1) / 2, error / 2, reach, *size) - 1
            elif name == "brier":
                top = 1 if scored.binary or code else 2
                low, high = top * share_limits(estimate / top, error / top, reach, np.inf, size[1])
            else:
                low, high = share_limits(estimate, error, reach, *size)
            result[key] = Interval(estimate, float(low), float(high))
        return result

    def rankings(self, scored: Scored) -> list[tuple[Array, Array]]:
        return [(log_odds(one.probability), one.y) for one in scored.against_rest()]

    def fewest_subjects(self, scored: Scored) -> int:
        return min(scored.size(scored.y == label)[1] for label in np.unique(scored.y))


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
    totals = totals_of([*cells, p, *losses, *newton], subject)

    def measure(counts: Array) -> Replicates:
        tn, fp, fn, tp, expected, squares, logs, shift, shift_weight, g0, g1, h00, h01, h11 = totals(counts)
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
            "observed_expected": (tp + fn) / expected,
            "calibration_slope": slope + (h00 * g1 - h01 * g0) / (h00 * h11 - h01**2),
            "calibration_intercept": intercept + shift / shift_weight,
        }

    return measure


def _many_classes(scored: Scored, subject: Array) -> Measure:
    per_class = [_two_classes(one, subject) for one in scored.against_rest()]
    k, y, p = len(per_class), scored.y, scored.probability
    cells = [(y == truth) & (scored.called == call) for truth in range(k) for call in range(k)]
    losses = [((p - np.eye(k)[y]) ** 2).sum(axis=1), -np.log(np.maximum(p[np.arange(len(y)), y], _TINY))]
    totals = totals_of(cells + losses, subject)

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


def _denominators(scored: Scored) -> dict[str, Array]:
    """For metrics that do not rest on everyone: the most trials they can be worth, and their subjects."""
    cases, controls, positive, negative = (
        np.array(scored.size(among))
        for among in (scored.y == 1, scored.y == 0, scored.called == 1, scored.called == 0)
    )
    pairs = cases * controls / (cases + controls)
    return {
        "auroc": AUROC_TRIALS * pairs,
        "auprc": AUROC_TRIALS * pairs,
        "ks": 2 * pairs,
        "sensitivity": cases,
        "specificity": controls,
        "ppv": positive,
        "npv": negative,
        "f1": cases + positive,
    }
