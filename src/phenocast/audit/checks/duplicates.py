"""Copies of one sample under different names, which would otherwise be both trained on and tested."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from phenocast._util.arrays import Array
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.data.findings import Finding
from phenocast.forms.composition import Close

_FEWEST_TAXA = 5  # shallower profiles match by chance
_EVIDENCE_COLUMNS = 8  # more would overstate the evidence, since columns are correlated
_CHANCE_PAIRS = 0.05


def merge_duplicates(cohort: Cohort) -> tuple[Cohort, list[Finding]]:
    """Give identical samples one subject, so that they share a fold."""
    copies = _same_profile(cohort.abundance) if cohort.abundance else _same_record(cohort.clinical)
    rows = np.flatnonzero(copies >= 0)
    if not len(rows):
        return cohort, []
    groups = cohort.groups
    members = pd.DataFrame({"copy": copies[rows], "subject": groups[rows]}, index=rows)
    members = members[members.groupby("copy")["subject"].transform("nunique") > 1]
    if members.empty:
        return cohort, []

    first = members.groupby("copy")["subject"].transform("first")
    n_subjects = groups.max() + 1
    links = sparse.coo_array((np.ones(len(members)), (members["subject"], first)), shape=(n_subjects,) * 2)
    family = connected_components(links, directed=False)[1][groups]
    first_row = np.unique(family, return_index=True)[1]

    message = (
        f"{len(members):,} samples are exact copies of a sample from another subject "
        f"({members['copy'].nunique():,} distinct). Copies were counted as one subject and kept in one fold."
    )
    if cohort.outcome is not None:
        outcomes = (
            pd.Series(np.unique(cohort.y[members.index], return_inverse=True)[1])
            .groupby(members["copy"].to_numpy())
            .nunique()
        )
        if conflicts := int((outcomes > 1).sum()):
            message += f" In {conflicts:,} of the sets, the copies disagree on the outcome."
    finding = Finding("duplicate-samples", f"{message} Check the sample sheet and remove the extra copies.")
    return replace(cohort, subjects=cohort.subjects[first_row][family]), [finding]


def _same_profile(abundance: Block) -> Array:
    """A code shared by rows with the same proportions; -1 where a match would mean nothing."""
    shares = Close().apply(abundance.values)
    shares.sort_indices()
    sketch = shares @ np.random.default_rng(0).random((shares.shape[1], 2))
    codes = np.unique(sketch, axis=0, return_inverse=True)[1].ravel()
    informative = (shares > 0).sum(axis=1) >= _FEWEST_TAXA
    return np.where(informative & (np.bincount(codes)[codes] > 1), codes, -1)


def _same_record(table: pd.DataFrame) -> Array:
    """A code shared by equal rows whose values are too rare to have met by chance; -1 for the rest."""
    copies = np.full(len(table), -1)
    if table.empty:
        return copies
    codes = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
    rows = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if not len(rows):
        return copies
    frequencies = np.ones((len(rows), table.shape[1]))
    for position, (_, column) in enumerate(table.items()):
        values = pd.factorize(column)[0] + 1
        shares = np.bincount(values) / len(table)
        shares[0] = 1  # a missing value is no evidence
        frequencies[:, position] = shares[values[rows]]
    chance = np.sort(frequencies, axis=1)[:, :_EVIDENCE_COLUMNS].prod(axis=1)
    unlikely = rows[chance * len(table) ** 2 / 2 < _CHANCE_PAIRS]
    copies[unlikely] = codes[unlikely]
    return copies
