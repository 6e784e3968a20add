"""Rows that plainly come in look-alike clusters, as one person's visits or samples do.

In a smooth cloud of any shape, the distances from a row to its first, second, third neighbour grow
steadily. In a cluster they jump after its last member. Correlated columns bring neighbours closer but
make no jump, so the jump is what is looked for. Among many columns no single step is large, and a row's
first neighbour is compared with a distant one instead.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from phenocast._util.arrays import Array

_FEWEST_ROWS = 30
_SEARCHED_ROWS, _PROBES = 3000, 200
_NEIGHBOURS = 60  # so a cluster has up to 30 rows
_MOST_COLUMNS, _MOST_STILL, _MOST_TAXA = 40, 10, 300
_STILL = 0.17  # the median gap in rank between look-alikes; between strangers it is 0.29
_SURPRISE = 4.5  # minus the log of a jump's chance in a smooth cloud
_MOST_WIDE_ROWS = 15_000
_FEWEST_CLUSTERS = 8  # fewer are more likely to be diagnoses or sites than people


def clinical_clusters(table: pd.DataFrame) -> Array | None:
    """A cluster number for each row, judged on the columns that turn out to hold still."""
    if len(table) < _FEWEST_ROWS:
        return None
    rng = np.random.default_rng(0)
    if table.shape[1] > _MOST_STILL and len(table) <= _MOST_WIDE_ROWS:
        found = _wide_clusters(_whitened(_ranks(table.iloc[:, :_MOST_TAXA], rng)))
        if found is not None or table.shape[1] > 5 * _MOST_COLUMNS:
            return found
    return _narrow_clusters(table.iloc[:, : 5 * _MOST_COLUMNS], rng)


def _narrow_clusters(table: pd.DataFrame, rng: np.random.Generator) -> Array | None:
    sample = table.iloc[:: len(table) // _SEARCHED_ROWS + 1]
    variety = sample.nunique().sort_values(ascending=False, kind="stable")
    table = table[variety.index[(variety > 1) & (sample.notna().mean() > 0.5)[variety.index]][:_MOST_COLUMNS]]
    table = _without_copies(table, sample)
    if table.shape[1] < 2:
        return None
    # Rows drawn at random from a long table would leave their look-alikes behind.
    slabs = [np.arange(min(len(table), _SEARCHED_ROWS))]
    if len(table) > _SEARCHED_ROWS:
        slabs += [_slab(table[name]) for name in table.columns[:3]]
    best, chosen = 0.22 + len(table) ** -0.5, None  # the share of rows that must have a jump
    for rows in slabs:
        part = table.iloc[rows]
        ranks = _ranks(part, rng, table.iloc[:: len(table) // (5 * _SEARCHED_ROWS) + 1])
        for pairs in _first_guesses(part, ranks):
            weights = _weights(ranks, pairs)
            if np.count_nonzero(weights) > 1 and (share := _clustered_share(ranks * weights)) > best:
                best, chosen = share, weights
    if chosen is None:
        return None
    return _linked(_ranks(table.loc[:, chosen > 0], rng) * chosen[chosen > 0])


def profile_clusters(shares: sparse.csr_array) -> Array | None:
    """A cluster number for each sample, from its proportions."""
    if not _FEWEST_ROWS <= shares.shape[0] <= _MOST_WIDE_ROWS:
        return None
    return _wide_clusters(profile_points(shares))


def profile_points(shares: sparse.csr_array) -> Array:
    """The commonest taxa on a scale where carrying one counts for more than its amount."""
    carriers = np.bincount(shares.indices, minlength=shares.shape[1])
    roots = shares[:, np.argsort(-carriers, kind="stable")[:_MOST_TAXA]].toarray() ** 0.25
    return _whitened(_unit(roots))


def _unit(points: Array) -> Array:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


def _whitened(points: Array) -> Array:
    """Directions in which what many rows share, such as a disease or a batch, counts for little."""
    points = points - points.mean(axis=0)
    spread = points.std(axis=0)
    points /= spread + 0.3 * spread.mean() + 1e-12
    n_common = max(min(10, len(points) // 10, points.shape[1] // 8), 1)
    common = np.linalg.eigh(points.T @ points)[1][:, -n_common:]
    return _unit(points - 0.7 * (points @ common) @ common.T)


def neighbours(points: Array, rows: Array, most: int) -> tuple[Array, Array]:
    """The distances from these rows to their nearest others, and the positions of those."""
    points = points - points.mean(axis=0)
    lengths = np.einsum("ij,ij->i", points, points)
    squares = lengths - 2 * points[rows] @ points.T
    squares[np.arange(len(rows)), rows] = np.inf
    nearest = squares.argmin(axis=1)[:, None] if most == 1 else np.argpartition(squares, most)[:, :most]
    distances = np.take_along_axis(squares, nearest, 1) + lengths[rows, None]
    order = distances.argsort(axis=1)
    return np.sqrt(np.take_along_axis(distances, order, 1).clip(1e-18)), np.take_along_axis(nearest, order, 1)


def probes(n_rows: int) -> Array:
    return np.random.default_rng(0).permutation(n_rows)[:_PROBES]


def _wide_clusters(points: Array) -> Array | None:
    n_rows, most = len(points), _n_neighbours(len(points))
    distances = neighbours(points, probes(n_rows), most)[0]
    smooth = most ** (-2 / _dimensions(distances))
    if np.mean((distances[:, 0] / distances[:, -1]) ** 2 < 0.62 * smooth) < 0.5:
        return None
    blocks = np.array_split(np.arange(n_rows), n_rows // 500 + 1)
    distances, nearest = map(np.vstack, zip(*(neighbours(points, b, most) for b in blocks), strict=True))
    ratios = (distances / distances[:, -1:]) ** 2 / smooth

    def links(limit: float) -> sparse.csr_array:
        close = _graph(ratios < limit, nearest)
        return close.minimum(close.T) + _graph(ratios[:, :1] < 1.15 * limit, nearest)

    return _loosest(map(links, (0.72, 0.65, 0.58, 0.5, 0.4)), max(n_rows / 20, _NEIGHBOURS / 5))


def _graph(linked: Array, nearest: Array) -> sparse.csr_array:
    rows, turn = np.nonzero(linked)
    return sparse.csr_array((np.ones(len(rows)), (rows, nearest[rows, turn])), shape=(len(linked),) * 2)


def _loosest(graphs: Iterable[sparse.csr_array], most_rows: float) -> Array | None:
    """The clusters of the first graph in which strangers do not chain together, or else of the last."""
    for graph in graphs:
        clusters = connected_components(graph, directed=False)[1]
        sizes = np.bincount(clusters)
        if sizes.max() <= max(most_rows, 3 * np.median(sizes[clusters])) and len(sizes) >= _FEWEST_CLUSTERS:
            break
    return clusters if np.sum(sizes > 1) >= _FEWEST_CLUSTERS and sizes.max() <= len(clusters) / 4 else None


def _dimensions(distances: Array) -> float:
    """In how many dimensions the rows spread, judged by the further half of these neighbours."""
    half = distances.shape[1] // 2
    growth = np.median(np.log(distances[:, -1] / distances[:, half - 1]))
    return float(np.log(distances.shape[1] / half) / max(growth, 1e-3))


def _sortable(values: pd.Series) -> Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy(np.float64)
    numbers = values.astype("int64").where(values.notna()) if values.dtype.kind == "M" else values
    return numbers.to_numpy(np.float64, na_value=-np.inf)


def _ranks(table: pd.DataFrame, rng: np.random.Generator, among: pd.DataFrame | None = None) -> Array:
    """Ranks from 0 to 1. Ties are broken at random, or rounded values would look like clusters."""
    columns = []
    for name, values in table.items():
        cells = _sortable(values)
        ordered = np.sort(cells if among is None else _sortable(among[name]))
        below, above = np.searchsorted(ordered, cells), np.searchsorted(ordered, cells, "right")
        columns.append((below + np.maximum(above - below, 1) * rng.random(len(cells))) / len(ordered))
    return np.column_stack(columns)


def _without_copies(table: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """Drop each column that an earlier one with repeated values fixes, as a code fixes its description."""
    codes = {name: pd.factorize(sample[name][:1000])[0] + 1 for name in table}
    kept: list[str] = []
    for name, own in codes.items():
        earlier = (codes[other] for other in kept if codes[other].max() < len(own) / 8)
        if not any(len(set(other * 1001 + own)) == len(set(other)) for other in earlier):
            kept.append(name)
    return table[kept]


def _slab(values: pd.Series) -> Array:
    cells = _sortable(values)
    start = (len(cells) - _SEARCHED_ROWS) * 9 // 10
    return np.argpartition(cells, [start, start + _SEARCHED_ROWS - 1])[start : start + _SEARCHED_ROWS]


def _first_guesses(table: pd.DataFrame, ranks: Array) -> Iterator[tuple[Array, Array]]:
    """Pairs of rows that may be one person's: next in the file, nearest, or equal in two columns."""
    rows = probes(len(table))
    yield np.arange(len(table) - 1), np.arange(1, len(table))
    yield rows, neighbours(ranks, rows, 1)[1][:, 0]
    codes = [pd.factorize(table[name], use_na_sentinel=False)[0] for name in table.columns[:16]]

    def agreement(keys: Array) -> float:
        counts = np.unique(keys, return_counts=True)[1]
        return float(counts @ (counts - 1)) / len(keys) ** 2

    alone = [agreement(column) for column in codes]
    excess = {}
    for first, second in combinations(range(len(codes)), 2):
        together = agreement(codes[first] * len(table) + codes[second])
        if together > 0.3 / len(table) and together > 1.3 * alone[first] * alone[second]:
            excess[first, second] = together / alone[first] / alone[second]
    for first, second in sorted(excess, key=lambda pair: -excess[pair])[:2]:
        keys = codes[first] * len(table) + codes[second]
        order = np.argsort(keys, kind="stable")
        equal = np.flatnonzero(np.diff(keys[order]) == 0)
        yield order[equal], order[equal + 1]


