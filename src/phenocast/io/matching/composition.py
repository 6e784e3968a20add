"""A model's composition block: its training summary, and how a new table is aligned with it and judged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, listed
from phenocast._util.wording import shortened
from phenocast.data.blocks import Block
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.forms.composition import Close
from phenocast.io.abundance import REMAINDER
from phenocast.io.lineages import is_numbered
from phenocast.io.matching.doubts import ENOUGH_SAMPLES, LEAST_FIT, MOST, TAIL, Doubts
from phenocast.io.matching.names import is_other_clustering
from phenocast.io.matching.table import Alignment

_SHOWN = 20
_POINTS = 1000


@dataclass(frozen=True, eq=False)
class CompositionProfile:
    # For each taxon:
    prevalence: Array
    mean_share: Array
    centre: Array  # the direction of the mean root proportions
    # For a training sample:
    usual_known: float  # the median share of its abundance on taxa that other samples have too
    low_known: float
    low_likeness: float
    low_depth: float  # 0 unless the table held counts
    importance: Array | None = None  # of each taxon in the model

    @classmethod
    def of(cls, ours: Block, values: Matrix) -> Self:
        shares = _proportions(values)
        n_samples = shares.shape[0]
        carriers = np.bincount(shares.indices[shares.data > 0], minlength=shares.shape[1])
        roots = shares.sqrt().sum(axis=0)
        centre = roots / (np.linalg.norm(roots) or 1)
        # Taxa that only one sample has are what a model trained without that sample would not know.
        known = shares @ ((carriers > 1) & _are_named(ours)).astype(float)
        return cls(
            carriers / n_samples,
            shares.sum(axis=0) / n_samples,
            centre,
            float(np.median(known)),
            float(np.quantile(known, TAIL)),
            float(np.quantile(shares.sqrt() @ centre, TAIL)),
            float(np.quantile(Block(values, (), ()).totals, 0.05)) if ours.units == "counts" else 0.0,
        )

    def matched(self, ours: Block, theirs: Block, doubts: Doubts) -> tuple[Matrix, Array]:
        """The new block in the model's columns, and how well each sample fits."""
        _check_sources(ours, theirs, doubts)
        alignment = Alignment.of(ours, theirs, self.mean_share)
        values = alignment.values()
        fit = _fit(ours, self, theirs, values, alignment.nameless(), doubts)
        alignment.judge(self.importance, self.prevalence, doubts)
        return values, fit

    def match_table(self, ours: Block, theirs: Block) -> pd.DataFrame:
        return Alignment.of(ours, theirs, self.mean_share).table(self.importance)

    def drift(self, ours: Block, values: Matrix) -> list[Exhibit]:
        return _drift(ours, self, values)


def _proportions(values: Matrix) -> sparse.csr_array:
    """Each of the model's taxa as a share of the whole sample."""
    return Close().apply(values)[:, :-1]


def _are_named(block: Block) -> Array:
    return np.array([name != REMAINDER for name in block.features])


def _check_sources(model: Block, block: Block, doubts: Doubts) -> None:
    """Whether the two tables come from one clustering and one database."""
    known = model.features
    ours = dict(zip(known, model.lineages, strict=True))
    theirs = dict(zip(block.features, block.lineages, strict=True))
    if is_other_clustering(ours, theirs):
        raise InputError(
            "This table numbers its features as the training table did, but their lineages disagree, so the "
            "same id stands for another organism. Cluster both sets of reads together, or train with "
            "--rank genus and give --taxonomy to both commands."
        )
    shared = [name for name in theirs if name in ours and is_numbered(name)]
    if (
        len(shared) > len(known) / 4
        and set(theirs) != set(ours)
        and not any(ours[n] and theirs[n] for n in shared)
    ):
        message = (
            "Features were matched by their numbers, with no lineages to check them against. That is right "
            "only if this table comes from the same clustering as the training table; --taxonomy checks it."
        )
        doubts.findings.append(Finding("unchecked-ids", message))
    if model.database and block.database and model.database != block.database:
        message = (
            f"These samples were profiled with database {block.database}, and the training samples with "
            f"{model.database}. Taxa get split and renamed between databases, so use one for both."
        )
        doubts.findings.append(Finding("changed-database", message))


