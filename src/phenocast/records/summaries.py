"""`predictors: all`: what was known of each chosen code and lab at every visit."""

from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel
from phenocast.records.store import Columns
from phenocast.records.timeline import DAY, SHIFT, span

_OF_ALL_TIME = ("last", "first")
_OF_A_WINDOW = ("min", "max", "mean", "slope")
_MOST = np.iinfo(np.int16).max


@dataclass(frozen=True)
class Selection:
    """The items that get columns, labs first, and which of them each item of the catalogue counts for."""

    names: tuple[str, ...]
    n_labs: int
    windows_days: tuple[float, ...]
    own: Array  # a position in `names`, or -1
    group: Array  # the same for an ICD code's category
    factor: Array  # to the chosen unit

    @property
    def bytes_per_row(self) -> int:
        spans = len(self.windows_days) + 1
        return len(self.names) * (2 * spans + 4) + self.n_labs * 4 * (len(_OF_ALL_TIME) + spans * 4)

    @property
    def suffixes(self) -> list[str]:
        return ["", *(f"_{_window_name(days)}" for days in self.windows_days)]

    @property
    def whole_columns(self) -> frozenset[str]:
        """Those that are never empty."""
        endings = ["recency", *(f"count{suffix}" for suffix in self.suffixes)]
        return frozenset(f"{name}_{ending}" for name in self.names for ending in endings)

    def records(self, items: Columns) -> Columns:
        """The rows of the chosen items, a code once for itself and once for its category."""
        chosen = [self.own[items["item"]], self.group[items["item"]]]
        rows = [np.flatnonzero(positions >= 0) for positions in chosen]
        both = np.concatenate(rows)
        return {
            "key": items["key"][both],
            "item": np.concatenate([positions[own] for positions, own in zip(chosen, rows, strict=True)]),
            "value": items["value"][both] * self.factor[items["item"][both]],
        }


def summarised(selection: Selection, items: Columns, first_visit: Array, visits: Array) -> Columns:
    rows = selection.records(items)
    runs = (rows["key"] >> SHIFT) * len(selection.names) + rows["item"]
    order = np.lexsort((rows["key"], runs))
    windows = np.array([1 << (SHIFT - 1), *map(span, selection.windows_days)])
    counts, recency, values = _summaries(
        *(rows[name][order] for name in ("key", "item", "value")),
        first_visit,
        visits,
        windows,
        len(selection.names),
        selection.n_labs,
    )
    suffixes = selection.suffixes
    of_labs = [*_OF_ALL_TIME, *(name + suffix for suffix in suffixes for name in _OF_A_WINDOW)]
    columns: Columns = {}
    for item, name in enumerate(selection.names):
        if item < selection.n_labs:
            columns |= {f"{name}_{what}": own for what, own in zip(of_labs, values[item], strict=True)}
        columns |= {f"{name}_count{suffix}": own for suffix, own in zip(suffixes, counts[item], strict=True)}
        columns[f"{name}_recency"] = recency[item]
    return columns


def _window_name(days: float) -> str:
    seconds = span(days)
    size, unit = next(
        pair for pair in ((DAY, "d"), (3600, "h"), (60, "min"), (1, "s")) if not seconds % pair[0]
    )
    return f"{seconds // size}{unit}"


@kernel
def _summaries(
    keys: Array,
    item: Array,
    value: Array,
    first_visit: Array,
    visits: Array,
    windows: Array,
    n_items: int,
    n_labs: int,
) -> tuple[Array, Array, Array]:
    """Counts, recency and labs' values, each by item and then visit. Rows come by patient, item and time.

    A window ends with the visit and holds what is less than its length before. Of results at one moment,
    the last is the highest and the first the lowest.
    """
    counts = np.zeros((n_items, len(windows), len(visits)), np.int16)
    recency = np.zeros((n_items, len(visits)), np.float32)
    values = np.full((n_labs, 2 + 4 * len(windows), len(visits)), np.nan, np.float32)
    opens, closes = np.zeros(len(windows), np.int64), np.zeros(len(windows), np.int64)
    sums = np.zeros((len(windows), 6))
    start = 0
    while start < len(keys):
        patient, j, stop = keys[start] >> SHIFT, item[start], start + 1
        while stop < len(keys) and item[stop] == j and keys[stop] >> SHIFT == patient:
            stop += 1
        if j < n_labs:
            _order_ties(keys, value, start, stop)
        known = start
        opens[:], closes[:] = start, start
        for visit in range(first_visit[patient], first_visit[patient + 1]):
            while known < stop and keys[known] <= visits[visit]:
                known += 1
            if known == start:
                continue
            recency[j, visit] = DAY / (DAY + visits[visit] - keys[known - 1])
            for w in range(len(windows)):
                while opens[w] < known and keys[opens[w]] <= visits[visit] - windows[w]:
                    opens[w] += 1
                    closes[w] = opens[w]
                counts[j, w, visit] = min(known - opens[w], _MOST)
                if j < n_labs and opens[w] < known:
                    _extend(sums[w], keys, value, opens[w], closes[w], known)
                    closes[w] = known
                    _describe(
                        values[j, 2 + 4 * w : 6 + 4 * w, visit], sums[w], known - opens[w], value[opens[w]]
                    )
            if j < n_labs:
                values[j, 0, visit], values[j, 1, visit] = value[known - 1], value[start]
        start = stop
    return counts, recency, values


@kernel
def _order_ties(keys: Array, value: Array, start: int, stop: int) -> None:
    while start < stop:
        end = start + 1
        while end < stop and keys[end] == keys[start]:
            end += 1
        if end > start + 1:
            value[start:end].sort()
        start = end


@kernel
def _extend(sums: Array, keys: Array, value: Array, opens: int, closes: int, known: int) -> None:
    """Add results `closes` up to `known` to a window's sums, which are taken about its first result."""
    if closes == opens:
        sums[:] = 0.0
        sums[0] = sums[1] = value[opens]
    for i in range(closes, known):
        days, change = (keys[i] - keys[opens]) / DAY, value[i] - value[opens]
        sums[0], sums[1] = min(sums[0], value[i]), max(sums[1], value[i])
        sums[2] += change
        sums[3] += days
        sums[4] += days * days
        sums[5] += days * change


@kernel
def _describe(out: Array, sums: Array, n: int, first: float) -> None:
    """The least, greatest and mean value, and the least-squares change per day."""
    out[0], out[1], out[2] = sums[0], sums[1], first + sums[2] / n
    if sums[3] > 0:
        out[3] = (sums[5] - sums[3] * sums[2] / n) / (sums[4] - sums[3] * sums[3] / n)
