"""Held-out predictions in the shape that every statistic takes."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import OutcomeSpec


@dataclass(frozen=True)
class Scored:
    """One entry per prediction, so a sample appears once in each repeat of the folds."""

    y: Array
    predicted: Array  # the columns of a calibrated form; of two classes, the second's probability as a vector
    called: Array  # the predicted class
    subject: Array  # integer codes
    row: Array  # the sample's position in its cohort
    repeat: Array
    fold: Array  # numbered across repeats
    spec: OutcomeSpec = field(default_factory=OutcomeSpec)
    weights: Array | None = None  # for censoring: a column for each horizon, or at one horizon a vector

    @classmethod
    def of(cls, y: Array, probability: Array, groups: Array | None = None, threshold: float = 0.5) -> Self:
        """A single test set."""
        p, rows, zeros = np.asarray(probability), np.arange(len(y)), np.zeros(len(y), dtype=np.intp)
        called = (p >= threshold).astype(np.intp) if p.ndim == 1 else p.argmax(axis=1)
        subject = rows if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(np.asarray(y, dtype=np.intp), p, called, subject, rows, zeros, zeros)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def binary(self) -> bool:
        return self.predicted.ndim == 1

    @property
    def probability(self) -> Array:
        """What is predicted of classes."""
        return self.predicted

    @property
    def weight(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def prevalence(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    def where(self, keep: Array) -> Self:
        parts: dict[str, Any] = {
            name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)
        }
        return replace(self, **{name: part[keep] for name, part in parts.items()})

    def pooled(self) -> Self:
        """Each repeat as one fold, for groups too small to be scored fold by fold."""
        return replace(self, fold=self.repeat)

    def first_repeat(self) -> Self:
        return self.where(self.repeat == self.repeat.min())

    def against_rest(self) -> list[Self]:
        """A two-class problem for each class; for two classes, just the positive one's."""
        if self.binary:
            return [self]
        return [
            replace(self, y=(self.y == label) * 1, predicted=column, called=(self.called == label) * 1)
            for label, column in enumerate(self.probability.T)
        ]

    def size(self, among: Array | None = None) -> tuple[int, int]:
        """How many distinct samples and subjects there are among these entries."""
        keep = slice(None) if among is None else among
        rows, subjects = (np.count_nonzero(np.bincount(codes[keep])) for codes in (self.row, self.subject))
        return int(rows), int(subjects)
