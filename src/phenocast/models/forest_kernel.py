"""Growing classification trees on binned cells.

For each candidate feature a node fills a histogram, notes the occupied bins in a bit mask, and walks them.

With two classes and whole-number weights, a histogram entry is one integer of three 21-bit fields: rows,
weight of class 1, weight of class 0. A node lists each row as the same integer with its row number in the
top field. Otherwise entries count rows and weights go in `tally`. numba compiles `tally is None` away.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from phenocast.arrays import Array
from phenocast.forms.trees import LEAF
from phenocast.jit import kernel
from phenocast.models.forest_bins import NO_BIN, Cells

FIELD_BITS = 21
_FIELD = (1 << FIELD_BITS) - 1
_CACHED_ROWS = 2048  # a node this small reads whole rows, which then stay in cache for its subtree
_MASKED_ROWS = 192  # a larger node finds its occupied bins afterwards instead of row by row
# Rows of `tally` after the bins.
_NODE, _LEFT = NO_BIN + 1, NO_BIN + 2
TALLY_ROWS = NO_BIN + 3

_u = np.uint64  # an unsigned index spares numba's check for negative ones
_inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Rules(NamedTuple):
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_share: float
    min_decrease: float
    entropy: bool
    random_cuts: bool
    n_draws: int  # units drawn for each tree; 0 for no bootstrap
    balance_bags: bool


class Rows(NamedTuple):
    label: Array
    weight: Array
    unit: Array  # what the bootstrap draws: the row's subject, or the row
    class_weight: Array


class Scratch(NamedTuple):
    draws: Array  # per unit
    weight: Array  # per row, in this tree
    entry: Array  # per row, what it adds to a histogram
    class_weight: Array  # in this tree
    items: Array  # 2 x rows: the nodes' rows, at even and at odd depths
    words: Array  # the node's rows as bits: which words it has, and their bits
    bits: Array
    pool: Array  # features, shuffled as they are drawn
    stack: Array
    histogram: Array
    occupied: Array


class Grown(NamedTuple):
    """The arrays of `Trees`."""

    feature: Array
    threshold: Array
    left: Array
    missing_left: Array
    value: Array
    cover: Array
    gain: Array


@intrinsic
def _count_ones(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@_inlined
def _random(state: Any) -> tuple[Any, int]:
    """SplitMix64: the next state, and 31 random bits."""
    state += _u(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> _u(30))) * _u(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> _u(27))) * _u(0x94D049BB133111EB)
    return state, np.int64(mixed >> _u(33))


@kernel(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _bag(
    rows: Rows, rules: Rules, work: Scratch, shift: int, state: Any, in_bag: Array
) -> tuple[Any, int, int]:
    """Draw a tree's rows. Returns the random state, their number and the sum of their entries."""
    n_items = total = 0
    while n_items == 0:  # again if every drawn row has no weight
        for unit in range(len(work.draws)):
            work.draws[unit] = rules.n_draws == 0
        for _ in range(rules.n_draws):
            state, chance = _random(state)
            work.draws[_u((chance * len(work.draws)) >> 31)] += 1
        for label in range(len(work.class_weight)):
            work.class_weight[label] = 0
        for row in range(len(rows.label)):
            draws, label = work.draws[rows.unit[row]], rows.label[row]
            weight = work.weight[row] = draws * rows.weight[row]
            if rules.balance_bags:
                work.class_weight[label] += weight
            fields = np.int64(weight) << (FIELD_BITS * label) if shift else 0
            work.entry[row] = 1 << shift | fields
            work.items[0, _u(n_items)] = row << shift | fields
            n_items += weight > 0
            total += (weight > 0) * (1 << shift | fields)
            in_bag[row >> 3] |= (draws > 0) << (row & 7)
    for label in range(len(work.class_weight)):
        drawn = work.class_weight[label]
        work.class_weight[label] = (
            n_items / len(work.class_weight) / drawn if drawn else rows.class_weight[label]
        )
    return state, n_items, total


@_inlined
def _merge(histogram: Array, tally: Any, source: int, target: int) -> None:
    histogram[_u(target)] += histogram[_u(source)]
    histogram[_u(source)] = 0
    if tally is not None:
        for label in range(tally.shape[1]):
            tally[target, label] += tally[source, label]
            tally[source, label] = 0


