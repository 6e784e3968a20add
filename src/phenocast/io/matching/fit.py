"""New samples as a model's matrix, with a verdict on how well they fit it."""

from dataclasses import dataclass, field, replace

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, listed
from phenocast._util.wording import shortened
from phenocast.data.cohort import Abundance, Cohort
from phenocast.data.findings import Finding
from phenocast.data.schema import Column, Schema
from phenocast.io.abundance import REMAINDER
from phenocast.io.counts import sum_columns
from phenocast.io.lineages import is_numbered
from phenocast.io.matching.names import UNKNOWN, destinations, is_other_clustering
from phenocast.io.matching.profile import Profile, are_named, clinical_block, likeness, proportions

LEAST_FIT = 0.5  # a table whose median sample fits worse than this is refused
_ENOUGH_SAMPLES = 10  # to tell an odd table from an odd sample
_FEW_LEVELS = 10
_MOST = 0.9


@dataclass(frozen=True, eq=False)
class Matched:
    """`fit` runs from 0 to 1, where 1 is as good as a usual training sample. `flags` is "" if all is well."""

    X: Matrix
    fit: Array
    flags: Array
    findings: tuple[Finding, ...]


@dataclass
class _Doubts:
    """The flags of each sample, and one finding for each kind of flag."""

    flags: Array
    findings: list[Finding] = field(default_factory=list)

    def add(self, rows: Array, flag: str, code: str, explanation: str) -> None:
        if rows.any():
            self.flags[rows] += f"; {flag}"
            self.findings.append(Finding(code, f"{rows.sum():,} of {len(rows):,} samples {explanation}"))


def match(schema: Schema, profile: Profile, cohort: Cohort) -> Matched:
    """Align a cohort from `read_for_model` with the model. Raises InputError if the table does not fit."""
    if cohort.kind != schema.kind:
        raise InputError(
            f"The model was trained on {schema.kind} data, but this table holds {cohort.kind} data."
        )
    if absent := [column.name for column in schema.columns if column.name not in cohort.clinical]:
        raise InputError(f"The model needs columns that the table lacks: {listed(absent)}. Add them.")
    doubts = _Doubts(np.full(len(cohort), "", dtype=object))
    if cohort.abundance is None:
        X = schema.matrix(cohort)
        fit = _clinical_fit(schema, profile, cohort, X, doubts)
    else:
        aligned, unknown = _aligned(schema, cohort.abundance, doubts)
        X = schema.matrix(replace(cohort, abundance=aligned), unknown)
        fit = _abundance_fit(schema, profile, cohort.abundance, X, doubts)
        if schema.columns:
            _clinical_fit(schema, profile, cohort, X, doubts)
    flags = np.array([flag[2:] for flag in doubts.flags], dtype=object)
    return Matched(X, fit.round(4), flags, tuple(doubts.findings))


def _aligned(schema: Schema, block: Abundance, doubts: _Doubts) -> tuple[Abundance, Array]:
    """The block under the model's features, and each sample's total over the taxa that it does not know."""
    known = schema.features
    ours = dict(zip(known, schema.lineages, strict=True))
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
    if schema.database and block.database and schema.database != block.database:
        message = (
            f"These samples were profiled with database {block.database}, and the training samples with "
            f"{schema.database}. Taxa get split and renamed between databases, so use one for both."
        )
        doubts.findings.append(Finding("changed-database", message))

    places = destinations(block.features, block.lineages, known + schema.ignored, schema.lineages)
    places[places >= len(known)] = len(known) + 1
    places[places == UNKNOWN] = known.index(REMAINDER) if REMAINDER in known else len(known)
    values = sum_columns(block.values, places, len(known) + 2)[:, :-1]
    unknown = np.nan_to_num(values[:, [-1]].toarray().ravel())
    return replace(block, values=values[:, :-1], features=schema.features, lineages=schema.lineages), unknown