def _fit(
    model: Block, profile: CompositionProfile, block: Block, values: Matrix, nameless: Array, doubts: Doubts
) -> Array:
    shares, totals = _proportions(values), block.totals
    known = shares @ ((profile.prevalence > 0) & _are_named(model)).astype(float)
    filled = totals > 0
    if not filled.any():
        raise InputError("Every sample of this table is empty, so there is nothing to score.")
    fit = np.minimum(known / profile.usual_known, 1) if profile.usual_known else filled.astype(float)
    if np.median((fit / np.maximum(1 - nameless, LEAST_FIT))[filled]) < LEAST_FIT:
        raise InputError(_too_little_known(model, profile, block, float(np.median(known[filled]))))
    alike = shares.sqrt() @ profile.centre  # the cosine to the training samples' mean
    if filled.sum() >= ENOUGH_SAMPLES and np.mean(alike[filled] < 0.75 * profile.low_likeness) > MOST:
        raise InputError(
            "This table does not fit the model: its features have names that the model knows, but nearly "
            "all its samples have a composition unlike any in training. It may come from another body site, "
            "or number its features differently. Train a model on samples like these."
        )
    doubts.add(~filled, "empty", "empty-samples", "are empty. Their probabilities mean nothing.")
    doubts.add(
        filled & ((fit < LEAST_FIT) | (known < MOST * profile.low_known)),
        "unknown taxa",
        "unknown-taxa",
        "have more of their abundance in taxa unknown to the model than training samples did. "
        "Their probabilities are less reliable.",
    )
    doubts.add(
        filled & (alike < MOST * profile.low_likeness),
        "unlike training",
        "unlike-training",
        "have a composition further from the training average than 99% of the training samples. "
        "Their probabilities are less reliable.",
    )
    if block.units == "counts":
        least = profile.low_depth / 2
        explanation = (
            f"have fewer than {least:,.0f} reads, far below the training samples, so rare taxa are missed."
        )
        doubts.add(filled & (totals < least), "shallow", "low-depth", explanation)
    return fit


def _too_little_known(model: Block, profile: CompositionProfile, block: Block, known: float) -> str:
    ours = [model.features[i] for i in np.argsort(-profile.mean_share)[:2]]
    theirs = [block.features[i] for i in np.argsort(-np.nan_to_num(block.values.sum(axis=0)))[:2]]
    needs_taxonomy = any(model.lineages) and not any(block.lineages)
    advice = "Give the table's lineages with --taxonomy, or profile" if needs_taxonomy else "Profile"
    return (
        f"This table does not fit the model: {known:.0%} of a typical sample's abundance is in features that "
        f"the model knows, against {profile.usual_known:.0%} in training. The model has features such as "
        f"{listed(map(shortened, ours))}, and the table {listed(map(shortened, theirs))}. "
        f"{advice} the samples with the tool and database that made the training table."
    )


def _drift(model: Block, profile: CompositionProfile, values: Matrix) -> list[Exhibit]:
    shares = _proportions(values)
    n_samples, n_taxa = shares.shape
    before, after = "Prevalence in training", "Prevalence in this cohort"
    carriers = np.bincount(shares.indices[shares.data > 0], minlength=n_taxa)
    prevalence = pd.DataFrame(
        {"Feature": model.features, before: profile.prevalence, after: carriers / n_samples}
    )
    common = np.argsort(-np.maximum(prevalence[before], prevalence[after]).to_numpy(), kind="stable")[
        :_POINTS
    ]
    change = 100 * (shares.sum(axis=0) / n_samples - profile.mean_share)
    largest = np.argsort(-np.abs(change), kind="stable")[:_SHOWN]
    axis = "Change in mean abundance (percentage points)"
    return [
        Exhibit(
            name="drift_prevalence",
            title="Prevalence here and in training",
            caption=f"Each point is one of the {len(common):,} most common features. Points along the bottom "
            "edge are features that this cohort lacks, which often means another database or pipeline.",
            table=prevalence.iloc[common].reset_index(drop=True),
            kind="scatter",
            x=before,
            y=after,
            diagonal=True,
        ),
        Exhibit(
            name="drift_abundance",
            title="Largest changes in abundance",
            caption="Mean relative abundance in this cohort minus that in training. "
            "A different mix of cases and controls moves these too.",
            table=pd.DataFrame({"Feature": [model.features[i] for i in largest], axis: change[largest]}),
            kind="bar",
            x=axis,
            y="Feature",
            reference=0.0,
        ),
    ]
