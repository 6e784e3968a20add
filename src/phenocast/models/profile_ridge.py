"""Ridge regression for proportions, with its prior learned from the data and with batch effects."""

from typing import Any, Literal, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast._util.parameters import Folds, Natural, NonNegative, Share, parameters
from phenocast.forms.base import Form
from phenocast.forms.columns import Take
from phenocast.forms.compose import Beside, chain
from phenocast.forms.linear import Linear
from phenocast.forms.taxa import Profile
from phenocast.models.kinds import AnyOutcome
from phenocast.models.mixed_model import associations, noise_ratios, solve
from phenocast.models.units import Units
from phenocast.stats import splits
from phenocast.stats.losses import LogLoss, Loss

_PSEUDOCOUNT_QUANTILE = 0.05


@parameters
class ProfileRidge(AnyOutcome):
    """Least squares on each subject's mean row of proportions, with a prior that is learned from the data.

    Parameters
    ----------
    outcome
        Least squares is on class indicators, on the values, or on the martingale residuals of times.
    n_covariates
        Columns of other values, after the proportions.
    scales, damping
        Each taxon enters on all these scales, over its standard deviation plus `damping`. With none,
        columns enter as they are, and may be any measurements.
    focus
        A taxon's prior variance is 1 + `focus` times its association with the outcome, over the average.
    penalty
        The penalty is the first plus the second times the ratio of noise to signal by marginal likelihood.
    shared
        Each batch has its own intercept and slopes; this share of their prior variance is common to all.
        Their mean predicts, so a new sample needs no batch. Batches weigh about the same, whatever their
        size.
    n_folds
        Subject folds for `held_out_`, each with its own prior and penalty, solved together.
    """

    allow_nan = False
    n_covariates: Natural = 0
    scales: tuple[Literal["log", "presence", "fourth root", "square root"], ...] = (
        "log",
        "presence",
        "fourth root",
        "square root",
    )
    damping: NonNegative = 0.03
    focus: NonNegative = 2.0
    penalty: tuple[NonNegative, NonNegative] = (0.5, 1.25)
    shared: Share = 1 / 3
    n_folds: Folds = 5
    random_state: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = bool(self.scales) and not self.n_covariates
        if kind := tags.classifier_tags or tags.regressor_tags:
            kind.poor_score = True  # on values that are not proportions
        return tags

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        X = dense(X)
        n_taxa = X.shape[1] - self.n_covariates
        if self.scales and X[:, :n_taxa].min() < 0:
            raise InputError(
                "Negative values in data: ProfileRidge needs proportions. Close the counts first."
            )
        units = Units.of(y, groups, batches)
        fit_of_row, training = self._fits(y, groups, units)
        loss = Loss.of(y)
        is_classes = isinstance(loss, LogLoss)
        targets = (loss.targets[units.first_row] if is_classes else units.means(loss.residuals())).astype(
            np.float32
        )
        columns, rows, center, spread = self._standardised(X, n_taxa)
        values = units.means(rows)
        prior = self._prior(values, targets, units, training)
        slopes = solve(values, targets, units, training, prior, self.shared)
        if is_classes:
            slopes = _to_log_odds(slopes, units.label)
        else:
            slopes = slopes / np.float32(max(loss.information(), 0.01))

        scores = loss.unit * np.tensordot(rows, slopes, 1).astype(np.float64)
        in_training = training[units.of_row]
        scores -= np.einsum("rf,rfo->fo", in_training / in_training.sum(axis=0), scores)
        constant = loss.constant()
        held_out = scores[np.arange(len(y)), fit_of_row] + constant
        self.held_out_scores_ = np.where(fit_of_row[:, None] > 0, held_out, np.nan)
        self.held_out_ = loss.link.apply(self.held_out_scores_)
        weights = slopes[:, 0] / (spread[:, None] / loss.unit)
        self.form_ = chain(columns, Linear(weights, constant - center @ weights, center), loss.link)
        return self

    def _fits(self, y: Array, groups: Array | None, units: Units) -> tuple[Array, Array]:
        """The fit that leaves out each row, and which units train each fit. Fit 0 leaves out none."""
        fit_of_row = np.zeros(len(y), dtype=np.intp)
        for fit, (_, test) in enumerate(splits.inner_folds(y, groups, self.n_folds, self.random_state), 1):
            fit_of_row[test] = fit
        training = fit_of_row[units.first_row, None] != np.arange(fit_of_row.max() + 1)
        training[:, 0] = True
        return fit_of_row, training.astype(np.float32)

    def _standardised(self, X: Array, n_taxa: int) -> tuple[Form, Array, Array, Array]:
        """The form that makes the columns, their single-precision z-scores, their means and spreads."""
        if not self.scales:
            center, spread = X.mean(axis=0), X.std(axis=0)
            spread = np.where(np.ptp(X, axis=0) > 0, spread, 1)
            return chain(), ((X - center) / spread).astype(np.float32), center, spread
        proportions, covariates = X[:, :n_taxa].astype(np.float32), X[:, n_taxa:]
        present = proportions[proportions > 0]
        pseudocount = float(np.quantile(present, _PSEUDOCOUNT_QUANTILE)) if len(present) else 1.0
        profile = Profile(tuple(self.scales), pseudocount)
        rows = profile.at_precision(proportions)
        center = rows.mean(axis=0, dtype=np.float64)
        rows -= center.astype(np.float32)
        spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows), dtype=np.float64) + self.damping
        rows /= spread.astype(np.float32)
        if not self.n_covariates:
            return profile, rows, center, spread
        means = covariates.mean(axis=0)
        spreads = np.where(np.ptp(covariates, axis=0) > 0, covariates.std(axis=0), 1)
        return (
            Beside((chain(Take(np.arange(n_taxa)), profile), Take(np.arange(n_taxa, X.shape[1])))),
            np.hstack([rows, (covariates - means) / spreads], dtype=np.float32),
            np.concatenate([center, means]),
            np.concatenate([spread, spreads]),
        )

    def _prior(self, values: Array, targets: Array, units: Units, training: Array) -> Array:
        """Columns x fits: the variance of each slope over that of the noise."""
        taxa = values[:, : values.shape[1] - self.n_covariates]
        ratios = noise_ratios(taxa, targets, units, training, np.random.default_rng(self.random_state))
        penalties = self.penalty[0] + self.penalty[1] * ratios
        self.penalty_ = float(penalties[0])

        explained, by_covariates = np.split(associations(values, targets, units, training), [taxa.shape[1]])
        n_scales = len(self.scales) or 1
        best = explained.reshape(n_scales, -1, training.shape[1]).max(axis=0)
        prior = np.tile(1 + self.focus * best / (best.mean(axis=0) + 1e-12), (n_scales, 1))
        signal = np.einsum("ij,ij->j", taxa, taxa) @ prior / len(taxa)
        # A covariate is one of few, so it may explain as much as it does alone: the taxa do not drown it.
        return np.vstack([prior / np.maximum(signal, 1e-6) / penalties, by_covariates + 0.25 / len(taxa)])


def _to_log_odds(slopes: Array, labels: Array) -> Array:
    """Slopes of probabilities as slopes of log-odds, by the link's gradient at the prevalence."""
    shares = np.bincount(labels, minlength=2) / len(labels)
    return slopes / np.maximum(shares.prod() if len(shares) == 2 else shares, 0.05).astype(slopes.dtype)
