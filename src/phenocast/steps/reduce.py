"""Steps that compress standardised columns into a few components."""

from dataclasses import field
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Count, parameters
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.compose import chain
from phenocast.forms.dense import Dense
from phenocast.models.forest import ForestClassifier
from phenocast.models.inputs import standardiser
from phenocast.steps.reduce_vae import train_vae


class Reducer(Step):
    """An encoder of some columns, with the decoder that measures what it loses.

    Fitting has two parts, so that a search over `n_components` does the first only once.
    """

    n_components: int

    def fit(self, X: Matrix, y: Array | None = None, groups: Array | None = None) -> Self:
        return self.prepare(X, y, groups).compress(X, self.n_components)

    def prepare(self, X: Matrix, y: Any, groups: Array | None) -> Self:
        """Learn whatever does not depend on the number of components."""
        X = self._training_matrix(X)
        self.scaling_ = standardiser(X)
        self.limit_ = np.sqrt(X.shape[0])  # no z-score of n values is larger
        return self

    def compress(self, X: Matrix, n_components: int) -> Self:
        """Fit the encoder to the rows that were prepared."""
        Z = self.scaling_.apply(dense(X))
        self.columns_, self.encoder_, self.decoder_ = self._coders(Z, min(n_components, Z.shape[1]))
        self.form_ = chain(self.scaling_, Take(self.columns_), self.encoder_)
        return self

    def reconstruction_error(self, X: Matrix) -> float:
        """The mean squared error over all standardised columns. Those left out are taken at their means.

        Values are first capped at what training could hold, lest one nearly constant column outweigh all.
        """
        Z = np.clip(self.scaling_.apply(dense(X)), -self.limit_, self.limit_)
        Z[:, self.columns_] -= self.decoder_.apply(self.encoder_.apply(Z[:, self.columns_]))
        return float(np.mean(Z**2))

    def _coders(self, Z: Array, n_components: int) -> tuple[Array, Dense, Dense]:
        """The columns to read, their encoder and its decoder."""
        raise NotImplementedError


@parameters
class PrincipalComponents(Reducer):
    """Scores on the leading principal axes of the standardised columns.

    Parameters
    ----------
    n_components
        The most axes. Those along which the training rows do not vary are left out.
    """

    n_components: Count = 10

    def prepare(self, X: Matrix, y: Any, groups: Array | None) -> Self:
        Z = super().prepare(X, y, groups).scaling_.apply(dense(X))
        _, sizes, axes = np.linalg.svd(Z, full_matrices=False)
        self.axes_ = axes[sizes >= 1e-8 * sizes[0]]
        return self

    def _coders(self, Z: Array, n_components: int) -> tuple[Array, Dense, Dense]:
        axes = self.axes_[:n_components]
        encoder, decoder = (Dense((each.copy(),), (np.zeros(each.shape[1]),)) for each in (axes.T, axes))
        return np.arange(Z.shape[1]), encoder, decoder


@parameters
class VAE(Reducer):
    """The latent means of a variational autoencoder. Training needs the `deep` extra; transforming does not.

    Parameters
    ----------
    n_components, n_hidden
        The widths of the latent layer, and of the hidden one on each side.
    n_steps
        Training batches, of up to 128 rows.
    """

    n_components: Count = 10
    n_hidden: Count = 64
    n_steps: Count = 40
    random_state: int | None = field(default=None, kw_only=True)

    def _coders(self, Z: Array, n_components: int) -> tuple[Array, Dense, Dense]:
        columns, weights = self._weighted_columns(n_components)
        size = (n_components, self.n_hidden, self.n_steps)
        return columns, *train_vae(Z[:, columns], weights, *size, self.random_state)

    def _weighted_columns(self, n_components: int) -> tuple[Array, Array]:
        return np.arange(self.n_features_in_), np.ones(self.n_features_in_)


@parameters
class ImportanceVAE(VAE):
    """A `VAE` of the columns that a random forest finds most important.

    Parameters
    ----------
    columns_per_component, n_trees
        How many columns it reads for each component, and the forest's size.
    weighted
        A column's reconstruction error counts in proportion to its importance.
    """

    supervised = True
    columns_per_component: Count = 1
    weighted: bool = True
    n_trees: Count = 300

    def prepare(self, X: Matrix, y: Any, groups: Array | None) -> Self:
        super().prepare(X, y, groups)
        forest = ForestClassifier(self.n_trees, random_state=self.random_state).fit(X, y, groups)
        self.importances_ = forest.feature_importances_
        return self

    def _weighted_columns(self, n_components: int) -> tuple[Array, Array]:
        columns = np.argsort(-self.importances_, kind="stable")[: n_components * self.columns_per_component]
        kept = self.importances_[columns]
        return columns, kept / kept.mean() if self.weighted and kept.any() else np.ones(len(columns))
