"""What other studies lead one to expect of each clade in a disease.

A study's effect is the sum of three parts: one shared by all diseases, one of its disease, and its own. The
constants were chosen by how well the resulting scores transfer between public studies.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phenocast._util.arrays import Array
from phenocast.atlas.clades import Clades
from phenocast.atlas.content import Contrast
from phenocast.atlas.diseases import group_of
from phenocast.io.lineages import GENUS, SPECIES

_FULL_SIZE = 60  # a study of this size is as uncertain by chance as by its own part; more adds little
_USUAL_SIZE = 25  # 50 cases and 50 controls weigh 1
_RELATED = 0.5  # the weight of a study of another stage or form of the disease
_OWN = 0.7  # that of the user's study
_GENERAL = 3.0  # that of what all diseases share
_GENERAL_KEPT = 0.15  # a clade must be measured in this share of all studies to keep half its general effect
_HALF_SEEN = 0.05  # the prevalence at which a study is half trusted to measure a clade
_EFFECT_DAMPING, _WEIGHT_DAMPING = 0.1, 0.3  # added to spreads, in `Clades.unit`
_ABOVE_GENUS = 0.5  # the weight of a broader clade, which repeats its members
_AXIS_DAMPING = 0.03  # a direction with this share of people's variance is halved


@dataclass(frozen=True, eq=False)
class Evidence:
    """Studies x clades: effects of one overall size, and how far each study measures each clade."""

    effects: Array
    seen: Array
    trust: Array  # for each study

    @classmethod
    def of(cls, effects: Array, spreads: Array, prevalence: Array, sizes: Array, clades: Clades) -> Self:
        seen = prevalence / (prevalence + _HALF_SEEN) * clades.is_distinct
        effects = effects / (spreads + _EFFECT_DAMPING * clades.unit)
        # A study with large effects throughout more often has a batch that follows the label than a lesson.
        overall = np.sqrt((seen * effects**2).sum(axis=1) / np.maximum(seen.sum(axis=1), 1e-9))
        trust = (1 / _USUAL_SIZE + 1 / _FULL_SIZE) / (1 / sizes + 1 / _FULL_SIZE)
        return cls(effects / np.maximum(overall, 1e-9)[:, None], seen, trust)

    @classmethod
    def of_contrasts(cls, contrasts: Sequence[Contrast], clades: Clades) -> Self:
        counts = np.array([[one.n_controls, one.n_cases] for one in contrasts])
        carriers = np.einsum("sk,skc->sc", counts, _stacked(contrasts, "prevalence") / 100)
        return cls.of(
            _stacked(contrasts, "effect"),
            _stacked(contrasts, "spread"),
            carriers / counts.sum(axis=1, keepdims=True),
            np.array([one.size for one in contrasts]),
            clades,
        )

    def sums(self, weights: Array) -> tuple[Array, Array]:
        """For each clade, the weighted sum of effects and the sum of the weights."""
        return weights @ (self.seen * self.effects), weights @ self.seen


@dataclass(frozen=True, eq=False)
class Prior:
    """For each clade: its effect in all diseases, and the sums that give its effect in this one."""

    clades: Clades
    finest: int  # the rank that the user's table reaches
    general: Array
    total: Array
    weight: Array
    mean: Array  # of its level in studies of this assay
    scale: Array  # turns an effect into a weight on its level
    axes: Array  # directions in which people differ anyway, as rows scaled by how far each is discounted

    @classmethod
    def of(cls, clades: Clades, contrasts: Sequence[Contrast], disease: str, finest: int = SPECIES) -> Self:
        evidence = Evidence.of_contrasts(contrasts, clades)
        people = [one.study.people for one in contrasts]
        diseases = np.array([one.disease for one in contrasts])
        groups = np.array([group_of(name) for name in diseases])
        kinship = np.where(diseases == disease, 1, _RELATED * (groups == group_of(disease)))
        total, weight = evidence.sums(
            evidence.trust * kinship / _copies(list(zip(people, diseases, strict=True)))
        )

        # The same people count once, and a much-studied disease does not speak for all.
        once = evidence.trust / _copies(people)
        evenly = once / np.sqrt((groups[:, None] == groups) @ once)
        everywhere, measured = evidence.sums(evenly / evenly.sum())

        has_species = evidence.seen[:, clades.ranks == SPECIES].any(axis=1)
        alike = once * np.where(has_species == (finest == SPECIES), 1, 1e-3)
        seen = alike[:, None] * evidence.seen
        spread = (seen * _stacked(contrasts, "spread")).sum(axis=0) / (seen.sum(axis=0) + 1e-9)
        scale = scale_of(spread, clades) * (clades.ranks <= finest)
        mean = alike @ _stacked(contrasts, "mean") / alike.sum() * (clades.ranks <= finest)
        general = everywhere / (measured + _GENERAL_KEPT)
        return cls(clades, finest, general, total, weight, mean, scale, _discounted(contrasts, alike, scale))

    def effects(self, own: Evidence | None = None) -> Array:
        """The effects to expect in a new study of the disease, given any of the user's own too."""
        total, weight = own.sums(_OWN * own.trust) if own else (0.0, 0.0)
        return (self.total + total + _GENERAL * self.general) / (self.weight + weight + _GENERAL)

    def weights(self, own: Evidence | None = None) -> Array:
        """Of a linear score of the clades' levels."""
        effects = self.effects(own) * (self.scale > 0)
        weights = self.scale * (effects - self.axes.T @ (self.axes @ effects))
        return weights / max(np.linalg.norm(weights), 1e-12)


def scale_of(spread: Array, clades: Clades) -> Array:
    """What turns each clade's effect into a weight on its level."""
    by_rank = np.where(clades.ranks < GENUS, _ABOVE_GENUS, 1) * clades.is_distinct
    return by_rank / (spread + _WEIGHT_DAMPING * clades.unit)


def _stacked(contrasts: Sequence[Contrast], name: str) -> Array:
    return np.array([getattr(one, name) for one in contrasts], dtype=np.float32)


def _copies(keys: Sequence[Hashable]) -> Array:
    counts = Counter(keys)
    return np.array([counts[key] for key in keys])


def _discounted(contrasts: Sequence[Contrast], weights: Array, scale: Array) -> Array:
    """The studies' main axes pooled, such that I - A'A is the ridge inverse of their covariance."""
    kept = weights > 0.01 * weights.max()
    shares = np.sqrt(weights[kept] / weights[kept].sum())[:, None, None]
    axes = (_stacked(contrasts, "axes")[kept] * shares * scale).reshape(-1, len(scale))
    variances, mixes = np.linalg.eigh(axes @ axes.T)
    return (mixes / np.sqrt(np.maximum(variances, 0) + _AXIS_DAMPING)).T @ axes
