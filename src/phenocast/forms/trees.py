"""Decision trees as flat arrays: the scoring form of forests and boosters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.jit import in_threads, kernel
from phenocast.forms.base import Form

LEAF = -1
_NO_LIMIT = np.iinfo(np.int64).max
_BLOCK_ROWS = 256
_BLOCK_CELLS = 1 << 20  # how much of a sparse matrix is made dense at a time
_PACKED = np.dtype([("threshold", np.float64), ("feature", np.uint32), ("left", np.uint32)], align=True)
_NEVER_RIGHT = np.array([0, np.nan])  # added to the threshold of an inner node, and of a leaf
_NONE_SKIPPED = np.empty((0, 0), dtype=np.uint8)
_u = np.uint64  # an unsigned index spares numba's check for negative ones


class Nodes(NamedTuple):
    """One tree as plain arrays with an entry per node, in any order that has the root first."""

    left: Array  # the children's positions; negative at a leaf
    right: Array
    feature: Array
    threshold: Array  # x <= threshold goes left, compared as float64
    missing_left: Array
    value: Array  # nodes x outputs, or a vector for one output
    cover: Array  # the training weight that reached the node
    gain: Array  # what the split gained


class Flat(NamedTuple):
    """The arrays of `Trees` that have an entry per node, as kernels take them."""

    feature: Array
    threshold: Array
    left: Array
    missing_left: Array
    value: Array
    cover: Array
    gain: Array


@dataclass(frozen=True, eq=False)
class Trees(Form):
    """The sum of each tree's leaf value, over `divisor`, plus `offset`.

    Tree t owns nodes `starts[t]` to `starts[t + 1]`, root first. A row goes to node `starts[t] + left`
    if its value is at most `threshold`, else to the node after that one. Children follow their parent.
    """

    kind = "trees"
    starts: Array  # int64, one more than there are trees
    feature: Array  # int32; LEAF at a leaf
    threshold: Array  # float64
    left: Array  # int32, counted from the tree's root
    missing_left: Array  # bool
    value: Array  # float64, nodes x outputs; a forest keeps its class shares on inner nodes too
    cover: Array  # float32
    gain: Array  # float32; zero at a leaf
    offset: Array
    divisor: float = 1.0  # a forest's number of trees

    def __post_init__(self) -> None:
        """Kernels do not check bounds, and these arrays may come from a file."""
        n_nodes, sizes = len(self.feature), np.diff(self.starts)
        vectors = (self.feature, self.threshold, self.left, self.missing_left, self.cover, self.gain)
        if not (
            all(vector.shape == (n_nodes,) for vector in vectors)
            and self.value.shape == (n_nodes, len(self.offset))
            and (self.starts.dtype, self.feature.dtype, self.left.dtype) == (np.int64, np.int32, np.int32)
            and (self.starts[0], self.starts[-1]) == (0, n_nodes)
            and (sizes > 0).all()
            and _are_trees(self.starts, self.feature, self.left, np.empty(sizes.max(initial=0) + 2, np.uint8))
        ):
            raise ValueError("These arrays do not describe trees.")

    @classmethod
    def from_nodes(cls, trees: Sequence[Nodes], offset: Array, divisor: float = 1.0) -> Self:
        """Lay out another library's trees. `offset` has an entry per output."""
        offset = np.atleast_1d(np.asarray(offset, dtype=np.float64))
        laid_out = [_siblings_together(Nodes(*map(np.asarray, tree))) for tree in trees]

        def joined(field: str, dtype: type) -> Array:
            parts = [getattr(tree, field).ravel() for tree in laid_out]
            return np.concatenate([np.empty(0), *parts]).astype(dtype)

        return cls(
            starts=np.cumsum([0, *(len(tree.left) for tree in laid_out)], dtype=np.int64),
            feature=joined("feature", np.int32),
            threshold=joined("threshold", np.float64),
            left=joined("left", np.int32),
            missing_left=joined("missing_left", np.bool_),
            value=joined("value", np.float64).reshape(-1, len(offset)),
            cover=joined("cover", np.float32),
            gain=joined("gain", np.float32),
            offset=offset,
            divisor=divisor,
        )

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @property
    def flat(self) -> Flat:
        return Flat(*(getattr(self, name) for name in Flat._fields))

    def apply(self, X: Matrix, n_threads: int = 1) -> Array:
        sums, _ = self._sums(X, self.starts, [_NO_LIMIT], n_threads=n_threads)
        return sums[0] / self.divisor + self.offset

    def staged_means(self, X: Matrix, tree_counts: Sequence[int], depths: Sequence[int | None]) -> Array:
        """A forest's scores from its first few trees, cut at a depth: counts x depths x rows x outputs."""
        if not 1 <= min(tree_counts) <= max(tree_counts) <= self.n_trees:
            raise ValueError(f"Tree counts must be between 1 and {self.n_trees}.")
        counts, count_order = np.unique(tree_counts, return_inverse=True)
        limits, depth_order = np.unique([_NO_LIMIT if d is None else d for d in depths], return_inverse=True)
        stages = [self._sums(X, self.starts[a : b + 1], limits)[0] for a, b in pairwise([0, *counts])]
        means = np.cumsum(stages, axis=0) / counts[:, None, None, None]
        return means[count_order][:, depth_order] + self.offset

    def out_of_bag_means(self, X: Matrix, in_bag: Array, n_threads: int = 1) -> Array:
        """Each row's mean over the trees that did not see it, or NaN. `in_bag` is trees x row bits."""
        sums, votes = self._sums(X, self.starts, [_NO_LIMIT], in_bag, n_threads)
        return sums[0] / np.where(votes > 0, votes, np.nan)[:, None] + self.offset

    def leaves(self, X: Matrix) -> Array:
        """Rows x trees: the node that each row ends at."""
        self.check_width(X)
        numbered = self.flat._replace(value=np.arange(len(self.feature), dtype=float)[:, None])
        found = np.zeros((self.n_trees, 1, X.shape[0], 1))
        scratch, votes = _scratch(self.starts), np.zeros(X.shape[0], dtype=np.int64)
        for first, rows in dense_blocks(X):
            for tree, sums in enumerate(found):
                ends, limits = self.starts[tree : tree + 2], np.array([_NO_LIMIT])
                _descend(rows, first, ends, numbered, limits, _NONE_SKIPPED, *scratch, sums, votes)
        return found[:, 0, :, 0].T.astype(np.int64)

    def total_gain(self, n_inputs: int) -> Array:
        """The gain of all splits on each input."""
        return np.bincount(self.feature + 1, self.gain, minlength=n_inputs + 1)[1:]

    def check_width(self, X: Matrix) -> None:
        if X.shape[1] <= (last := self.feature.max(initial=0)):
            raise ValueError(f"The trees read column {last}, but there are only {X.shape[1]}.")

    def _sums(
        self,
        X: Matrix,
        starts: Array,
        depths: Sequence[int] | Array,
        in_bag: Array | None = None,
        n_threads: int = 1,
    ) -> tuple[Array, Array]:
        self.check_width(X)
        sums = np.zeros((len(depths), X.shape[0], len(self.offset)))
        votes = np.zeros(X.shape[0], dtype=np.int64)
        skipped = _NONE_SKIPPED if in_bag is None else in_bag
        limits = np.asarray(depths, dtype=np.int64)
        largest = int(np.diff(starts).max(initial=0))
        run = max(_BLOCK_ROWS, 4 * largest)  # with small trees the rows stay in cache; with large, the tree
        share = max(-(-X.shape[0] // n_threads), _BLOCK_ROWS)

        def score(start: int) -> None:
            scratch = _scratch(starts)
            for first, rows in dense_blocks(X if share >= X.shape[0] else X[start : start + share], run):
                _descend(rows, start + first, starts, self.flat, limits, skipped, *scratch, sums, votes)

        in_threads(score, range(0, X.shape[0], share), n_threads)
        return sums, votes


def _scratch(starts: Array) -> tuple[Array, Array]:
    return np.empty(np.diff(starts).max(initial=0), dtype=_PACKED), np.empty(
        (4, _BLOCK_ROWS), dtype=np.uint32
    )


def dense_blocks(X: Matrix, step: int = 2048) -> Iterator[tuple[int, Array]]:
    """Runs of at most `step` rows as C-ordered arrays, each with the position of its first row."""
    n_rows, n_columns = X.shape
    if sparse.issparse(X):
        X, step = X.tocsr(), int(np.clip(_BLOCK_CELLS // max(n_columns, 1), 16, step))
    for first in range(0, n_rows, step):
        block = dense(X if n_rows <= step else X[first : first + step])
        yield first, np.require(block, requirements=["C", "W"])


def _siblings_together(tree: Nodes) -> Nodes:
    """The reachable nodes level by level, with each right child just after its left one."""
    levels = [np.zeros(1, dtype=np.intp)]
    while len(parents := levels[-1][tree.left[levels[-1]] >= 0]):
        levels.append(np.column_stack([tree.left[parents], tree.right[parents]]).ravel())
    order = np.concatenate(levels)
    tree = Nodes(*(field[order] for field in tree))
    inner = tree.left >= 0
    left = np.where(inner, 2 * np.cumsum(inner) - 1, 0)
    return tree._replace(
        left=left,
        right=left + 1,
        feature=np.where(inner, tree.feature, LEAF),
        threshold=np.where(inner, tree.threshold, 0),
        gain=np.where(inner, tree.gain, 0),
    )


@kernel(_nrt=False)
def _are_trees(starts: Array, feature: Array, left: Array, has_parent: Array) -> bool:
    """Whether all children follow their parent within its tree, and have no other parent."""
    for tree in range(len(starts) - 1):
        root, size, faults = starts[tree], starts[tree + 1] - starts[tree], 0
        for node in range(size):
            has_parent[node] = 0
        for node in range(size):
            splits, child = feature[_u(root + node)] != LEAF, left[_u(root + node)]
            fits = splits & (feature[_u(root + node)] >= 0) & (node < child) & (child < size - 1)
            at = _u(child * fits)
            faults |= splits & ((fits == 0) | has_parent[at] | has_parent[at + _u(1)])
            has_parent[at] |= fits
            has_parent[at + _u(1)] |= fits
        if faults:
            return False
    return True


@kernel(_nrt=False)
def _descend(
    rows: Array,
    first_row: int,
    starts: Array,
    nodes: Flat,
    depths: Array,
    skipped: Array,
    packed: Array,
    scratch: Array,
    sums: Array,
    votes: Array,
) -> None:
    """Move a block of rows down a tree level by level, so that no branch depends on the data.

    A leaf leads to itself, so rows that have arrived need only be weeded out every few levels.
    """
    feature, threshold, left, missing_left, value, _, _ = nodes
    voters, moving, moving_at, node_of = scratch[0], scratch[1], scratch[2], scratch[3]
    for tree in range(len(starts) - 1):
        root = _u(starts[tree])
        for node in range(starts[tree + 1] - starts[tree]):
            at = root + _u(node)
            if_leaf = feature[at] >> 31
            packed[node].feature = feature[at] & ~if_leaf
            packed[node].left = (left[at] & ~if_leaf) | (node & if_leaf)
            packed[node].threshold = threshold[at] + _NEVER_RIGHT[if_leaf & 1]
        for start in range(0, len(rows), _BLOCK_ROWS):
            block, first = rows[start : start + _BLOCK_ROWS], _u(first_row + start)
            n_voters = 0
            for row in range(len(block)):
                voters[_u(n_voters)] = moving[_u(n_voters)] = row
                moving_at[row] = node_of[row] = 0
                at = first + _u(row)
                is_voter = len(skipped) == 0 or not (skipped[tree, at >> _u(3)] >> (at & _u(7))) & 1
                votes[at] += is_voter
                n_voters += is_voter
            n_moving, depth = n_voters, 0
            for stage in range(len(depths)):
                while n_moving and depth < depths[stage]:
                    for _ in range(min(depths[stage] - depth, 4)):
                        depth += 1
                        for i in range(n_moving):
                            split = packed[moving_at[i]]
                            x = block[moving[i], split.feature]
                            goes_right = x > split.threshold
                            if np.isnan(x):
                                at = root + moving_at[i]
                                goes_right = (feature[at] != LEAF) & ~missing_left[at]
                            moving_at[i] = split.left + goes_right
                    n_left = 0
                    for i in range(n_moving):
                        mover, reached = moving[i], moving_at[i]
                        moving[_u(n_left)], moving_at[_u(n_left)], node_of[mover] = mover, reached, reached
                        n_left += packed[reached].left != reached
                    n_moving = n_left
                for output in range(value.shape[1]):
                    for i in range(n_voters):
                        sums[stage, first + voters[i], output] += value[root + node_of[voters[i]], output]
