"""Exact path-dependent TreeSHAP, in time linear in depth.

Let z be the share of training weight that passes a path's tests of one feature, and o be 1 if the row passes
them, else 0. A leaf of value v owes feature i

    v (o_i - z_i) * integral over t in [0, 1] of the product, over other features j, of z_j + (o_j - z_j) t.

The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly. At each quadrature point
the products are passed down the tree and their sums back up, for a block of rows at once.
"""

from functools import cache

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.jit import kernel
from phenocast.forms.trees import LEAF, Flat, Trees

_BLOCK_ROWS = 96
_u = np.uint64  # an unsigned index spares numba's check for negative ones


class TreeShap:
    """Shapley values of `trees` for the input `columns` that they split on."""

    def __init__(self, trees: Trees, n_inputs: int) -> None:
        trees.check_width(np.empty((0, n_inputs)))
        self.trees = trees
        n_outputs, sizes = len(trees.offset), np.diff(trees.starts)
        last_user = np.full(n_inputs, -1)
        self.depths, self.n_points = np.zeros((2, trees.n_trees), dtype=np.int64)
        self.scores_output = np.zeros((trees.n_trees, n_outputs), dtype=np.bool_)
        means = np.zeros(n_outputs)
        scratch = np.zeros((2, sizes.max(initial=0)))
        found = (last_user, self.depths, self.n_points, self.scores_output, means)
        _survey(trees.starts, trees.flat, scratch, *found)
        self.base = means / trees.divisor + trees.offset
        self.columns = np.flatnonzero(last_user >= 0)
        self.position = np.cumsum(last_user >= 0) - 1
        self.steps_per_row = float(sizes @ ((self.n_points + 1) * self.scores_output.sum(axis=1)))

    def values(self, X: Matrix) -> Array:
        """Rows x columns x outputs."""
        trees, n_rows = self.trees, X.shape[0]
        values = np.zeros((n_rows, len(self.columns), len(self.base)))
        if not values.size:
            return values
        n_levels, most_points = self.depths.max() + 1, self.n_points.max()
        X = X[:, self.columns]
        for first in range(0, n_rows, _BLOCK_ROWS):
            rows = dense(X[first : first + _BLOCK_ROWS])
            # Repeating a few rows makes the width a multiple of the processor's vectors.
            width = len(rows) if len(rows) < 3 else -(-len(rows) // 8) * 8
            block = rows[np.arange(width) % len(rows)].T.copy()
            for output in range(len(self.base)):
                credit = np.zeros_like(block)
                _shapley(
                    trees.starts,
                    trees.flat,
                    output,
                    self.n_points * self.scores_output[:, output],
                    _quadrature(int(most_points)),
                    self.position,
                    block,
                    np.zeros((n_levels, 3), dtype=np.int64),
                    np.zeros(len(block), dtype=np.int64),
                    np.ones(n_levels),
                    np.ones((n_levels, width)),
                    np.ones((2, n_levels, most_points, width)),
                    credit,
                )
                values[first : first + len(rows), :, output] = credit.T[: len(rows)] / trees.divisor
        return values


@cache
def _rule(n_points: int) -> Array:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])


def _quadrature(most_points: int) -> Array:
    """For each number of points, the points on [0, 1] and their weights."""
    rules = np.zeros((most_points + 1, 2, most_points))
    for n_points in range(1, most_points + 1):
        rules[n_points, :, :n_points] = _rule(n_points)
    return rules


@kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _share(cover: Array, first_child: int, side: int) -> float:
    both = np.float64(cover[first_child]) + cover[first_child + 1]
    return cover[first_child + side] / both if both > 0 else 0.5


