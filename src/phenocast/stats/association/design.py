"""What every feature is tested against, and the test of a batch of responses."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from phenocast._util.arrays import Array
from phenocast.stats.association import mixed
from phenocast.stats.association.cox import cox
from phenocast.stats.association.estimates import Estimates, moment_tails, t_tails


@dataclass(frozen=True)
class Design:
    """`y` is 0 or 1, a number, or a structured array of (event, time), in which only 1 is the event."""

    y: Array
    groups: Array  # each row's subject, as an integer
    covariates: Array | None = None  # rows x terms, with no intercept and no gaps

    @property
    def is_time(self) -> bool:
        return self.y.dtype.names is not None

    def take(self, rows: Array) -> Self:
        covariates = None if self.covariates is None else self.covariates[rows]
        return replace(self, y=self.y[rows], groups=self.groups[rows], covariates=covariates)

    def adjusting(self, term: Array) -> Self:
        return replace(self, covariates=np.column_stack([self._adjusters, term]))

    @cached_property
    def exposure(self) -> Array:
        """The outcome as one number a row. For a time to event, how many more events than were expected."""
        if not self.is_time:
            return self.y.astype(np.float64)
        order, time, event = self._by_time
        terms = np.column_stack([self._adjusters, np.zeros(len(order))])
        residuals = np.empty(len(order))
        residuals[order] = cox(terms[order], time, event, self.groups[order])[2]
        return residuals

    def test(self, responses: Array, doubt: Array | float = 0.0, is_guarded: bool = True) -> Estimates:
        """The outcome's effect on each of features x rows, NaN where a row does not count.

        `doubt` is a variance to add. A guarded p-value is the larger of the model's and of one that holds
        whatever the distribution: by permuting subjects, or else by their spread.
        """
        order, starts, terms, varies_within = self._layout
        responses, doubt = np.ascontiguousarray(responses[:, order]), doubt + np.zeros(len(responses))
        effect, se, df, score, skew, kurtosis, tails, n_subjects = mixed.fit(
            responses, terms, starts, varies_within, doubt
        )
        p = t_tails(effect / se, df)
        if is_guarded and varies_within:
            p = np.fmax(p, t_tails(score, n_subjects - 1))
        elif is_guarded:
            p = np.fmax.reduce([p, moment_tails(score, skew, kurtosis), tails])
        return Estimates(effect, se, df, np.minimum(p, 1))

    def hazard_ratios(self, responses: Array, tested: Estimates) -> Estimates:
        """The same tests, with the log hazard ratio per standard deviation as their effect."""
        order, time, event = self._by_time
        adjusters, groups = self._adjusters[order], self.groups[order]
        effect, se = np.full((2, len(responses)), np.nan)
        for feature in np.flatnonzero(~np.isnan(tested.p)):
            values = responses[feature, order]
            rows = ~np.isnan(values)
            if event[rows].any():
                terms = np.column_stack([adjusters[rows], _standardised(values[rows])])
                effect[feature], se[feature], _ = cox(terms, time[rows], event[rows], groups[rows])
        return Estimates(effect, se, np.full(len(effect), np.inf), np.where(np.isnan(se), np.nan, tested.p))

    @cached_property
    def _adjusters(self) -> Array:
        if self.covariates is None:
            return np.empty((len(self.y), 0))
        return _standardised(self.covariates[:, np.ptp(self.covariates, axis=0) > 1e-9])

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array, bool]:
        """Rows by subject, where each subject starts, the terms, and whether a subject's outcome varies."""
        order = np.argsort(self.groups, kind="stable")
        is_new, exposure = np.diff(self.groups[order]) != 0, self.exposure[order]
        terms = np.column_stack([np.ones(len(order)), self._adjusters[order], exposure - exposure.mean()])
        starts = np.r_[0, np.flatnonzero(is_new) + 1, len(order)]
        return order, starts, np.ascontiguousarray(terms), bool(np.diff(exposure)[~is_new].any())

    @cached_property
    def _by_time(self) -> tuple[Array, Array, Array]:
        status, time = (self.y[name] for name in self.y.dtype.names or ())
        order = np.argsort(-time, kind="stable")
        return order, time[order].astype(np.float64), (status[order] == 1).astype(np.float64)


def _standardised(values: Array) -> Array:
    return (values - values.mean(axis=0)) / values.std(axis=0)
