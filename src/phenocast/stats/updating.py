"""Recalibration to a new site: a shift of a model's last score and, if the data call for it, a new slope."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast.data.outcome import Outcome, OutcomeSpec, happened_by
from phenocast.forms.base import Form
from phenocast.forms.compose import Chain, chain
from phenocast.forms.linear import Linear, Link
from phenocast.forms.outcomes import Incidence, Quantity
from phenocast.stats import influence, splits
from phenocast.stats.censoring import FollowUp
from phenocast.stats.intervals import Interval
from phenocast.stats.scoring.continuous import error_limits, scaled

FEWEST_FOR_SLOPE = 15  # subjects with the rarer outcome
_FEWEST_FOR_INTERVAL = 40
_SIGNIFICANT = 3.84 / 2  # a gain in log-likelihood, at the 5% level
_SHIFT_PRIOR, _SLOPE_PRIOR = 4.0, 1.0  # standard deviations, wide enough only to keep estimates finite
_FOLDS, _REPEATS, _MOST_ROWS_TO_REPEAT = 5, 4, 2000


class Change(NamedTuple):
    """New scores are `center` + `shift` + `slope` x (score - `center`)."""

    center: Array
    shift: Array
    slope: float = 1.0


@dataclass(frozen=True)
class Site:
    """A model cut before its last step, with a new site's scores at that point and their outcomes."""

    head: Chain
    tail: Chain
    spec: OutcomeSpec
    scores: Array
    y: Array
    subject: Array
    horizon: float  # by which a time to event is judged

    @classmethod
    def of(cls, form: Form, spec: OutcomeSpec, X: Matrix, outcome: Outcome, subject: Array) -> Self:
        steps = chain(form).steps
        cut = max(i for i, step in enumerate(steps) if isinstance(step, Link | Incidence | Quantity))
        head = Chain(steps[:cut])
        kind = _Numbers if isinstance(steps[cut], Quantity) else cls
        horizon, *_ = *spec.horizons, *outcome.spec.horizons, np.nan
        return kind(head, Chain(steps[cut:]), spec, head.apply(X), outcome.y, subject, horizon)  # type: ignore[return-value]

    def take(self, rows: Array) -> Self:
        return replace(self, scores=self.scores[rows], y=self.y[rows], subject=self.subject[rows])

    def truth(self) -> tuple[Array, Array]:
        """Class codes and their weights."""
        if not self.y.dtype.names:
            return self.y, np.ones(len(self.y))
        return happened_by(self.y, self.horizon) * 1, FollowUp(self.y).weights(self.y, self.horizon)

    def headline(self, predicted: Array) -> Array:
        """Of the model's outputs, those that are judged."""
        return predicted[:, 1:2] if self.spec.horizons else predicted

    def fewest(self) -> int:
        codes, weights = self.truth()
        present = (self.subject[(codes == code) & (weights > 0)] for code in range(max(codes.max() + 1, 2)))
        return min(len(np.unique(subjects)) for subjects in present)

    def best_change(self) -> Change:
        """A closed test (Vergouwe et al. 2017): the slope changes only if that fits significantly better."""
        width = self.scores.shape[1] if self.spec.kind == "multiclass" else 1
        center, per_row = self.scores.mean(axis=0)[:width], len(np.unique(self.subject)) / len(self.y)
        truth = self.truth()

        def change(x: Array) -> Change:
            return Change(center, x[:width] * self._unit(), float(np.exp(x[width:].sum())))

        def surprise(x: Array) -> float:
            prior = ((x[:width] / _SHIFT_PRIOR) ** 2).sum() + ((x[width:] / _SLOPE_PRIOR) ** 2).sum()
            return (per_row * self._loss(change(x), *truth) + prior / 2) / len(self.y)

        shifted = minimize(surprise, np.zeros(width), tol=1e-7)
        if self.fewest() >= FEWEST_FOR_SLOPE:
            turned = minimize(surprise, np.r_[shifted.x, 0], tol=1e-7)
            if (shifted.fun - turned.fun) * len(self.y) > _SIGNIFICANT:
                return change(turned.x)
        return change(shifted.x)

    def changed(self, change: Change) -> Chain:
        """What takes the place of `tail`."""
        (center, shift, slope), (last, *rest) = change, self.tail.steps
        if isinstance(last, Incidence):  # the event's own hazard changes, about the site's mean score
            slopes, hazards = last.slopes.copy(), last.hazards.copy()
            hazards[:, 0] *= np.exp(shift + (1 - slope) * slopes[:, 0] * (center - last.centers[0]))
            slopes[:, 0] *= slope
            return chain(replace(last, slope=last.slope * slope, slopes=slopes, hazards=hazards))
        line = Linear(slope * np.eye(len(center)), center + shift - slope * center, center)
        return chain(line, last, *rest)

    def form(self, change: Change) -> Chain:
        """The whole model. A new line joins the one before it, so an equation stays one sum."""
        *front, before = self.head.steps
        first, *rest = self.changed(change).steps
        if isinstance(first, Linear) and isinstance(before, Linear):
            intercept = first.apply(before.intercept[None])[0]
            return chain(
                *front, replace(before, weights=before.weights @ first.weights, intercept=intercept), *rest
            )
        return chain(self.head, first, *rest)

    def moved_threshold(self, change: Change, threshold: float) -> float:
        """The probability at which the changed model calls the same people."""
        scores = np.tile(self.scores.mean(axis=0), (20_001, 1))
        scores[:, 0] += np.linspace(-30, 30, len(scores))
        before, after = (
            self.headline(tail.apply(scores))[:, 0] for tail in (self.tail, self.changed(change))
        )
        return float(np.interp(threshold, before, after))

    def held_out_errors(self, seed: int) -> tuple[float, float, Interval]:
        """The mean squared error before and after, and the gain. Each fold is updated from the others."""
        repeats = _REPEATS if len(self.y) <= _MOST_ROWS_TO_REPEAT else 1
        (truth, weights), after = self.truth(), np.zeros(len(self.y))
        for repeat in range(repeats):
            # Not stratified: folds that share one prevalence would flatter an intercept fitted to it.
            for train, test in splits.subject_folds(
                np.zeros(len(self.y)), self.subject, _FOLDS, seed + repeat
            ):
                part = self.take(train)
                predicted = part.changed(part.best_change()).apply(self.scores[test])
                after[test] += self._squared_errors(predicted, truth[test]) / repeats
        before = self._squared_errors(self.tail.apply(self.scores), truth)
        gain = influence.ratio(weights * (before - after), weights)
        reach = 1.96 * gain.error(self.subject)
        first, second = (float(np.average(errors, weights=weights)) for errors in (before, after))
        return first, second, Interval(gain.value, gain.value - reach, gain.value + reach)

    def _unit(self) -> float:
        return 1.0

    def _loss(self, change: Change, codes: Array, weights: Array) -> float:
        shares = per_class(self.headline(self.changed(change).apply(self.scores)))
        surprises = -np.log(np.maximum(shares[np.arange(len(codes)), codes], 1e-300))
        return float(weights @ surprises * np.count_nonzero(weights) / max(weights.sum(), 1e-300))

    def _squared_errors(self, predicted: Array, truth: Array) -> Array:
        shares = self.headline(predicted)
        if shares.shape[1] == 1:
            return (shares[:, 0] - truth) ** 2
        return ((shares - np.eye(shares.shape[1])[truth]) ** 2).sum(axis=1)


