"""EPheClass's two modules joined: the table's preparation, then the sweep over feature counts."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast._util.rows import RowData
from phenocast.base import Classifier
from phenocast.ensembles.dynamic_sweep import FeatureSweep
from phenocast.forms.base import Form
from phenocast.forms.compose import chain
from phenocast.pipeline import fit_steps
from phenocast.steps.balance import Undersample
from phenocast.steps.blocks import ByBlock
from phenocast.steps.composition import CLR
from phenocast.steps.cutmix import CutMix

Balance = Literal["cutmix", "downsample", "none"]


class EpheclassClassifier(Classifier):
    """Drop shallow training rows, run `prepare`, and fit `sweep` with balancing and the CLR before its steps.

    `prepare` never sees the outcome, and gives the kept taxa's proportions and then any covariates.
    `min_depth` is None for a table that is not of read counts. It is waived where it would cost a class
    more than half of its rows, since the model would then describe another cohort.

    Attributes
    ----------
    deep_, depth_waived_
        Which rows were trained on, and whether that is all of them because too many were shallow.
    pseudocount_
        One read at the median training depth, as a proportion. None leaves it to `CLR`.
    columns_
        The input columns in the consensus's order. The model uses the first `sweep_.count_`.
    """

    def __init__(
        self,
        prepare: Sequence[Any],
        sweep: FeatureSweep,
        n_abundance: int,
        min_depth: int | None = 2500,
        balance: Balance = "cutmix",
        random_state: int | None = None,
    ) -> None:
        self.prepare = prepare
        self.sweep = sweep
        self.n_abundance = n_abundance
        self.min_depth = min_depth
        self.balance = balance
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, strata: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        self._read_depths(X, y)
        deep = np.flatnonzero(self.deep_)
        steps, shares, _, _ = fit_steps(self.prepare, X[deep], y[deep])
        self.prepared_ = chain(*(step.export() for step in steps))
        n_taxa = int((_input_columns(self.prepared_, X.shape[1]) < self.n_abundance).sum())
        samplers = {
            "cutmix": [CutMix(n_taxa, self.random_state)],
            "downsample": [Undersample(random_state=self.random_state)],
            "none": [],
        }[self.balance]
        clr = CLR(self.pseudocount_)
        blocks = {"taxa": (slice(n_taxa), [clr]), "covariates": (slice(n_taxa, None), [])}
        transform = clr if n_taxa == shares.shape[1] else ByBlock(blocks)
        sweep = clone(self.sweep).set_params(steps=[*samplers, transform, *self.sweep.steps])
        rows = RowData(groups, extras={} if strata is None else {"strata": strata})
        self.sweep_ = rows.take(deep).fit(sweep, shares, y[deep])
        self.columns_ = _input_columns(chain(self.prepared_, sweep.ranking_), X.shape[1])
        self.held_out_ = np.full((len(y), sweep.held_out_.shape[1]), np.nan)
        self.held_out_[deep] = sweep.held_out_
        self.form_ = chain(self.prepared_, sweep.export())
        return self

    def compare(self, X: Matrix) -> Array:
        """Counts x models x rows: the case probability from every member and ensemble of the sweep."""
        return self.sweep_.compare(self.prepared_.apply(X))[..., -1]

    def _read_depths(self, X: Matrix, y: Array) -> None:
        reads = sparse.csr_array(X[:, : self.n_abundance], copy=True)
        reads.data = np.nan_to_num(reads.data)
        depths = reads.sum(axis=1)
        deep = depths >= (self.min_depth or 0)
        self.depth_waived_ = bool((2 * np.bincount(y, deep) < np.bincount(y)).any())
        self.deep_ = deep | self.depth_waived_
        self.pseudocount_ = None if self.min_depth is None else 1 / max(np.median(depths[self.deep_]), 1)


def _input_columns(form: Form, n_inputs: int) -> Array:
    """The input that each output of a column map stands for."""
    sources = form.sources(n_inputs)
    if sources is None:
        raise ValueError("EPheClass needs steps that keep each feature apart.")
    return sources.argmax(axis=1)
