"""The model against an existing score on the same rows, and what it adds to that score."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from phenocast._util.arrays import Array
from phenocast.data.exhibits import Exhibit
from phenocast.evaluation.assessment.performance import as_json, columns
from phenocast.evaluation.assessment.view import View
from phenocast.stats import benefit, splits
from phenocast.stats.bootstrap import resamples_for
from phenocast.stats.intervals import Interval
from phenocast.stats.losses import Loss
from phenocast.stats.newton import Newton
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap_primary, difference, scoring_of, t_quantile

_FOLDS = 5


@dataclass(frozen=True)
class Comparison:
    exhibits: list[Exhibit]
    summary: dict[str, Any]

    @classmethod
    def of(cls, view: View, name: str, values: Array, optimism: float, seed: int) -> Self:
        """`values` has each sample's existing score, or NaN. `optimism` is that of choosing the recipe."""
        model = view.winner.scored
        model = model.where(np.isfinite(values[model.row]))
        scoring, inflation, given = view.scoring, view.winner.inflation, values[model.row]
        existing, sign = _best_scale(given, model)
        own = _best_scale(scoring.rankings(model)[0][0], model, oriented=True)[0]
        alone, both = _refitted(existing, model, seed), _refitted(np.hstack([existing, own]), model, seed)
        ranked = alone
        if view.thresholded:  # discrimination needs only an order, which no refit should disturb
            order = np.array(alone.predicted)
            order.reshape(len(order), -1)[:, 0] = existing[:, 0]
            ranked = replace(alone, predicted=order)

        draws = resamples_for(len(model))
        theirs, ours, joint = (bootstrap_primary(each, draws, seed) for each in (ranked, model, both))
        ours, joint = ours - optimism, joint - optimism
        reach = t_quantile(model)
        labels = {"existing": name, "model": "The model", "combined": f"{name} and the model"}
        scores = {
            key: scoring.limits(model, {scoring.primary: draw}, reach * wider)[scoring.primary]
            for key, draw, wider in zip(labels, (theirs, ours, joint), (1, inflation, inflation), strict=True)
        }
        gain, added = (difference(model, draw, theirs, inflation) for draw in (ours, joint))
        gains = (Interval(np.nan, np.nan, np.nan), gain, added)
        rows = [
            {"Predictor": labels[key], **columns(scoring.name, score), **columns(f"Gain over {name}", over)}
            for (key, score), over in zip(scores.items(), gains, strict=True)
        ]

        n_samples, n_subjects = model.size()
        lacking = view.winner.scored.size()[0] - n_samples
        caption = (
            f"On the same {n_samples:,} samples{f' ({lacking:,} more lack {name})' * bool(lacking)}, with "
            f"paired 95% intervals. {'Higher' if sign > 0 else 'Lower'} {name} goes with a higher outcome or "
            "risk. The last row is what the model adds: a regression on both, fitted without the fold that "
            "it scores."
        )
        exhibits = [Exhibit("compare", f"Against {name}", caption, pd.DataFrame(rows))]
        sentence = (
            f"Against {name} ({scoring.name} {scores['existing'].estimate:.2f}) on the same samples, the "
            f"model gains {gain.text(signed=True)}; added to {name}, it gains {added.text(signed=True)}."
        )
        summary = {
            "column": name,
            "samples": n_samples,
            "subjects": n_subjects,
            "metric": scoring.primary,
            **{key: as_json(one) for key, one in (scores | {"gain": gain, "added": added}).items()},
            "text": sentence,
        }
        if view.thresholded:
            lines = {labels["model"]: view.two_classes(model), labels["combined"]: view.two_classes(both)}
            bases = {name: view.two_classes(alone).probability}
            if sign > 0 and given.min() >= 0 and given.max() <= 1 and len(np.unique(given)) > 2:
                bases[f"{name} as given"] = given
            exhibits += _net_benefit(lines, bases, reach * inflation)
            if 0 < view.threshold < 1:
                at = np.array([view.threshold])
                (found,) = benefit.net_benefit(lines[labels["model"]], at, reach * inflation, bases[name])
                summary["net_benefit_gain"] = {"threshold": view.threshold, **as_json(found)}
        return cls(exhibits, summary)


def _net_benefit(lines: dict[str, Scored], bases: dict[str, Array], reach: float) -> list[Exhibit]:
    x, y = "Threshold probability", "Gain in net benefit"
    thresholds = benefit.plausible_thresholds(next(iter(lines.values())).prevalence)
    name, *as_given = bases
    pairs = [(label, name) for label in lines] + [(next(iter(lines)), base) for base in as_given]
    table = pd.concat(
        pd.DataFrame(
            benefit.net_benefit(lines[label], thresholds, reach, bases[base]), columns=[y, "low", "high"]
        ).assign(**{"Policy": label if base == name else f"{label}, over {base}", x: thresholds})
        for label, base in pairs
    )[["Policy", x, y, "low", "high"]]
    caption = (
        f"Paired differences with 95% bands; above 0 is better than acting on {name}. That score was turned "
        "into a risk for this cohort, without the fold that it scores, so it is at its best."
    )
    title = f"Net benefit over {name}"
    return [
        Exhibit(
            "compare-net-benefit", title, caption, table, "line", x, y, "Policy", "low", "high", reference=0.0
        )
    ]


def _target(scored: Scored) -> Array:
    return scoring_of(scored.spec).targets(scored.y)[0]


def _line(Z: Array, loss: Loss) -> Newton:
    fit = Newton(Z, loss, "l2")
    fit.advance(0.1 / len(Z))  # only enough to stay finite where a score separates the classes
    return fit


def _best_scale(values: Array, scored: Scored, oriented: bool = False) -> tuple[Array, float]:
    """A standardised column that rises with the outcome, and the sign that made it so.

    It is the values or their normal scores, whichever fit better: many tests are far from linear in risk.
    """
    ranks = ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values))
    loss, fits = Loss.of(_target(scored)), []
    for column in (values, ranks):
        z = ((column - column.mean()) / (column.std() or 1))[:, None]
        fit = _line(z, loss)
        sign = 1.0 if oriented or fit.slopes[0] >= 0 else -1.0
        fits.append((loss.value(z * fit.slopes + fit.intercept), sign * z, sign))
    return min(fits, key=lambda fit: fit[0])[1:]


def _refitted(Z: Array, scored: Scored, seed: int) -> Scored:
    """Calibrated predictions from a regression on `Z`, each fitted without its own fold."""
    scoring, predicted = scoring_of(scored.spec), np.empty((len(Z), scored.predicted.size // len(Z)))
    for repeat in np.unique(scored.repeat):
        entries = np.flatnonzero(scored.repeat == repeat)
        part = scored.where(entries)
        tests = [np.flatnonzero(part.fold == fold) for fold in np.unique(part.fold)]
        if len(tests) == 1:  # a holdout, or an external cohort
            tests = [test for _, test in splits.subject_folds(part.y, part.subject, _FOLDS, seed)]
        for test in tests:
            train = np.delete(entries, test)
            loss = Loss.of(_target(training := scored.where(train)))
            fit = _line(Z[train], loss)
            outputs = loss.link.apply(Z @ np.maximum(fit.slopes, 1e-6)[:, None] + fit.intercept)
            tail = scoring.calibrate(outputs[train], training.y, training.subject, "0.5")[0]
            predicted[entries[test]] = tail.apply(outputs[entries[test]])
    return replace(scored, predicted=predicted.reshape(scored.predicted.shape))