@kernel(_nrt=False)
def _survey(
    starts: Array,
    nodes: Flat,
    scratch: Array,
    last_user: Array,
    depths: Array,
    n_points: Array,
    scores_output: Array,
    means: Array,
) -> None:
    """Each tree's depth, the points that its polynomials need, the outputs that it affects, and its mean."""
    feature, _, left, _, value, cover, _ = nodes
    depth, reach = scratch[0], scratch[1]
    for tree in range(len(starts) - 1):
        root, n_features = starts[tree], 0
        depth[0], reach[0] = 0, 1
        for node in range(starts[tree + 1] - root):
            if feature[root + node] == LEAF:
                depths[tree] = max(depths[tree], np.int64(depth[node]))
                for output in range(len(means)):
                    means[output] += reach[node] * value[root + node, output]
                    scores_output[tree, output] |= value[root + node, output] != 0
                continue
            n_features += last_user[feature[root + node]] != tree
            last_user[feature[root + node]] = tree
            child = left[root + node]
            for side in range(2):
                depth[child + side] = depth[node] + 1
                reach[child + side] = reach[node] * _share(cover, root + child, side)
        n_points[tree] = (min(depths[tree], n_features) + 1) // 2


@kernel(_nrt=False, fastmath={"contract"})
def _shapley(
    starts: Array,
    nodes: Flat,
    output: int,
    n_points: Array,
    quadrature: Array,
    position: Array,
    block: Array,
    path: Array,
    last_test: Array,
    share: Array,
    passes: Array,
    terms: Array,
    credit: Array,
) -> None:
    """Walk each tree depth first. Everything but `last_test` and `credit` is indexed by depth.

    `path` holds a node, the side taken to reach it, and the depth at which its parent's feature was last
    tested. `share` and `passes` are that feature's z and o. Depth 0 stands for an untested feature.
    """
    feature, threshold, left, missing_left, value, cover, _ = nodes
    products, sums, width = terms[0], terms[1], block.shape[1]
    for tree in range(len(starts) - 1):
        if n_points[tree] == 0:
            continue
        root, rule = starts[tree], quadrature[n_points[tree]]
        path[0, 0], depth, side = root, 0, 0
        while True:
            # Step down to the child on `side`.
            parent = path[depth, 0]
            column, first_child = _u(position[feature[parent]]), root + left[parent]
            above, depth = _u(depth), depth + 1
            here, earlier = _u(depth), _u(last_test[column])
            node, ratio = first_child + side, _share(cover, first_child, side)
            path[here, 0], path[here, 1], path[here, 2], last_test[column] = node, side, earlier, depth
            z_before = share[earlier]
            z = share[here] = z_before * ratio
            cut, if_left = threshold[parent], np.float64(1 - side)
            if_missing = if_left if missing_left[parent] else 1 - if_left
            for row in range(width):
                x = block[column, row]
                follows = if_left if x <= cut else 1 - if_left
                passes[here, row] = passes[earlier, row] * (if_missing if np.isnan(x) else follows)
            is_leaf = feature[node] == LEAF
            scale, source = (value[node, output], sums) if is_leaf else (1.0, products)
            for point in range(n_points[tree]):
                t = rule[0, point]
                undo = scale / (z_before + (1 - z_before) * t)
                if_failed_before, if_fails = scale * ratio, z * (1 - t) * undo
                if_passed, if_passes = if_fails - if_failed_before, t * undo
                for row in range(width):
                    factor = (
                        if_failed_before + if_passed * passes[earlier, row] + if_passes * passes[here, row]
                    )
                    source[here, point, row] = products[above, point, row] * factor
            if not is_leaf:
                side = 0
                continue

            # Step up until a left child is finished, settling each edge's credit.
            side = 1
            while side and depth:
                here, above, earlier, side = _u(depth), _u(depth - 1), _u(path[depth, 2]), path[depth, 1]
                column = _u(position[feature[path[above, 0]]])
                z, z_before, keep = share[here], share[earlier], np.float64(side)
                for point in range(n_points[tree]):
                    t, weight = rule[0, point], rule[1, point] / (1 - rule[0, point])
                    if_passed = -weight / (z_before + (1 - z_before) * t)
                    if_passes = weight / (z + (1 - z) * t)
                    for row in range(width):
                        below = sums[here, point, row]
                        change = if_passed * passes[earlier, row] + if_passes * passes[here, row]
                        credit[column, row] += below * change
                        sums[above, point, row] = keep * sums[above, point, row] + below
                last_test[column] = earlier
                depth -= 1
            if side:
                break
            side = 1
