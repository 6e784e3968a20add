"""Rules for the probability from which a sample is called positive."""

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError

Rule = str | float


def check_rule(rule: Rule) -> tuple[str, float]:
    """A rule's kind (`youden`, `sensitivity`, `specificity` or `fixed`) and its level."""
    kind, _, level = str(rule).strip().lower().rpartition("=")
    if not kind and level == "youden":
        return "youden", np.nan
    try:
        value = float(level)
    except ValueError:
        value = np.nan
    if kind.strip() not in ("", "sensitivity", "specificity") or not 0 < value <= 1:
        raise InputError(
            f"--threshold {str(rule)!r} is not a rule. Use youden, sensitivity=0.9, specificity=0.9 "
            "or a probability such as 0.5; levels lie above 0 and up to 1."
        )
    return kind.strip() or "fixed", value


def describe_rule(rule: Rule) -> str:
    """The rule as a phrase that follows "the threshold was"."""
    kind, level = check_rule(rule)
    if kind == "fixed":
        return f"fixed in advance at {level:g}"
    aim = "to maximise Youden's index" if kind == "youden" else f"to reach a {kind} of {level:g}"
    return f"chosen within the training data {aim}"


def choose_threshold(
    probabilities: Array, y: Array, rule: Rule = "youden", weights: Array | None = None
) -> float:
    """The threshold that meets a rule, where `probability >= threshold` is called positive.

    It lies midway between two observed values. NaN rows are ignored; without both classes among the
    rest it is the prevalence, which is Youden's threshold for any calibrated model.
    """
    kind, level = check_rule(rule)
    if kind == "fixed":
        return level
    p, y = np.ravel(probabilities), np.asarray(y)
    weights = np.ones(len(y)) if weights is None else weights
    prevalence, scored = float(np.average(y, weights=weights)), np.isfinite(p) & (weights > 0)
    values, position = np.unique(p[scored], return_inverse=True)
    cases, controls = (np.bincount(position, (weights * (y == label))[scored]) for label in (1, 0))
    if not cases.any() or not controls.any():
        return prevalence
    cuts = np.r_[0, (values[:-1] + values[1:]) / 2, (values[-1] + 1) / 2]
    sensitivity = (cases.sum() - np.r_[0, cases.cumsum()]) / cases.sum()
    specificity = np.r_[0, controls.cumsum()] / controls.sum()
    if kind == "sensitivity":
        return float(cuts[sensitivity >= level - 1e-12][-1])
    if kind == "specificity":
        return float(cuts[specificity >= level - 1e-12][0])
    youden = (sensitivity + specificity)[1:-1]
    if not len(youden):
        return prevalence
    tied = cuts[1:-1][youden >= youden.max() - 1e-12]
    return float(tied[np.abs(tied - prevalence).argmin()])
