"""Running the tree-growing kernel: on several threads, and with room for what it grows."""

from math import ceil, sqrt

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import in_threads
from phenocast.forms.trees import Flat, Trees
from phenocast.models.forest_bins import Binned
from phenocast.models.forest_kernel import grow
from phenocast.models.forest_memory import (
    FIELD_BITS,
    TALLY_ROWS,
    Numbers,
    Rows,
    Rules,
    Scratch,
    empty_nodes,
    nodes_between,
    resized,
)

_FIRST_NODES = 1 << 18


def _fits_one_integer(rows: Rows, rules: Rules) -> bool:
    """Whether the kernel can pack a histogram entry: two classes, Gini, and small whole weights."""
    heaviest_unit = np.bincount(rows.unit, rows.weight).max()
    most_weight = rules.n_draws * heaviest_unit if rules.n_draws else rows.weight.sum()
    if rules.n_draws > 1000:  # the worst case, one unit drawn every time, is out of reach: use a tail bound
        expected = rows.weight.sum() * rules.n_draws / (int(rows.unit.max()) + 1)
        most_weight = min(most_weight, expected + 15 * sqrt(expected * heaviest_unit) + 100 * heaviest_unit)
    whole_weights = not (rows.weight % 1).any()
    small = bool(max(most_weight, len(rows.label)) < 1 << FIELD_BITS)
    return len(rows.class_weight) == 2 and not rules.entropy and whole_weights and small


def grow_forest(
    binned: Binned, rows: Rows, numbers: Numbers | None, rules: Rules, seeds: Array, n_threads: int
) -> tuple[Trees, Array]:
    """The trees, and for each a bit per row that says whether it was drawn."""
    n_classes = len(rows.class_weight)
    n_outputs = n_classes if n_classes > 2 else 1
    if numbers is not None:
        n_outputs = 2 if len(numbers.time) else 1
    packed = numbers is not None or _fits_one_integer(rows, rules)
    sizes = np.empty(len(seeds), dtype=np.int64)
    in_bag = np.zeros((len(seeds), -(-len(rows.label) // 8)), dtype=np.uint8)

    def grow_batch(trees: range) -> Flat:
        """Grow a first few trees, and from their sizes make room for the rest."""
        tally = None if packed else np.zeros((TALLY_ROWS, n_classes))
        work = Scratch.of(rows, len(binned.columns))
        out = empty_nodes(rules.most_nodes + min(len(trees) * rules.most_nodes, _FIRST_NODES), n_outputs)
        n_grown = n_nodes = 0
        while True:
            rest = slice(trees.start + n_grown, trees.stop)
            inputs = (binned.cells, binned.columns, rows, numbers, rules, seeds[rest], work, tally)
            n_grown += grow(*inputs, nodes_between(out, n_nodes, None), sizes[rest], in_bag[rest])
            n_nodes = int(sizes[trees.start :][:n_grown].sum())
            if n_grown == len(trees):
                is_snug = 2 * n_nodes > len(out.left)
                return nodes_between(out, 0, n_nodes) if is_snug else resized(out, n_nodes, n_nodes)
            out = resized(out, n_nodes, rules.most_nodes + int(1.05 * n_nodes * len(trees) / n_grown))

    step = ceil(len(seeds) / n_threads)
    batches = [range(len(seeds))[first : first + step] for first in range(0, len(seeds), step)]
    parts = in_threads(grow_batch, batches, n_threads)
    nodes = parts[0] if len(parts) == 1 else in_threads(np.concatenate, zip(*parts, strict=True), n_threads)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    fields = Flat(*nodes)._asdict()
    return Trees(starts, **fields, offset=np.zeros(n_outputs), divisor=float(len(seeds))), in_bag
