"""The outer folds of each validation scheme."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.data.cohort import Cohort
from phenocast.data.columns import needed_subjects
from phenocast.stats import splits

Scheme = Literal["cross-validation", "holdout", "columns", "batch", "time", "external"]
_EARLIER_SHARE = 0.7  # of the rows, before the test period of forward validation


@dataclass(frozen=True)
class Fold:
    repeat: int  # from 1
    fold: int  # from 1
    train: Array
    test: Array
    name: str = ""  # the batch or column value that is held out


@dataclass(frozen=True)
class Folds:
    scheme: Scheme
    folds: tuple[Fold, ...]
    description: str  # a phrase for the methods paragraph
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Fold]:
        return iter(self.folds)

    def __len__(self) -> int:
        return len(self.folds)


def cross_validation(cohort: Cohort, n_folds: int = 5, repeats: int = 1, seed: int = 0) -> Folds:
    """Repeated stratified folds that keep subjects whole."""
    _require_subjects(cohort, n_folds, f"{n_folds} folds", "Use --folds {}")
    groups = cohort.groups
    folds = (
        Fold(repeat, number, *split)
        for repeat in range(1, repeats + 1)
        for number, split in enumerate(
            splits.subject_folds(cohort.y, groups, n_folds, _seed(seed, repeat)), 1
        )
    )
    return Folds(
        "cross-validation", tuple(folds), f"stratified {n_folds}-fold cross-validation{_times(repeats)}"
    )


def holdout_folds(cohort: Cohort, fraction: float, repeats: int = 1, seed: int = 0) -> Folds:
    """Random splits that each test on a fraction of the subjects."""
    needed = int(np.ceil(1 / min(fraction, 1 - fraction) - 1e-9))
    _require_subjects(cohort, needed, f"--holdout {fraction:g}", "Use a --holdout nearer to 0.5")
    groups = cohort.groups
    folds = (
        Fold(repeat, 1, *splits.subject_holdout(cohort.y, groups, fraction, _seed(seed, repeat)))
        for repeat in range(1, repeats + 1)
    )
    return Folds(
        "holdout", tuple(folds), f"a stratified holdout of {fraction:.0%} of subjects{_times(repeats)}"
    )


def column_folds(cohort: Cohort, columns: Sequence[str]) -> Folds:
    """Each metadata column is a repeat, and each of its values a test fold. Blank rows only train."""
    assignments = {column: cohort.metadata[column] for column in columns}
    return _given_folds(cohort, assignments, "columns", f"the folds given by {', '.join(columns)}")


def batch_folds(cohort: Cohort) -> Folds:
    """Leave one batch out."""
    column = cohort.roles.batch or "batch"
    return _given_folds(
        cohort, {column: pd.Series(cohort.batches)}, "batch", f"leaving out one {column} at a time"
    )


def forward_folds(cohort: Cohort, seed: int = 0) -> Folds:
    """Test on each fold's subjects in the last period, and train on the other subjects before it.

    Simply dropping the earlier rows of everyone seen later would train only on people who had left.
    """
    times = cohort.times
    if times is None or np.isnan(times).all():
        raise InputError("Forward validation needs --time to name a column of dates or numbers.")
    start = np.nanquantile(times, _EARLIER_SHARE, method="higher")
    known, later = times + cohort.horizon < start, times >= start
    folds = [
        Fold(1, number, train[known[train]], test[later[test]])
        for number, (train, test) in enumerate(splits.subject_folds(cohort.y, cohort.groups, 5, seed), 1)
    ]
    if len(np.unique(cohort.subjects)) == len(cohort):  # no subject spans the cut, so one split is enough
        folds = [Fold(1, 1, np.flatnonzero(known), np.flatnonzero(later))]
    overlapping = int(((times < start) & ~known).sum())
    note = f"Dropped {overlapping:,} training rows whose outcome window reaches the test period."
    return Folds(
        "time",
        tuple(fold for fold in folds if len(fold.test)),
        f"training on earlier rows and testing on the latest {later.mean():.0%}, from other subjects",
        (note,) if overlapping else (),
    )


def _given_folds(
    cohort: Cohort, assignments: dict[str, pd.Series], scheme: Scheme, description: str
) -> Folds:
    groups = cohort.groups
    folds, dropped = [], 0
    for repeat, (column, values) in enumerate(assignments.items(), 1):
        names = sorted(values.dropna().unique(), key=lambda name: (len(str(name)), str(name)))
        if not names:
            raise InputError(f"Fold column {column!r} is empty. Give each test row the name of its fold.")
        for number, name in enumerate(names, 1):
            tested = (values == name).to_numpy(dtype=bool, na_value=False)
            shares_subject = np.isin(groups, groups[tested])
            dropped += int((shares_subject & ~tested).sum())
            folds.append(
                Fold(repeat, number, np.flatnonzero(~shares_subject), np.flatnonzero(tested), str(name))
            )
    note = f"Over all folds, dropped {dropped:,} training rows whose subject is also in the test fold."
    return Folds(scheme, tuple(folds), description, (note,) if dropped else ())


def _require_subjects(cohort: Cohort, needed: int, purpose: str, remedy: str) -> None:
    for name, found in needed_subjects(cohort).items():
        if found < needed:
            fewer = remedy.format(found) if found > 1 else "Add samples"
            raise InputError(
                f"In {cohort.roles.target!r}, {name} has {counted(found, 'subject')}, too few for {purpose}. "
                f"{fewer}{cohort.observed.regrouping}."
            )


def _seed(seed: int, repeat: int) -> int:
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])


def _times(repeats: int) -> str:
    return f", repeated {repeats} times" if repeats > 1 else ""
