"""The terms of a prespecified regression. They depend on the outcome only through the size of the sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from phenocast._util.arrays import Array
from phenocast.data.columns import FEWEST_TO_NAME
from phenocast.forms.base import Form
from phenocast.forms.columns import Fill, Indicators, Take
from phenocast.forms.compose import Beside, chain
from phenocast.forms.cubes import Cubes

# Harrell's quantiles, by the number of knots (Regression Modeling Strategies, section 2.4).
KNOT_QUANTILES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}
EVENTS_PER_TERM = 10
_EVENTS_FOR_FIVE_KNOTS = 1000
_FEWEST_VALUES = 10  # a number with fewer distinct values stays a straight line
_FEWEST_GAPS = 10  # subjects, for "missing" to get a term of its own


class Term(NamedTuple):
    column: int
    kind: Literal["linear", "spline", "level", "missing"]
    at: float = np.nan  # a spline term's first knot, or a level's code


@dataclass(frozen=True, eq=False)
class Basis:
    """`pieces` gives values, cubes and indicators, and `mixing` (pieces x terms) makes terms of those."""

    terms: tuple[Term, ...]
    pieces: Form
    mixing: Array
    knots: dict[int, Array]
    usual: Array  # per column: what fills a number's gaps, or the reference level of a category

    @classmethod
    def of(
        cls, X: Array, categorical: Sequence[int], subject: Array, n_events: int, n_knots: int | None
    ) -> Self:
        """With no `n_knots`, the most that leave `EVENTS_PER_TERM` events for each term."""
        numeric = [j for j in range(X.shape[1]) if j not in categorical]
        seen = {j: np.sort(X[:, j])[: np.count_nonzero(~np.isnan(X[:, j]))] for j in numeric}
        usual, marks = np.zeros(X.shape[1]), []
        for j, x in enumerate(X.T):
            if j in categorical:
                usual[j], *others = _common_levels(x, subject)
                marks += [Term(j, "missing" if np.isnan(level) else "level", level) for level in others]
            elif len(seen[j]):
                usual[j] = landmarks(x, subject, [0.5])[0]
                marks += [Term(j, "missing")] * (len(np.unique(subject[np.isnan(x)])) >= _FEWEST_GAPS)

        curved = [j for j in numeric if np.count_nonzero(np.diff(seen[j])) + 1 >= _FEWEST_VALUES]
        if n_knots is None:
            spare = n_events / EVENTS_PER_TERM - len(numeric) - len(marks)
            n_knots = min(2 + int(spare // max(len(curved), 1)), 4 + (n_events >= _EVENTS_FOR_FIVE_KNOTS))
        knots = {j: _knots(seen[j], n_knots) for j in curved if n_knots in KNOT_QUANTILES}
        knots = {j: found for j, found in knots.items() if len(found) >= 3}

        fill, bent = Fill(np.nan_to_num(usual)), [(j, knot) for j in knots for knot in knots[j]]
        pieces = (
            chain(fill, Take(np.array(numeric, dtype=np.intp))),
            chain(fill, Cubes(np.array([j for j, _ in bent], dtype=np.intp), np.array([k for _, k in bent]))),
            Indicators(np.array([m.column for m in marks], dtype=np.intp), np.array([m.at for m in marks])),
        )
        mixing = block_diag(np.eye(len(numeric)), *map(_restriction, knots.values()), np.eye(len(marks)))
        splines = [Term(j, "spline", knot) for j in knots for knot in knots[j][:-2]]
        terms = (*(Term(j, "linear") for j in numeric), *splines, *marks)
        return cls(terms, Beside(pieces), mixing, knots, usual)

    def design(self, X: Array) -> Array:
        return self.pieces.apply(X) @ self.mixing


def _restriction(knots: Array) -> Array:
    """Cubes x terms, for a spline that is straight beyond its outer knots. It is scaled as in R's rms."""
    *inner, before, last = knots
    tails = np.array([np.subtract(inner, last), np.subtract(before, inner)]) / (last - before)
    return np.vstack([np.eye(len(inner)), tails]) / (last - knots[0]) ** 2


def _common_levels(codes: Array, subject: Array) -> list[float]:
    """The commonest level, then the others that enough subjects have. Missing may be one, but not first."""
    levels, place = np.unique(codes, return_inverse=True)
    counts = np.bincount(np.unique(subject * len(levels) + place) % len(levels))
    reference = np.where(np.isnan(levels), 0, counts).argmax()
    return [levels[reference], *np.delete(levels, reference)[np.delete(counts, reference) >= FEWEST_TO_NAME]]


def _knots(values: Array, n_knots: int) -> Array:
    """Round numbers near the quantiles. None is a value of the data, and each has data on both sides."""
    quantiles = KNOT_QUANTILES[n_knots]
    wanted = np.quantile(values, quantiles)
    if len(np.unique(wanted)) < n_knots:  # many ties, as at a detection limit: so count that value once
        distinct, counts = np.unique(values, return_counts=True)
        tied = counts > len(values) / 20
        wanted = np.quantile(np.repeat(distinct, np.where(tied, 1, counts)), quantiles)
    wanted = np.unique(wanted)
    if len(wanted) < 3:
        return wanted[:0]
    room = np.minimum(np.r_[np.diff(wanted), np.inf], np.r_[np.inf, np.diff(wanted)])
    knots = np.unique([_apart(knot, gap, values) for knot, gap in zip(wanted, room, strict=True)])
    return knots[(knots > values.min()) & (knots < values.max())]


def landmarks(x: Array, subject: Array, quantiles: Sequence[float]) -> Array:
    """Quantiles that may be shown: each is a value that many subjects share, or else nobody's."""
    values = np.sort(x[~np.isnan(x)])
    spread = np.ptp(np.quantile(values, [0.25, 0.75])) or np.ptp(values) or abs(values[0]) or 1
    found = np.quantile(values, quantiles, method="nearest")
    shared = [len(np.unique(subject[x == each])) >= FEWEST_TO_NAME for each in found]
    return np.array([v if kept else _apart(v, spread, values) for v, kept in zip(found, shared, strict=True)])


def _apart(near: float, room: float, values: Array) -> float:
    """A number with few digits, well within `room` of `near`, that is none of the sorted values."""
    digits = 1 - int(np.floor(np.log10(room / 2)))
    found = round(float(near), digits - 1)
    if abs(found - near) > room / 20:
        found = round(float(near), digits)
    inward = 1 if found < values.mean() else -1
    for extra in range(digits, digits + 12):
        place = int(np.searchsorted(values, found))
        if not np.isclose(values[max(place - 1, 0) : place + 1], found, rtol=1e-12, atol=0).any():
            break
        found = round(found + inward * 5 * 10.0 ** -(extra + 1), extra + 1)
    return found
