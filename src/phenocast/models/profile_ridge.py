"""Ridge regression for proportions, with its prior learned from the data and with batch effects."""

from typing import Self

import numpy as np

from phenocast import splits
from phenocast.arrays import Array, Matrix, compact, dense
from phenocast.errors import InputError
from phenocast.estimator import Classifier
from phenocast.forms.base import Form
from phenocast.forms.columns import Scale, Take
from phenocast.forms.compose import Beside, chain
from phenocast.forms.linear import Linear, Link
from phenocast.forms.taxa import Profile, length, on_scales
from phenocast.models.mixed_model import Block, associations, noise_ratios, solve
from phenocast.models.stages import prior_scores
from phenocast.models.units import Units

# Added to each standard deviation, so that a taxon that hardly varies is not blown up to full size.
_DAMPING = {"log": 0.3, "presence": 0.1, "fourth root": 0.01, "square root": 0.003}
_PSEUDOCOUNT_QUANTILE = 0.05


class ProfileRidge(Classifier):
    """Least squares on the class indicators, for proportions followed by `n_covariates` other columns.

    - Each taxon enters on all of `scales`, and each subject by its mean row.
    - A taxon's prior variance is 1 + `focus` times its association with the outcome, relative to the average.
    - The penalty is `penalty[0] + penalty[1]` times the ratio of noise to signal by marginal likelihood.
    - Each batch has its own intercept and slopes; `shared` of the slopes' prior variance is common to all.
      Only the common slopes predict, so a new batch needs no label.

    `held_out_` comes from `n_folds` subject folds, each with its own prior and penalty, all solved in one pass.
    """

    def __init__(
        self,
        n_covariates: int = 0,
        scales: tuple[str, ...] = tuple(_DAMPING),
        focus: float = 2.0,
        penalty: tuple[float, float] = (0.5, 1.25),
        shared: float = 1 / 3,
        n_folds: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.n_covariates = n_covariates
        self.scales = scales
        self.focus = focus
        self.penalty = penalty
        self.shared = shared
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        X = dense(X)
        n_taxa = X.shape[1] - self.n_covariates
        if np.isnan(X).any() or X[:, :n_taxa].min() < 0:
            raise InputError("ProfileRidge takes no gaps and no negative proportions. Close or impute first.")
        units = Units.of(y, groups, batches)
        # Fit 0 trains on every unit, and each later fit leaves out one fold.
        fit_of_row = np.zeros(len(y), dtype=np.intp)
        for fit, (_, test) in enumerate(splits.inner_folds(y, groups, self.n_folds, self.random_state), 1):
            fit_of_row[test] = fit
        training = (fit_of_row[units.first_row, None] != np.arange(fit_of_row.max() + 1)).astype(np.float32)
        training[:, 0] = 1
        indicators = compact(np.eye(max(len(self.classes_), 2), dtype=np.float32)[units.label])

        rows, pseudocount, center, spread = _standardised(X[:, :n_taxa], self.scales)
        taxa = units.means(rows)
        rng = np.random.default_rng(self.random_state)
        noise = self.penalty[0] + self.penalty[1] * noise_ratios(taxa, indicators, units, training, rng)
        self.penalty_ = float(noise[0])
        prior = self._taxon_prior(associations(taxa, indicators, units, training))
        lengths = length(np.square(rows) @ prior)
        blocks = [Block.of_unit_variance(taxa, prior, training / units.means(lengths))]

        others = X[:, n_taxa:]
        scale = Scale(others.mean(axis=0), np.where(np.ptp(others, axis=0) > 0, others.std(axis=0), 1))
        others = scale.apply(others)
        if self.n_covariates:
            covariates = units.means(others.astype(np.float32))
            # A covariate is one of few, so it may explain as much as it does alone: the taxa do not drown it.
            explained = associations(covariates, indicators, units, training) + 0.25 / len(units)
            blocks.append(Block(covariates, explained * (1 + noise), training))

        slopes = solve(blocks, indicators, units, training, noise, self.shared)
        slopes = [_to_log_odds(block, units.label) for block in slopes]
        scores = np.tensordot(rows, slopes[0].astype(np.float32), 1) / lengths[:, :, None]
        if self.n_covariates:
            scores = scores + np.tensordot(others, slopes[1], 1)
        in_training = training[units.of_row].astype(np.float64)
        means = np.einsum("rf,rfo->fo", in_training / in_training.sum(axis=0), scores)
        held_out = (scores - means)[np.arange(len(y)), fit_of_row] + prior_scores(y)
        self.held_out_scores_ = np.where(fit_of_row[:, None] > 0, held_out, np.nan)
        self.held_out_ = Link().apply(self.held_out_scores_)

        root = np.sqrt(prior[:, 0], dtype=np.float64)
        columns: Form = Profile(tuple(self.scales), pseudocount, center, root.reshape(spread.shape) / spread)
        weights = slopes[0][:, 0] / root[:, None]
        typical = (1 / lengths[:, 0]) @ rows * root / len(y)
        if self.n_covariates:
            first, rest = np.split(np.arange(X.shape[1]), [n_taxa])
            columns = Beside((chain(Take(first), columns), chain(Take(rest), scale)))
            weights, typical = np.vstack([weights, slopes[1][:, 0]]), np.pad(typical, (0, len(rest)))
        self.form_ = chain(columns, Linear(weights, prior_scores(y) - typical @ weights, typical), Link())
        return self

    def _taxon_prior(self, explained: Array) -> Array:
        """Columns x fits, summing to 1. A taxon is judged on the scale that suits it best."""
        best = explained.reshape(len(self.scales), -1, explained.shape[1]).max(axis=0)
        prior = np.tile(1 + self.focus * best / (best.mean(axis=0) + 1e-12), (len(self.scales), 1))
        return prior / prior.sum(axis=0)


def _standardised(proportions: Array, scales: tuple[str, ...]) -> tuple[Array, float, Array, Array]:
    """Every scale side by side in single precision, with the pseudocount, means and spreads that were used."""
    proportions = proportions.astype(np.float32)
    present = proportions[proportions > 0]
    pseudocount = float(np.quantile(present, _PSEUDOCOUNT_QUANTILE)) if len(present) else 1.0
    values = on_scales(proportions, scales, pseudocount)
    center = values.mean(axis=0, dtype=np.float64)
    values -= center.astype(np.float32)
    spread = np.sqrt(np.einsum("rsc,rsc->sc", values, values) / len(values), dtype=np.float64)
    spread += np.array([_DAMPING[scale] for scale in scales])[:, None]
    values /= spread.astype(np.float32)
    return values.reshape(len(values), -1), pseudocount, center, spread


def _to_log_odds(slopes: Array, labels: Array) -> Array:
    """Slopes of probabilities as slopes of log-odds, by the link's gradient at the prevalence."""
    shares = np.bincount(labels, minlength=2) / len(labels)
    return slopes / np.maximum(shares.prod() if len(shares) == 2 else shares, 0.05).astype(np.float64)
