"""What each predictor does in a prespecified regression: ratios, curves and coefficients."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array, dense
from phenocast.data.exhibits import Exhibit
from phenocast.forms.compose import chain
from phenocast.forms.outcomes import Quantity
from phenocast.models.equation_terms import Term, landmarks
from phenocast.recipes.base import Fitted
from phenocast.stats.intervals import Interval

_EFFECTS = {"binary": "Odds ratio", "time": "Hazard ratio", "continuous": "Difference"}
_MOST_CURVES = 12
_SEPARATED = 20.0  # an interval wider than this in log ratios says that the likelihood has no maximum


def effects(fitted: Fitted) -> list[Exhibit]:
    shown = _Effects(fitted)
    return [shown.table(), *shown.curves(), *shown.coefficients()]


class _Effects:
    def __init__(self, fitted: Fitted) -> None:
        self.model, self.schema, self.X = fitted.estimator, fitted.plan.schema, dense(fitted.X)
        self.basis, self.subject = self.model.basis_, fitted.cohort.groups
        self.kind = fitted.plan.outcome.kind
        self.effect, self.is_ratio = _EFFECTS[self.kind], self.kind != "continuous"
        last = chain(fitted.form).steps[-1] if fitted.form else None
        if isinstance(last, Quantity) and last.power != 1:
            self.effect = f"Difference in {last.scale}"
        repeated = self.subject.max() + 1 < len(self.subject)
        self.limits = "95% intervals" + " that count each subject once" * int(repeated)

    def table(self) -> Exhibit:
        rows: list[dict[str, Any]] = []
        for j, name in enumerate(self.schema.names):
            tests = {"p": self._test(j), "Curvature p": self._test(j, "spline")}
            for comparison, value, against in self._comparisons(j):
                (interval,), (used,) = self._contrasts(j, np.array([value]), against)
                row = {"Predictor": name, "Comparison": comparison, **self._columns(interval)}
                rows.append(row | ({"In the equation": used} if self.model.shrinkage else {}) | tests)
                tests = {}
        caption = (
            f"Each with the other predictors held fixed, from the unshrunk fit, with {self.limits}. A number "
            "is compared at its quartiles. p tests all of a predictor's terms. These are associations, not "
            "causes."
        )
        if self.model.estimates_ is None:
            caption = (
                f"{self.model.n_events_} events are too few for an unshrunk fit, so there are no intervals."
            )
        elif self.is_ratio and any(np.isnan(row[self.effect]) for row in rows):
            caption += " A dash marks a ratio that the data cannot bound."
        if self.kind == "time":
            caption += " Hazards are taken to be proportional, and any competing event censors."
        if self.model.shrinkage:
            caption += (
                f" The equation's {len(self.basis.terms)} terms are shrunk to {self.model.freedom_:.1f} "
                "degrees of freedom."
            )
        table = pd.DataFrame(rows).dropna(axis=1, how="all")
        return Exhibit(
            "effects",
            f"{self.effect}s" if self.is_ratio else self.effect,
            caption,
            table,
            is_whole=True,
        )

    def curves(self) -> list[Exhibit]:
        y = f"Log {self.effect.lower()}" if self.is_ratio else self.effect
        parts = []
        for j, column in enumerate(self.schema.columns):
            x = self.X[:, j]
            if column.type == "category" or len(np.unique(x[~np.isnan(x)])) < 3:
                continue
            low, high = landmarks(x, self.subject, [0.025, 0.975])
            values = np.linspace(low, high, 41)
            intervals, used = self._contrasts(j, values, self.basis.usual[j], ratios=False)
            shown = {
                "Predictor": column.name,
                "Value": 1970 + values / 365.2425 if column.type == "date" else values,
            }
            unshrunk = pd.DataFrame(intervals, columns=[y, "low", "high"]).assign(**shown, Fit="Unshrunk")
            lines = [
                unshrunk.dropna(),
                *[pd.DataFrame({**shown, y: used, "Fit": "In the equation"})] * self.model.shrinkage,
            ]
            parts.append((np.ptp(used), pd.concat(lines)))
        if not parts:
            return []
        strongest = [part for _, part in sorted(parts, key=lambda part: -part[0])[:_MOST_CURVES]]
        caption = (
            f"Against each predictor's median, over the middle 95% of its values, with {self.limits}."
            + f" The {_MOST_CURVES} strongest are shown." * (len(parts) > _MOST_CURVES)
        )
        table = pd.concat(strongest)[["Predictor", "Fit", "Value", y, "low", "high"]]
        title = "Each predictor's curve"
        return [
            Exhibit(
                "effect-curves",
                title,
                caption,
                table,
                "line",
                "Value",
                y,
                "Fit",
                "low",
                "high",
                panel="Predictor",
                reference=0.0,
            )
        ]

    def coefficients(self) -> list[Exhibit]:
        if (estimates := self.model.estimates_) is None:
            return []
        names = ["Intercept", *map(self._name, self.basis.terms)]
        table = pd.DataFrame(estimates.intervals(), columns=["Coefficient", "Low", "High"])
        table.insert(1, "Standard error", estimates.errors)
        table.insert(0, "Term", names)
        order = np.argsort([-1, *(term.column for term in self.basis.terms)], kind="stable")
        table = table.iloc[order[self.kind == "time" :]]
        knots = "; ".join(
            f"{self.schema.names[j]}: {', '.join(map(str, k))}" for j, k in self.basis.knots.items()
        )
        caption = f"The unshrunk fit, with {self.limits}. A term that the others determine is left out."
        if knots:
            caption += f" Spline terms are those of R's rms::rcs, with knots at {knots}."
        kept = table[table["Standard error"] > 0]
        return [
            Exhibit(
                "unshrunk-coefficients",
                "Coefficients",
                caption,
                kept,
                is_whole=True,
            )
        ]

    def _value(self, j: int, value: float) -> str:
        column = self.schema.columns[j]
        if np.isnan(value) or column.levels:
            return "missing" if np.isnan(value) else column.levels[int(value)]
        return str(np.datetime64(round(value), "D")) if column.type == "date" else f"{value:.10g}"

    def _name(self, term: Term) -> str:
        name = self.schema.names[term.column]
        if term.kind == "spline":
            return name + "'" * (1 + list(self.basis.knots[term.column]).index(term.at))
        return name if term.kind == "linear" else f"{name} = {self._value(term.column, term.at)}"

    def _comparisons(self, j: int) -> Iterator[tuple[str, float, float]]:
        x, usual = self.X[:, j], self.basis.usual[j]
        pairs = [
            (term.at, usual)
            for term in self.basis.terms
            if term.column == j and term.kind != "spline" and term.kind != "linear"
        ]
        if not self.schema.columns[j].levels and not np.isnan(x).all():
            for tail in (0.25, 0.05, 0.0):  # the quartiles of a rare marker are both 0
                low, high = landmarks(x, self.subject, [tail, 1 - tail])
                if low < high:
                    pairs.insert(0, (high, low))
                    break
        for pair in pairs:
            yield " against ".join(self._value(j, value) for value in pair), *pair

    def _contrasts(
        self, j: int, values: Array, against: float, ratios: bool = True
    ) -> tuple[list[Interval], Array]:
        """The unshrunk effects of some values of a predictor against another, and the equation's."""
        rows = np.tile(self.basis.usual, (len(values) + 1, 1))
        rows[:, j] = np.r_[values, against]
        design = self.basis.design(rows)
        change, estimates = design[:-1] - design[-1], self.model.estimates_
        found = np.full((len(values), 3), np.nan)
        if estimates and estimates.errors[1:][change.any(axis=0)].all():
            found = np.array(estimates.mapped(np.c_[np.zeros(len(values)), change]).intervals())
        if self.is_ratio:
            found[found[:, 2] - found[:, 1] > _SEPARATED] = np.nan
        scale: Any = np.exp if ratios and self.is_ratio else np.asarray
        return [Interval(*row) for row in scale(found)], scale(change @ self.model.coef_)

    def _columns(self, interval: Interval) -> dict[str, float]:
        return dict(zip((self.effect, f"{self.effect} low", f"{self.effect} high"), interval, strict=True))

    def _test(self, j: int, kind: str = "") -> float:
        if (estimates := self.model.estimates_) is None:
            return np.nan
        own = np.array([False, *(t.column == j and kind in ("", t.kind) for t in self.basis.terms)])
        return estimates.mapped(np.eye(len(own))[own & (estimates.errors > 0)]).p_value()
