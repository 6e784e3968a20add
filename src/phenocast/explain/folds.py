"""What one fold's model makes of a sample of its held-out rows."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.stats import rankdata

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.data.schema import Schema
from phenocast.explain.attribution import Method, Scale, explainer, raw_score
from phenocast.explain.coefficients import coefficients
from phenocast.explain.features import in_proportions
from phenocast.forms.base import Form

# Over a whole run, whose folds share a budget of 1.
_SECONDS = 1.0
_MOST_ROWS = 1000
_LEAST_EXACT_ROWS, _LEAST_SAMPLED_ROWS = 120, 40
# In one fold.
_MOST_CELLS = 1 << 22
_BACKGROUND_ROWS = 32
_PLOTTED_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class FoldExplanation:
    """Summaries for every feature that the model reads, and single contributions for the leading ones."""

    methods: tuple[Method, ...]
    scale: Scale
    n_held_out: int
    columns: Array  # positions in the schema's matrix
    size: Array  # columns x outputs: the mean absolute contribution
    direction: Array  # columns x outputs: how contributions correlate with the ranks of values, or NaN
    gain: Array  # per column
    plotted: Array  # the leading columns
    values: Array  # explained rows x plotted, with taxa as proportions
    contributions: Array  # explained rows x plotted x outputs
    rows: Array  # those explained, among the held-out rows
    terms: Array | None = None  # of a linear model: (column, level) for each row of `coefficients`
    coefficients: Array | None = None


def explain_fold(
    form: Form, X_train: Matrix, X_test: Matrix, schema: Schema, seed: int, budget: float = 1.0
) -> FoldExplanation:
    """Explain as many held-out rows as `budget` allows. 1.0 is about a second of one core's work."""
    score, scale = raw_score(form)
    n_held_out, n_inputs = X_test.shape
    ready = explainer(score, n_inputs, seed)
    affordable = _SECONDS / max(ready.seconds_per_row, 1e-9)
    run_rows = np.clip(affordable, _LEAST_EXACT_ROWS if ready.exact else _LEAST_SAMPLED_ROWS, _MOST_ROWS)
    n_rows = max(min(ceil(budget * run_rows), _MOST_CELLS // max(len(ready.columns), 1)), 4)

    rng = np.random.default_rng(seed)
    chosen = rng.permutation(n_held_out)[:n_rows]
    rows = in_proportions(X_test[chosen], schema)
    background = None
    if not ready.exact:
        background = in_proportions(X_train[rng.permutation(X_train.shape[0])[:_BACKGROUND_ROWS]], schema)
    kept = schema.is_users[ready.columns]
    columns, contributions = ready.columns[kept], ready.contributions(rows, background)[0][:, kept]
    values = dense(rows[:, columns])

    size = np.abs(contributions).mean(axis=0)
    direction = _rank_correlation(values, contributions)
    categories = [schema.clinical.start + i for i in schema.categorical]
    direction[np.isin(columns, categories)] = np.nan
    leading = np.argsort(-size.sum(axis=1), kind="stable")[:_PLOTTED_COLUMNS]
    return FoldExplanation(
        tuple(sorted(ready.methods)),
        scale,
        n_held_out,
        columns,
        size,
        direction,
        ready.gain[kept],
        columns[leading],
        values[:, leading],
        contributions[:, leading].astype(np.float32),
        chosen,
        *(coefficients(score, n_inputs) or ()),
    )


def _rank_correlation(values: Array, contributions: Array) -> Array:
    """Columns x outputs, over the rows where the value was observed."""
    observed = ~np.isnan(values)
    n_observed = np.maximum(observed.sum(axis=0), 1)
    ranks = (rankdata(np.where(observed, values, np.inf), axis=0) - (n_observed + 1) / 2) * observed
    contributions = contributions * observed[:, :, None]
    centred = (contributions - contributions.sum(axis=0) / n_observed[:, None]) * observed[:, :, None]
    spread = np.sqrt((ranks**2).sum(axis=0)[:, None] * (centred**2).sum(axis=0))
    varies = spread > 1e-9 * np.abs(contributions).sum(axis=0)
    return np.einsum("rc,rco->co", ranks, centred) / np.where(varies, spread, np.nan)
