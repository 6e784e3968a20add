"""What the numbers of an abundance table are: counts, shares, or values that were transformed."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array

type Units = Literal["counts", "proportions", "percentages", "other"]

_SEEN_SAMPLES = 200
_WHOLES = np.array([1, 100, 1e4, 1e6])  # what tools scale a sample to
_LARGEST_LOG = 35  # of a count, to base 2
_INVERSES: dict[str, Callable[[Array], Array]] = {
    "base-10 logarithms": lambda values: 10**values - 1,
    "base-2 logarithms": lambda values: 2**values - 1,
    "natural logarithms": np.expm1,
    "square roots": np.square,
    "arcsine square roots": lambda values: np.sin(values) ** 2,
}


def scale_of(values: sparse.csr_array) -> tuple[Units, str]:
    """The units of samples x features, and the transformation that they went through, or ""."""
    observed = values.copy()
    observed.data = np.nan_to_num(observed.data)
    observed.eliminate_zeros()
    totals = observed.sum(axis=1)
    largest, is_whole = totals.max(initial=0), are_whole(observed.data)
    if observed.nnz > 10 and largest > 2 and (observed.data == 1).all():
        return "other", "presence and absence"
    used = np.flatnonzero(np.diff(observed.indptr))
    if not is_whole and (transform := _transform(observed[used[:: len(used) // _SEEN_SAMPLES + 1]])):
        return "other", transform
    if largest <= 1.02:
        return "proportions", ""
    if largest <= 102 and (not is_whole or (totals[totals > 0] == 100).all()):
        return "percentages", ""
    return "counts" if is_whole else "other", ""


def has_signed_scale(cells: Array) -> bool:
    """Whether negative cells are part of the scale, and not a slip or a code for missing."""
    negative = cells[cells < 0]
    return len(negative) > 0.05 * len(cells) and not are_whole(cells) and len(np.unique(negative[:9999])) > 2


def are_whole(cells: Array) -> bool:
    return not (np.floor(cells) < cells).any()


def _transform(values: sparse.csr_array) -> str:
    totals = values.sum(axis=1)
    if values.data.min() < 0:
        is_centred = (np.abs(totals) < 0.01 * abs(values).sum(axis=1)).all()
        return "centred log-ratios" if is_centred else "logarithms or standardised values"
    if _is_closed(totals, 0.02):
        return ""
    with np.errstate(over="ignore", invalid="ignore"):
        for name, inverse in _INVERSES.items():
            if _undoes_to_counts(values.data, inverse):
                return f"{name} of counts"
            undone = np.add.reduceat(inverse(values.data), values.indptr[:-1])
            if _is_closed(undone, 5e-3 if len(undone) > 4 else 5e-4):
                return f"{name} of shares"
    return "logarithms" if _looks_logged(values, totals) else ""


def _is_closed(totals: Array, slack: float) -> bool:
    return bool((np.abs(totals[:, None] / _WHOLES - 1) < slack).mean(axis=0).max() >= 0.9)


def _undoes_to_counts(cells: Array, inverse: Callable[[Array], Array]) -> bool:
    """Whether the inverse gives whole numbers, as nearly as the printed digits allow and beyond chance."""
    cells = np.unique(cells)[:2000]
    digits = next((d for d in range(1, 5) if np.allclose(cells.round(d), cells, rtol=0, atol=1e-9)), 5)
    counts = inverse(cells)
    slack = np.abs(inverse(cells + 0.51 * 10.0**-digits) - counts)
    is_sharp = slack < 0.25
    counts, slack = counts[is_sharp], slack[is_sharp]
    fits = (np.abs(counts - counts.round()) <= slack) & (counts > 0.5)
    return bool(fits.all() and len(fits) > 2 and np.prod(2 * slack) < 1e-5)


def _looks_logged(values: sparse.csr_array, totals: Array) -> bool:
    """A community's commonest taxon is many times its median one. Logarithms leave them alike."""
    sizes = np.median(np.diff(values.indptr))
    could_be_percentages = totals.max() <= 102
    if values.data.max() > _LARGEST_LOG or totals.max() <= 1.02 or sizes < 8:
        return False
    if could_be_percentages and np.median(totals) > 70:
        return False
    spread = np.median([row.max() / np.median(row) for row in np.split(values.data, values.indptr[1:-1])])
    return bool(spread < (6 if sizes >= 30 else 2))
