"""Resampling of subjects. A resample is a count per subject, so no row is copied."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array

Replicates = dict[str, Array]  # per metric: its value on the data, then on each resample
Measure = Callable[[Array], Replicates]

_BLOCK = 64
_WORK = 20_000_000  # predictions x resamples


def resamples_for(n_predictions: int, most: int = 1000) -> int:
    """Fewer resamples for large cohorts. Intervals use only their spread, which 200 estimate to 5%."""
    return int(np.clip(_WORK // n_predictions, 200, most))


def subject_counts(n_subjects: int, n_resamples: int, seed: int) -> Iterator[Array]:
    """Blocks of subjects x resamples. The very first column is all ones: the data themselves."""
    rng = np.random.default_rng(seed)
    for start in range(0, n_resamples + 1, _BLOCK):
        counts = np.empty((min(_BLOCK, n_resamples + 1 - start), n_subjects), dtype=np.uint8)
        together = max(1, 2**16 // n_subjects)  # as many resamples as fit the processor's cache
        for first in range(0, len(counts), together):
            some = counts[first : first + together]
            drawn = rng.integers(n_subjects, size=some.shape)
            drawn += n_subjects * np.arange(len(some))[:, None]
            some[:] = np.bincount(drawn.ravel(), minlength=some.size).reshape(some.shape)
        if start == 0:
            counts[0] = 1
        yield np.ascontiguousarray(counts.T)


def replicate(measure: Measure, subject: Array, n_resamples: int, seed: int) -> Replicates:
    with np.errstate(divide="ignore", invalid="ignore"):
        blocks = [measure(counts) for counts in subject_counts(subject.max() + 1, n_resamples, seed)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def totals_of(terms: list[Array], subject: Array) -> Callable[[Array], Array]:
    """A function from subject counts to each term's weighted sum."""
    owner = sparse.csr_array((np.ones(len(subject)), (subject, np.arange(len(subject)))))
    by_subject = owner @ np.column_stack(terms).astype(np.float64)

    def weighted(counts: Array) -> Array:
        chunks = (slice(start, start + 1024) for start in range(0, len(counts), 1024))
        return np.sum([by_subject[chunk].T @ counts[chunk].astype(np.float64) for chunk in chunks], axis=0)

    return weighted