def _weights(ranks: Array, pairs: tuple[Array, Array]) -> Array:
    """One over each column's usual gap between look-alikes, or zero for a column that does not hold still."""
    rows = probes(len(ranks))
    for turn in range(5):
        gaps = np.quantile(np.abs(ranks[pairs[0]] - ranks[pairs[1]]), 0.5 if turn else 0.4, axis=0)
        weights = np.where(gaps < _STILL, 1 / np.maximum(gaps, 0.003), 0)
        weights[np.argsort(-weights)[_MOST_STILL:]] = 0
        if turn == 4 or np.count_nonzero(weights) < 2:
            break
        pairs = rows, neighbours((ranks * weights)[:, weights > 0], rows, 1)[1][:, 0]
    return weights


def _jumps(distances: Array) -> Array:
    """For each row, the number of neighbours before a jump in their distances, or 0."""
    half = distances.shape[1] // 2
    steps = np.diff(np.log(distances[:, : half + 1]), axis=1)
    # Weighted columns make a long cloud, which has all its dimensions only at short range.
    dimensions = max(_dimensions(distances[:, :reach]) for reach in (2 * half, half, max(half // 3, 6)))
    surprise = steps * np.arange(1, half + 1) * dimensions
    steps[(surprise < _SURPRISE) | (steps < np.log(1.4))] = 0
    return np.where(steps.any(axis=1), (steps * np.arange(1, half + 1) ** 0.5).argmax(axis=1) + 1, 0)


def _n_neighbours(n_rows: int) -> int:
    return min(_NEIGHBOURS, n_rows // 2)


def _clustered_share(points: Array) -> float:
    distances = neighbours(points, probes(len(points)), _n_neighbours(len(points)))[0]
    return float(np.mean(_jumps(distances) > 0))


def _linked(points: Array) -> Array | None:
    """Link rows that are as close as look-alikes usually are. In doubt, two people are kept together."""
    from scipy.spatial import KDTree

    most = _n_neighbours(len(points))
    distances, nearest = (part[:, 1:] for part in KDTree(points).query(points, most + 1))
    sizes = _jumps(distances.clip(1e-9))
    rows = np.flatnonzero(sizes)
    if not len(rows):
        return None
    usual, apart = np.median(distances[rows, sizes[rows] - 1]), np.median(distances[rows, sizes[rows]])
    own = (np.arange(most) < sizes[:, None]) & (distances < (usual + apart) / 2)
    reaches = usual + np.array([0.3, 0.15, 0]) * (apart - usual)
    return _loosest((_graph((distances <= reach) | own, nearest) for reach in reaches), len(points) / 20)