class _Numbers(Site):
    """For a continuous outcome the line is fitted on the modelled scale, and the interval made afresh."""

    @property
    def _last(self) -> Quantity:
        return self.tail.steps[0]  # type: ignore[return-value]

    def headline(self, predicted: Array) -> Array:
        return predicted[:, :1]

    def fewest(self) -> int:
        return len(np.unique(self.subject))

    def changed(self, change: Change) -> Chain:
        form, scores = self._line(change), self.scores[:, 0]
        if form.power != 1:
            middles = form.unscaled(form.middle(scores))
            form = replace(form, factor=float((self.y + form.shift).sum() / middles.sum()))
        if (n := self.fewest()) >= _FEWEST_FOR_INTERVAL:
            errors = self._errors(form) / form.width(scores) * np.sqrt((n + 2) / (n - 2))
            form = replace(form, errors=error_limits(errors, np.unique(self.subject, return_inverse=True)[1]))
        return chain(form)

    def _line(self, change: Change) -> Quantity:
        last, shift = self._last, float(change.shift[0])
        level = last.level + shift + (1 - change.slope) * last.slope * (float(change.center[0]) - last.center)
        ceiling = None if last.ceiling is None else last.ceiling + max(shift, 0)
        return replace(last, level=level, slope=last.slope * change.slope, ceiling=ceiling)

    def _errors(self, form: Quantity) -> Array:
        return scaled(self.y, form.power, form.shift) - form.middle(self.scores[:, 0])

    def _unit(self) -> float:
        return float(np.sqrt(np.mean(self._errors(self._last) ** 2))) or 1.0

    def _loss(self, change: Change, codes: Array, weights: Array) -> float:
        return len(self.y) / 2 * float(np.log(np.mean(self._errors(self._line(change)) ** 2) + 1e-300))

    def _squared_errors(self, predicted: Array, truth: Array) -> Array:
        return (predicted[:, 0] - truth) ** 2