@_inlined
def _cut_at_random(
    histogram: Array, occupied: Array, tally: Any, low: Array, high: Array, missing: int, chance: int
) -> float:
    """Draw a threshold within the node's range, and merge the bins on each side of it into one."""
    least, greatest = NO_BIN, -1
    for word in range((len(low) + 63) >> 6):
        bits = occupied[word] & ~(np.int64(missing >> 6 == word) << (missing & 63))
        if bits:
            least = min(least, word * 64 + trailing_zeros(bits))
            greatest = word * 64 + 63 - leading_zeros(bits)
    if least >= greatest:
        return np.nan
    share = chance / 2.0**31
    cut = (1 - share) * low[_u(least)] + share * high[_u(greatest)]
    below, above = least, greatest
    for word in range(least >> 6, (greatest >> 6) + 1):
        bits, occupied[word] = occupied[word], 0
        while bits:
            code = word * 64 + trailing_zeros(bits)
            bits &= bits - 1
            if least < code < greatest:
                is_left = low[_u(code)] <= cut
                _merge(histogram, tally, code, least if is_left else greatest)
                below = code if is_left else below
                above = min(above, greatest if is_left else code)
    if below != least:
        _merge(histogram, tally, least, below)
    if above != greatest:
        _merge(histogram, tally, greatest, above)
    for code in (below, above, missing):
        occupied[_u(code >> 6)] |= np.int64(histogram[_u(code)] != 0) << (code & 63)
    return cut


@_inlined
def _purity(weight: float, whole: float, entropy: bool) -> float:
    """One class's term in minus the weighted impurity of a node, up to a constant."""
    if weight <= 0:
        return 0.0
    return weight * np.log2(weight / whole) if entropy else weight * weight / whole


