"""A model for each block of a table, added up by the evidence for each."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from scipy import optimize
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, has_values
from phenocast._util.parameters import Folds, NonNegative, parameters
from phenocast._util.rows import RowData
from phenocast.base import Classifier, Wrapper
from phenocast.data.outcome import strata
from phenocast.ensembles.blend import as_score
from phenocast.forms.base import Form
from phenocast.forms.blocks import WherePresent
from phenocast.forms.columns import Take
from phenocast.forms.compose import Sum, chain
from phenocast.forms.linear import Linear
from phenocast.pipeline import cross_fitted, n_outputs
from phenocast.stats.losses import Loss

_FEWEST_ROWS = 10
_TRACE = 0.02  # of a block's correlation counts even without evidence, so that there is always a ranking


@parameters
class BlockBlend(Wrapper):
    """Fit a model to each block, and add up their scores by how well each does on held-out subjects.

    Each block makes one score however wide it is, so thousands of weak columns cannot drown a few strong
    ones. A row whose block is all missing trains the other blocks, and gets nothing from that one.
    `weights_` holds each block's share.

    Parameters
    ----------
    members
        For each block's name, the slice of its columns and its model.
    doubt
        A block's correlation with the outcome is shrunk by 1 - `doubt` / z², to nothing if z is smaller.
    evenness
        How far overlap between the blocks' scores is ignored. A small cohort cannot measure it well.
    n_folds
        Refits for a member that has no `held_out_` of its own.
    """

    members: Annotated[Mapping[str, Any], Field(min_length=1)]
    doubt: NonNegative = 4.0
    evenness: NonNegative = 0.5
    n_folds: Folds = 5
    random_state: int | None = None

    def _wrapped(self) -> Any:
        return next((model for _, model in self.members.values()), Classifier())

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, **given: Array | None) -> Self:
        X, y = self._training_data(X, y)
        rows = self._row_data(X, groups=groups, **given)
        loss = Loss.of(y, rows.sample_weight)
        self.members_: dict[str, Any] = {}
        forms, scores = [], np.zeros((len(y), n_outputs(y), len(self.members)))
        for position, (name, (span, model)) in enumerate(self.members.items()):
            take = Take(np.arange(X.shape[1])[span], densify=False)
            form, scores[:, :, position] = self._member(name, model, take.apply(X), y, rows, loss)
            forms.append(chain(take, form))
        # A model of very many rows holds out only some of them.
        is_unscored, scores = np.isnan(scores).all(axis=(1, 2)), np.nan_to_num(scores)
        weights = self._weights(scores, loss, groups)
        self.weights_ = dict(zip(self.members, weights / (weights.sum() or 1), strict=True))
        self.held_out_ = loss.link.apply(scores @ weights + loss.constant())
        self.held_out_[is_unscored] = np.nan
        kept = np.flatnonzero(weights) if weights.any() else np.array([0])
        self.form_ = chain(Sum(tuple(forms[i] for i in kept), weights[kept], loss.constant()), loss.link)
        return self

    def _member(
        self, name: str, model: Any, X: Matrix, y: Array, rows: RowData, loss: Loss
    ) -> tuple[Form, Array]:
        """A block's score and its held-out values: centred, of unit spread, and zero without the block."""
        present, scores = np.flatnonzero(has_values(X)), np.zeros((len(y), n_outputs(y)))
        lacks_a_stratum = (
            len(np.unique(strata(y)[present])) < len(np.unique(strata(y))) and y.dtype.kind != "f"
        )
        if len(present) < min(_FEWEST_ROWS, len(y)) or lacks_a_stratum:
            return Linear(np.zeros((X.shape[1], scores.shape[1])), scores[0], np.zeros(X.shape[1])), scores
        if len(present) < len(y):
            X, y, rows = X[present], y[present], rows.take(present)
        self.members_[name] = fitted = rows.fit(clone(model), X, y)
        held_out = getattr(fitted, "held_out_", None)
        if held_out is None:
            held_out = cross_fitted(fitted, X, y, self.n_folds, self.random_state, rows)
        member = as_score(fitted.export(), held_out, loss.take(present))
        known = member.held_out[np.isfinite(member.held_out).all(axis=1)]
        centre = known.mean(axis=0) if len(known) else scores[0]
        spread = np.sqrt(known.var(axis=0).mean()) + 1e-9 if len(known) else 1.0
        scores[present] = (member.held_out - centre) / spread
        score = Sum((member.form,), np.array([member.slope / spread]), (member.shift - centre) / spread)
        return WherePresent(score, np.zeros(len(centre))), scores

    def _weights(self, scores: Array, loss: Loss, groups: Array | None) -> Array:
        """From rows x outputs x blocks. Each subject counts once."""
        subject = np.arange(len(scores)) if groups is None else np.unique(groups, return_inverse=True)[1]
        share = 1 / np.bincount(subject)[subject]
        start = np.tile(loss.constant(), (len(scores), 1))
        residuals = -loss.gradient(start)
        residuals /= np.sqrt(np.average(residuals**2, axis=0, weights=share).mean()) + 1e-12
        n_cells = share.sum() * scores.shape[1]
        overlap = np.einsum("r,rob,roc->bc", share, scores, scores) / n_cells
        pull = np.maximum(np.einsum("r,ro,rob->b", share, residuals, scores) / n_cells, 0)
        evidence = pull**2 * share.sum() * max(scores.shape[1] - 1, 1) / (np.diag(overlap) + 1e-12)
        pull *= np.maximum(1 - self.doubt / (evidence + 1e-12), _TRACE)
        # Scaled by each block's own variance, which is lower where many rows lack it.
        root = np.linalg.cholesky(overlap + np.diag(self.evenness * np.diag(overlap) + 1e-9))
        weights = optimize.nnls(root.T, np.linalg.solve(root, pull + 1e-6 * np.diag(overlap)))[0]
        weights /= np.sqrt(loss.curvature(start).mean()) + 1e-12
        size = optimize.minimize_scalar(lambda s: loss.value(start + s * scores @ weights), bounds=(0.5, 4))
        return weights * size.x
