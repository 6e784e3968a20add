"""Who is who across studies: ids that only clash, and people who appear twice."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from phenocast._util.arrays import Array, dense
from phenocast.data.blocks import Block
from phenocast.forms.composition import Close

_MOST_SAMPLES = 5000  # of a study that are compared with another's
_FEWEST_TAXA = 10  # shallower profiles match by chance
_MOST_TAXA, _COMMON = 1000, 0.05  # the taxa to compare are those that this share of both studies have
_CLOSER = 0.7  # a person's two samples are nearer than this share of the distance to anybody else
_COPY = 0.05  # a Hellinger distance that sequencing one sample twice stays within
_NEAR_RANK = 0.1  # samples under one id are one person's if they are typically among this share of nearest


def qualified(ids: Sequence[Array], studies: Sequence[str]) -> Array:
    """All studies' ids, with the study's name before each that another study uses too."""
    uses = pd.Series(np.concatenate([pd.unique(own) for own in ids])).value_counts()
    parts = (np.where(uses[own] > 1, f"{study}:" + own, own) for study, own in zip(studies, ids, strict=True))
    return np.concatenate(list(parts))


def people(
    subjects: Sequence[Array], studies: Sequence[str], block: Block | None, one_list: bool = False
) -> tuple[Array, pd.DataFrame]:
    """A subject for each of the studies' rows, and the people that each two studies share."""
    names = qualified(subjects, studies)
    codes, distinct = pd.factorize(names)
    ends = np.cumsum([len(own) for own in subjects])
    rows = [np.arange(end - len(own), end) for end, own in zip(ends, subjects, strict=True)]
    shares = Close().apply(block.values) if block and block.kind == "composition" else None
    links, shared = [np.empty((2, 0), dtype=np.intp)], []
    for a, b in combinations(range(len(studies)), 2):
        first, second = rows[a][:_MOST_SAMPLES], rows[b][:_MOST_SAMPLES]
        distances = None if shares is None else _distances(shares[first], shares[second])
        found = {"the same id": _by_id(subjects[a], subjects[b], distances, one_list)}
        if distances is not None:
            found["near-identical profiles"] = _by_profile(distances, codes[first], codes[second])
        for sign, (ours, theirs) in found.items():
            links.append(np.array([codes[rows[a][ours]], codes[rows[b][theirs]]]))
            if len(ours):
                shared.append((studies[a], studies[b], sign, len(np.unique(links[-1][0]))))
    pairs = np.hstack(links)
    graph = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(distinct),) * 2)
    person = connected_components(graph, directed=False)[1]
    leaders = np.unique(person, return_index=True)[1]
    return distinct[leaders[person[codes]]], pd.DataFrame(
        shared, columns=["study", "other", "sign", "people"]
    )


def _distances(first: sparse.csr_array, second: sparse.csr_array) -> Array | None:
    """Between samples' departures from their own study's mean, in which a profiler's bias cancels.

    Near copies are near as they are, even where their studies' means lie far apart.
    """
    prevalence = np.minimum(*((shares > 0).mean(axis=0) for shares in (first, second)))
    common = np.argsort(-prevalence, kind="stable")[: min((prevalence >= _COMMON).sum(), _MOST_TAXA)]
    if len(common) < 2 * _FEWEST_TAXA:
        return None
    directions, is_shallow = [], []
    for shares in (first, second):
        roots = dense(shares[:, common]) ** 0.25
        is_shallow.append((roots > 0).sum(axis=1) < _FEWEST_TAXA)
        departures = (roots - roots.mean(axis=0)) / (np.sqrt(roots.std(axis=0)) + 1e-9)
        directions.append(departures / (np.linalg.norm(departures, axis=1, keepdims=True) + 1e-12))
    distances = np.sqrt(np.maximum(1 - directions[0] @ directions[1].T, 0))
    plain = np.sqrt(np.maximum(1 - (first.sqrt() @ second.sqrt().T).toarray(), 0))
    distances = np.where(plain < _COPY, np.minimum(plain, distances), distances)
    distances[is_shallow[0]] = distances[:, is_shallow[1]] = np.inf
    return distances


def _by_id(ours: Array, theirs: Array, distances: Array | None, one_list: bool) -> tuple[Array, Array]:
    """Rows under one id, unless the ids merely count each study's people and their profiles are unalike."""
    left, right = (pd.Series(ids).drop_duplicates() for ids in (ours, theirs))
    first = left.index[left.isin(right)].to_numpy()
    second = right.index[pd.Index(right).get_indexer(ours[first])].to_numpy()
    if one_list or not len(first) or not (_are_serial(left) and _are_serial(right)):
        return first, second
    if (
        distances is not None
        and (seen := (first < len(distances)) & (second < distances.shape[1])).sum() >= 3
    ):
        rows = distances[first[seen]]
        ranks = (rows <= distances[first[seen], second[seen], None]).mean(axis=1)
        if np.median(ranks) <= _NEAR_RANK and _chance_of(ranks) < 1e-3:
            return first, second
    return first[:0], second[:0]


def _chance_of(ranks: Array) -> float:
    """Fisher's combined p."""
    return float(chdtrc(2 * len(ranks), -2 * np.log(ranks).sum()))


def _are_serial(ids: pd.Series) -> bool:
    """P1, P2, ... or 1001, 1002, ..., which any study may use. Accessions and hospital numbers are longer."""
    digits = ids.astype("str").str.replace(r"\D", "", regex=True).str.lstrip("0")
    return bool(digits.str.len().median() < 6 and ids.astype("str").str.len().median() < 16)


def _by_profile(distances: Array, ours: Array, theirs: Array) -> tuple[Array, Array]:
    """Pairs of rows that are far nearer to each other than either is to anybody else in the other study."""
    first, second = np.arange(len(ours)), distances.argmin(axis=1)
    nearest = distances[first, second]
    runner_up = np.minimum(
        np.where(theirs == theirs[second, None], np.inf, distances).min(axis=1),
        np.where(ours == ours[:, None], np.inf, distances.T[second]).min(axis=1),
    )
    is_pair = np.isfinite(runner_up) & (nearest < _CLOSER * runner_up)
    return first[is_pair], second[is_pair]