@kernel(_nrt=False)
def grow(
    cells: Cells,
    columns: Array,
    rows: Rows,
    rules: Rules,
    seeds: Array,
    work: Scratch,
    tally: Any,
    out: Grown,
    sizes: Array,
    in_bag: Array,
) -> None:
    """Grow a tree for each seed into `out`, noting its number of nodes and the rows that it drew."""
    shift = 2 * FIELD_BITS if tally is None else 0
    fields = (1 << shift) - 1
    histogram, occupied, stack, pool = work.histogram, work.occupied, work.stack, work.pool
    n_rows, n_columns, n_classes = cells.n_rows, len(cells.missing_bin), len(rows.class_weight)
    skips_baseline = cells.stored.shape[1] > 0
    has_row_copy = not skips_baseline and len(cells.codes) > n_rows * n_columns
    root = 0
    for tree in range(len(seeds)):
        state, n_items, total = _bag(rows, rules, work, shift, seeds[tree], in_bag[tree])
        scale_0, scale_1 = work.class_weight[0], work.class_weight[1]
        for position in range(len(pool)):
            pool[position] = position
        # A waiting node: its number, first item, depth, summed entries, and features known to be constant.
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = 0, 0, 0, total, 0
        n_waiting = n_nodes = 1
        root_weight = 0.0
        while n_waiting:
            n_waiting -= 1
            top = _u(n_waiting)
            node, start, depth = _u(root + stack[top, 0]), stack[top, 1], stack[top, 2]
            total, constant = stack[top, 3], stack[top, 4]
            n_items = total >> shift
            items = work.items[depth & 1, start:]

            # The node's class shares, and `perfect`, the score of a split that leaves both sides pure.
            if tally is None:
                node_0, node_1 = scale_0 * (total & _FIELD), scale_1 * (total >> FIELD_BITS & _FIELD)
                weight, perfect = node_0 + node_1, node_0 * node_1
                out.value[node, 0] = node_1 / weight
                is_pure = perfect == 0
            else:
                weight, n_present, node_purity = 0.0, 0, 0.0
                for label in range(n_classes):
                    tally[_NODE, label] = 0
                for i in range(n_items):
                    row = _u(items[i])
                    tally[_NODE, rows.label[row]] += work.weight[row]
                for label in range(n_classes):
                    weight += tally[_NODE, label] * work.class_weight[label]
                    n_present += tally[_NODE, label] > 0
                for label in range(n_classes):
                    part = tally[_NODE, label] * work.class_weight[label]
                    node_purity += _purity(part, weight, rules.entropy)
                    out.value[node, label if n_classes > 2 else 0] = part / weight
                perfect = (0 if rules.entropy else weight) - node_purity
                is_pure = n_present < 2
            root_weight = max(root_weight, weight)
            out.feature[node], out.threshold[node], out.left[node] = LEAF, 0, 0
            out.missing_left[node], out.cover[node], out.gain[node] = False, weight, 0
            if is_pure or n_items < rules.min_split or depth >= rules.max_depth:
                continue

            n_words, origin, column_step, row_step = 0, 0, n_rows, 1
            if skips_baseline:
                previous, bits = -1, 0
                for i in range(n_items):
                    row_number = items[i] >> shift
                    is_new = row_number >> 6 != previous
                    n_words += is_new
                    previous, bits = row_number >> 6, (bits & (np.int64(is_new) - 1)) | 1 << (row_number & 63)
                    work.words[_u(n_words - 1)], work.bits[_u(n_words - 1)] = previous, bits
            elif has_row_copy and n_items <= _CACHED_ROWS:
                origin, column_step, row_step = n_rows * n_columns, 1, n_columns

            # As in scikit-learn, constant features count as drawn, but the draws go on until one is not.
            least_weight = rules.min_leaf_share * root_weight
            best, best_feature, best_below, best_above, best_left = -1.0, LEAF, 0, 0, 0
            best_cut, best_missing_left, best_left_weight, any_varies = 0.0, False, 0.0, False
            for n_drawn in range(len(pool)):
                if (n_drawn >= rules.max_features and any_varies) or best >= perfect * (1 - 1e-12):
                    break
                state, chance = _random(state)
                pick = _u(n_drawn + ((chance * (len(pool) - n_drawn)) >> 31))
                feature = pool[pick]
                pool[pick], pool[n_drawn] = pool[n_drawn], feature
                flag = np.int64(feature < 64) << (feature & 63)
                if constant & flag:
                    continue
                column = columns[feature]

                if skips_baseline:
                    listed = 0
                    for i in range(n_words):
                        word = work.words[i]
                        stored = cells.stored[column, word]
                        bits = stored & work.bits[i]
                        while bits:
                            row = _u(word * 64 + trailing_zeros(bits))
                            cell = cells.before[column, word] + _count_ones(stored & (bits - 1) & ~bits)
                            bits &= bits - 1
                            code = cells.codes[_u(cell)]
                            histogram[code] += work.entry[row]
                            listed += work.entry[row]
                            occupied[code >> 6] |= 1 << (code & 63)
                            if tally is not None:
                                tally[code, rows.label[row]] += work.weight[row]
                                tally[_LEFT, rows.label[row]] += work.weight[row]
                    if listed == 0:
                        continue
                    baseline = cells.baseline_bin[column]
                    histogram[baseline] += total - listed
                    occupied[baseline >> 6] |= np.int64(listed != total) << (baseline & 63)
                    if tally is not None:
                        for label in range(n_classes):
                            tally[baseline, label] += (listed != total) * (
                                tally[_NODE, label] - tally[_LEFT, label]
                            )
                            tally[_LEFT, label] = 0
                first_bin = cells.first_bin[column]
                n_bins = cells.first_bin[column + 1] - first_bin
                if not skips_baseline:
                    base = origin + column * column_step
                    if n_items <= _MASKED_ROWS and n_bins > 4:
                        for i in range(n_items):
                            code = cells.codes[_u(base + (items[i] >> shift) * row_step)]
                            histogram[code] += items[i] & fields | 1 << shift
                            occupied[code >> 6] |= 1 << (code & 63)
                    else:
                        for i in range(n_items):
                            code = cells.codes[_u(base + (items[i] >> shift) * row_step)]
                            histogram[code] += items[i] & fields | 1 << shift
                        for each in range(n_bins):
                            occupied[each >> 6] |= np.int64(histogram[each] != 0) << (each & 63)
                    if tally is not None:
                        for i in range(n_items):
                            row = _u(items[i])
                            code = cells.codes[_u(base + items[i] * row_step)]
                            tally[code, rows.label[row]] += work.weight[row]

                missing, cut = np.int64(cells.missing_bin[column]), np.nan
                if rules.random_cuts:
                    state, chance = _random(state)
                    low, high = cells.low[first_bin:][:n_bins], cells.high[first_bin:]
                    cut = _cut_at_random(histogram, occupied, tally, low, high, missing, chance)

                # Missing values have the last bin, so they go right. If there are any, try them left first.
                n_occupied = 0
                for missing_left in range(histogram[_u(missing)] != 0, -1, -1):
                    left, below, n_occupied = histogram[_u(missing)] * missing_left, -1, 0
                    if tally is not None:
                        for label in range(n_classes):
                            tally[_LEFT, label] = tally[missing, label] * missing_left
                    for part_of_mask in range((n_bins + 63) >> 6):
                        bits = occupied[part_of_mask]
                        occupied[part_of_mask] = bits * missing_left
                        while bits:
                            above = part_of_mask * 64 + trailing_zeros(bits)
                            bits &= bits - 1
                            if tally is None:
                                left_0 = scale_0 * (left & _FIELD)
                                left_1 = scale_1 * (left >> FIELD_BITS & _FIELD)
                                left_weight, contrast = left_0 + left_1, left_1 * node_0 - left_0 * node_1
                                score = contrast * contrast / (left_weight * (weight - left_weight))
                            else:
                                left_weight, score = 0.0, -node_purity
                                for label in range(n_classes):
                                    left_weight += tally[_LEFT, label] * work.class_weight[label]
                                for label in range(n_classes):
                                    scale = work.class_weight[label]
                                    part, rest = (
                                        tally[_LEFT, label],
                                        tally[_NODE, label] - tally[_LEFT, label],
                                    )
                                    score += _purity(part * scale, left_weight, rules.entropy)
                                    score += _purity(rest * scale, weight - left_weight, rules.entropy)
                                    tally[_LEFT, label] += tally[above, label]
                                    tally[above, label] *= missing_left
                            if (
                                score > best
                                and below >= 0
                                and rules.min_leaf <= left >> shift <= n_items - rules.min_leaf
                                and least_weight <= left_weight <= weight - least_weight
                                and left_weight < weight
                            ):
                                best, best_feature, best_below, best_above = (
                                    score,
                                    np.int64(feature),
                                    below,
                                    above,
                                )
                                best_left, best_left_weight, best_cut = left, left_weight, cut
                                best_missing_left = missing_left == 1
                            left += histogram[_u(above)]
                            histogram[_u(above)] *= missing_left
                            below = above
                            n_occupied += 1
                if tally is not None:
                    for label in range(n_classes):
                        tally[_LEFT, label] = 0
                any_varies |= n_occupied > 1
                constant |= flag * (n_occupied == 1 and not rules.random_cuts)

            gain = max(2 * best / weight if tally is None else best, 0.0)
            if best_feature == LEAF or gain < rules.min_decrease * root_weight:
                continue

            # Partition without branches into the other half of `items`, which keeps rows in order.
            column = columns[_u(best_feature)]
            missing = np.int64(cells.missing_bin[column])
            last_left = missing - 1 if best_above == missing else best_below
            also_left = missing if best_missing_left else NO_BIN
            n_left = best_left >> shift
            sorted_items = work.items[~depth & 1, start:]
            next_left, next_right, saw_missing = 0, n_left, False
            for i in range(n_items):
                row_number = items[i] >> shift
                if skips_baseline:
                    stored, bit = cells.stored[column, _u(row_number >> 6)], 1 << (row_number & 63)
                    cell = cells.before[column, _u(row_number >> 6)] + _count_ones(stored & (bit - 1))
                    is_stored = np.int64(stored & bit != 0)
                    here = np.int64(cells.baseline_bin[column])
                    here += is_stored * (cells.codes[_u(cell * is_stored)] - here)
                else:
                    here = np.int64(cells.codes[_u(origin + column * column_step + row_number * row_step)])
                goes_left = np.int64((here <= last_left) | (here == also_left))
                sorted_items[_u(next_right + ((next_left - next_right) & -goes_left))] = items[i]
                next_left += goes_left
                next_right += 1 - goes_left
                saw_missing |= here == missing

            first_bin = cells.first_bin[column]
            highest_left, lowest_right = (
                cells.high[_u(first_bin + best_below)],
                cells.low[_u(first_bin + best_above)],
            )
            threshold = highest_left / 2 + lowest_right / 2 if np.isnan(best_cut) else best_cut
            if not highest_left <= threshold < lowest_right:
                threshold = highest_left
            out.threshold[node] = np.inf if best_above == missing else threshold
            out.missing_left[node] = best_missing_left if saw_missing else 2 * best_left_weight > weight
            out.feature[node], out.left[node], out.gain[node] = best_feature, n_nodes, gain
            stack[top, 0], stack[top, 1], stack[top, 3] = n_nodes + 1, start + n_left, total - best_left
            stack[top, 2], stack[top, 4] = depth + 1, constant
            top += _u(1)
            stack[top, 0], stack[top, 1], stack[top, 3] = n_nodes, start, best_left
            stack[top, 2], stack[top, 4] = depth + 1, constant
            n_waiting += 2
            n_nodes += 2
        sizes[tree] = n_nodes
        root += n_nodes