def _abundance_fit(schema: Schema, profile: Profile, block: Abundance, X: Matrix, doubts: _Doubts) -> Array:
    shares, totals = proportions(schema, X), block.totals
    known = shares @ ((profile.prevalence > 0) & are_named(schema)).astype(float)
    filled = totals > 0
    if not filled.any():
        raise InputError("Every sample of this table is empty, so there is nothing to score.")
    fit = np.minimum(known / profile.usual_known, 1) if profile.usual_known else filled.astype(float)
    if np.median(fit[filled]) < LEAST_FIT:
        raise InputError(_too_little_known(schema, profile, block, float(np.median(known[filled]))))
    alike = likeness(shares, profile.centre)
    if filled.sum() >= _ENOUGH_SAMPLES and np.mean(alike[filled] < 0.75 * profile.low_likeness) > _MOST:
        raise InputError(
            "This table does not fit the model: its features have names that the model knows, but nearly "
            "all its samples have a composition unlike any in training. It may come from another body site, "
            "or number its features differently. Train a model on samples like these."
        )
    doubts.add(~filled, "empty", "empty-samples", "are empty. Their probabilities mean nothing.")
    doubts.add(
        filled & ((fit < LEAST_FIT) | (known < _MOST * profile.low_known)),
        "unknown taxa",
        "unknown-taxa",
        "have more of their abundance in taxa unknown to the model than training samples did. "
        "Their probabilities are less reliable.",
    )
    doubts.add(
        filled & (alike < _MOST * profile.low_likeness),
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


def _too_little_known(schema: Schema, profile: Profile, block: Abundance, known: float) -> str:
    ours = [schema.features[i] for i in np.argsort(-profile.mean_share)[:2]]
    theirs = [block.features[i] for i in np.argsort(-np.nan_to_num(block.values.sum(axis=0)))[:2]]
    needs_taxonomy = any(schema.lineages) and not any(block.lineages)
    advice = "Give the table's lineages with --taxonomy, or profile" if needs_taxonomy else "Profile"
    return (
        f"This table does not fit the model: {known:.0%} of a typical sample's abundance is in features that "
        f"the model knows, against {profile.usual_known:.0%} in training. The model has features such as "
        f"{listed(map(shortened, ours))}, and the table {listed(map(shortened, theirs))}. "
        f"{advice} the samples with the tool and database that made the training table."
    )


def _clinical_fit(schema: Schema, profile: Profile, cohort: Cohort, X: Matrix, doubts: _Doubts) -> Array:
    """The share of each row's cells that the model can use, against that share in training."""
    cells = clinical_block(schema, X)
    missing = np.isnan(cells)
    is_category = np.array([column.type == "category" for column in schema.columns])
    is_number = np.array([column.type == "number" for column in schema.columns])
    margin = np.maximum(profile.high - profile.low, 6 * profile.spread)
    unseen = is_category & (cells < 0)
    extreme = is_number & (margin > 0) & ((cells < profile.low - margin) | (cells > profile.high + margin))
    for position, column in enumerate(schema.columns):
        if (seen := ~missing[:, position]).sum() >= _ENOUGH_SAMPLES:
            _check_column(column, position, profile, cells[seen, position], cohort)

    def names(marks: Array) -> str:
        return listed((schema.columns[i].name for i in np.flatnonzero(marks.any(axis=0))), 5)

    explanation = f"have a category that training did not, in {names(unseen)}. Check its spelling."
    doubts.add(unseen.any(axis=1), "unseen category", "unseen-category", explanation)
    explanation = f"have a value far outside the training range, in {names(extreme)}. Check its unit."
    doubts.add(extreme.any(axis=1), "out of range", "out-of-range", explanation)
    unexpected = missing & (profile.missing == 0)
    explanation = f"lack a value that every training sample had, in {names(unexpected)}."
    doubts.add(unexpected.any(axis=1), "missing value", "missing-values", explanation)

    fit = np.minimum((~(missing | unseen | extreme)).mean(axis=1) / max(1 - profile.missing.mean(), 1e-9), 1)
    if schema.kind == "clinical" and np.median(fit) < LEAST_FIT:
        raise InputError(
            "This table does not fit the model: most of a typical row's values are missing, unseen in "
            f"training or far out of range, in {names(missing | unseen | extreme)}. Use the training table's "
            "units and spellings."
        )
    return fit


def _check_column(column: Column, position: int, profile: Profile, values: Array, cohort: Cohort) -> None:
    """Refuse a column that is coded or measured in another way throughout."""
    if column.type == "category" and 1 < len(column.levels) <= _FEW_LEVELS and np.mean(values < 0) > _MOST:
        found = listed(cohort.clinical[column.name].dropna().unique(), 4)
        raise InputError(
            f"Column {column.name!r} holds {found}, but the model was trained on {listed(column.levels)}. "
            "Recode it, or leave its cells empty if no level applies."
        )
    low, usual, high = profile.low[position], profile.median[position], profile.high[position]
    if column.type == "number" and usual and low < high and np.mean((values < low) | (values > high)) > _MOST:
        median = float(np.median(values))
        if not 0.2 < abs(median / usual) < 5:
            raise InputError(
                f"Column {column.name!r} has a median of {median:.4g}, but in training it ran from {low:.4g} "
                f"to {high:.4g}. Convert it to the unit of the training table."
            )
