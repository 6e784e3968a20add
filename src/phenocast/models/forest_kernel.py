"""Growing trees on binned cells. These kernels call each other, so they share a file.

For each candidate feature a node fills a histogram, notes the occupied bins in a bit mask, and walks them.

With two classes and whole-number weights, a histogram entry is one integer of three 21-bit fields: rows,
weight of class 1, weight of class 0. A node lists each row as the same integer with its row number in the
top field. Otherwise entries count rows and weights go in `tally`. numba compiles `tally is None` away.

Other outcomes use the same integers. Scaled to [0, 1], a number is a row's share in class 1, and the Gini
impurity of such rows is their squared error. A time to event becomes a number afresh in each node: its
log-rank score there.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel
from phenocast.forms.trees import LEAF, Flat
from phenocast.models.forest_bins import NO_BIN, Cells
from phenocast.models.forest_memory import FIELD_BITS, GROUP, LEFT_ROW, NODE_ROW, Rows, Rules, Scratch

_FIELD = (1 << FIELD_BITS) - 1
_CACHED_ROWS = 2048  # a node this small reads whole rows, which then stay in cache for its subtree
_MASKED_ROWS = 24  # a larger node finds its occupied bins afterwards instead of row by row

_u = np.uint64  # an unsigned index spares numba's check for negative ones
_inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class _Node(NamedTuple):
    total: int  # the sum of its rows' histogram entries
    n_rows: int
    weight: float
    scale_0: float  # with two classes: what each class's weight is multiplied by, and its weight here
    scale_1: float
    weight_0: float
    weight_1: float
    purity: float
    perfect: float  # the score of a split that leaves both sides pure; zero if the node is pure
    root_weight: float
    span: float  # of the numbers that were scaled to [0, 1]


class _Split(NamedTuple):
    score: float
    feature: int
    below: int  # the occupied bins on each side
    above: int
    left: int  # the sum of the left side's histogram entries
    missing_left: bool
    cut: float  # a drawn threshold, or NaN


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


@_inlined
def _bag(
    rows: Rows, numbers: Any, rules: Rules, work: Scratch, shift: int, state: Any, in_bag: Array
) -> tuple[Any, int]:
    """Draw a tree's rows. Returns the random state and the sum of their entries."""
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
            fields = np.int64(weight) << (FIELD_BITS * label) if shift and numbers is None else 0
            work.entry[row] = 1 << shift | fields
            work.items[0, _u(n_items)] = row << shift | fields
            n_items += weight > 0
            total += (weight > 0) * (1 << shift | fields)
            in_bag[row >> 3] |= (draws > 0) << (row & 7)
    for label in range(len(work.class_weight)):
        drawn, n_classes = work.class_weight[label], len(work.class_weight)
        work.class_weight[label] = n_items / n_classes / drawn if drawn else rows.class_weight[label]
    return state, total


@_inlined
def _purity(weight: float, whole: float, entropy: bool) -> float:
    """One class's term in minus the weighted impurity of a node, up to a constant."""
    if weight <= 0:
        return 0.0
    return weight * np.log2(weight / whole) if entropy else weight * weight / whole


@_inlined
def _add_weights(tally: Any, target: int, source: int, factor: int) -> None:
    if tally is not None:
        for label in range(tally.shape[1]):
            tally[_u(target), label] += factor * tally[_u(source), label]


@_inlined
def _clear_weights(tally: Any, row: int) -> None:
    if tally is not None:
        for label in range(tally.shape[1]):
            tally[_u(row), label] = 0


@_inlined
def _described(
    total: int, scales: Array, tally: Any, rules: Rules, root_weight: float, shares: Array
) -> _Node:
    """A node's summary. Its class shares are written to `shares`."""
    if tally is None:
        weight_0, weight_1 = scales[0] * (total & _FIELD), scales[1] * (total >> FIELD_BITS & _FIELD)
        n_rows, weight, purity, perfect = (
            total >> 2 * FIELD_BITS,
            weight_0 + weight_1,
            0.0,
            weight_0 * weight_1,
        )
        shares[0] = weight_1 / weight
    else:
        n_rows, weight, weight_0, weight_1, purity, n_present = total, 0.0, 0.0, 0.0, 0.0, 0
        for label in range(len(scales)):
            weight += tally[NODE_ROW, label] * scales[label]
            n_present += tally[NODE_ROW, label] > 0
        for label in range(len(scales)):
            purity += _purity(tally[NODE_ROW, label] * scales[label], weight, rules.entropy)
            shares[label if len(scales) > 2 else 0] = tally[NODE_ROW, label] * scales[label] / weight
        perfect = (0 if rules.entropy else weight) - purity if n_present > 1 else 0.0
    root_weight = root_weight or weight
    return _Node(
        total, n_rows, weight, scales[0], scales[1], weight_0, weight_1, purity, perfect, root_weight, 1.0
    )


@_inlined
def _list_targets(
    items: Array, numbers: Any, work: Scratch, means: Array
) -> tuple[float, float, float, float]:
    """List a node's numbers, and write its means. Returns its weight and their mean, least and greatest."""
    targets, n_items = work.targets, len(items)
    weight = total = 0.0
    least, greatest = np.inf, -np.inf
    if len(numbers.time) == 0:
        for i in range(n_items):
            row = _u(items[i] >> 2 * FIELD_BITS)
            target, own = targets[i, 0], targets[i, 1] = numbers.value[row], work.weight[row]
            weight, total = weight + own, total + own * target
            least, greatest = min(least, target), max(greatest, target)
        means[0] = total / weight
        return weight, total / weight, least, greatest
    # From the last time back, the weight so far is the weight at risk. A log-rank score is the event less
    # the hazard up to its time, or, but for a constant, the event plus the hazard after it.
    first, step = (n_items - 1, -1) if items[0] < items[_u(n_items - 1)] else (0, 1)
    later_hazard = tied_events = events = exposure = 0.0
    time = -1.0
    for place in range(n_items):
        i = _u(first + step * place)
        row = _u(items[i] >> 2 * FIELD_BITS)
        own, event = work.weight[row], numbers.value[row]
        passed = tied_events * (numbers.time[row] != time)
        later_hazard += passed / max(weight, 1e-300)
        tied_events, time = tied_events - passed + own * event, numbers.time[row]
        target, _ = targets[i, 0], targets[i, 1] = event + later_hazard, own
        weight, total = weight + own, total + own * target
        events, exposure = events + own * event, exposure + own * numbers.exposure[row]
        least, greatest = min(least, target), max(greatest, target)
    means[0], means[1] = events / weight, exposure / weight
    return weight, total / weight, least, greatest


@_inlined
def _as_two_classes(
    items: Array, numbers: Any, work: Scratch, may_split: bool, root_weight: float, means: Array
) -> _Node:
    """A node's summary, after rewriting its rows' entries so that each class's weight fills its field.

    Rounding the running sums carries each row's error to the next, so even a million rows lose nothing
    that matters to their best cut.
    """
    weight, mean, least, greatest = _list_targets(items, numbers, work, means)
    span, total = greatest - least, len(items) << 2 * FIELD_BITS
    weight_1 = weight * (mean - least) / span
    weight_0, room = weight - weight_1, _FIELD - 64.0
    perfect = weight_0 * weight_1 if may_split and least < mean < greatest else 0.0
    if perfect > 0:
        scale_0, scale_1 = room / (weight_0 * span), room / (weight_1 * span)
        sum_0 = sum_1 = 0.5
        before = 0
        for i in range(len(items)):
            target, own, row = work.targets[i, 0], work.targets[i, 1], items[i] >> 2 * FIELD_BITS
            sum_0 += own * (greatest - target) * scale_0
            sum_1 += own * (target - least) * scale_1
            after = min(int(sum_1), _FIELD) << FIELD_BITS | min(int(sum_0), _FIELD)
            items[i] = row << 2 * FIELD_BITS | after - before
            work.entry[_u(row)] = 1 << 2 * FIELD_BITS | after - before
            before = after
        total += before
    scale_0, scale_1 = weight_0 / (total & _FIELD), weight_1 / (total >> FIELD_BITS & _FIELD)
    return _Node(
        total,
        len(items),
        weight,
        scale_0,
        scale_1,
        weight_0,
        weight_1,
        0.0,
        perfect,
        root_weight or weight,
        span,
    )


@_inlined
def _score(node: _Node, left: int, scales: Array, tally: Any, rules: Rules, to_beat: float) -> float:
    """A multiple of the decrease in impurity, if that beats `to_beat` and both sides are large enough."""
    if tally is None:
        left_0, left_1 = node.scale_0 * (left & _FIELD), node.scale_1 * (left >> FIELD_BITS & _FIELD)
        n_left, weight = left >> 2 * FIELD_BITS, left_0 + left_1
        contrast = left_1 * node.weight_0 - left_0 * node.weight_1
        score = contrast * contrast / (weight * (node.weight - weight))
    else:
        n_left, weight, score = left, 0.0, -node.purity
        for label in range(len(scales)):
            weight += tally[LEFT_ROW, label] * scales[label]
        for label in range(len(scales)):
            part, whole = tally[LEFT_ROW, label], tally[NODE_ROW, label]
            score += _purity(part * scales[label], weight, rules.entropy)
            score += _purity((whole - part) * scales[label], node.weight - weight, rules.entropy)
    if score > to_beat and rules.min_leaf <= n_left <= node.n_rows - rules.min_leaf:
        least = rules.min_leaf_share * node.root_weight
        if least <= weight <= node.weight - least and weight < node.weight:
            return score
    return -np.inf


@_inlined
def _list_words(items: Array, shift: int, words: Array, bits: Array) -> int:
    """A node's rows as bits: the words that it has, and their contents. Returns how many."""
    n_words, previous, contents = 0, -1, 0
    for i in range(len(items)):
        row = items[i] >> shift
        is_new = np.int64(row >> 6 != previous)
        n_words += is_new
        previous, contents = row >> 6, (contents & (is_new - 1)) | 1 << (row & 63)
        words[_u(n_words - 1)], bits[_u(n_words - 1)] = previous, contents
    return n_words


@_inlined
def _fill_sparse(
    cells: Cells, column: int, work: Scratch, n_words: int, total: int, labels: Array, tally: Any
) -> bool:
    """Fill the first histogram from the stored cells alone. False, with nothing filled, if there are none."""
    histogram, occupied, listed = work.histograms[0], work.occupied[0], 0
    for i in range(n_words):
        word = work.words[i]
        stored = cells.stored[column, word]
        bits = stored & work.bits[i]
        while bits:
            row = _u(word * 64 + trailing_zeros(bits))
            code = cells.codes[_u(cells.before[column, word] + _count_ones(stored & (bits - 1) & ~bits))]
            bits &= bits - 1
            listed += work.entry[row]
            histogram[code] += work.entry[row]
            occupied[code >> 6] |= 1 << (code & 63)
            if tally is not None:
                tally[code, labels[row]] += work.weight[row]
                tally[LEFT_ROW, labels[row]] += work.weight[row]
    if listed == 0:
        return False
    baseline = cells.baseline_bin[column]
    if listed != total:
        histogram[baseline] += total - listed
        occupied[baseline >> 6] |= 1 << (baseline & 63)
        _add_weights(tally, np.int64(baseline), np.int64(NODE_ROW), np.int64(1))
        _add_weights(tally, np.int64(baseline), np.int64(LEFT_ROW), np.int64(-1))
    _clear_weights(tally, np.int64(LEFT_ROW))
    return True


@_inlined
def _fill_dense(codes: Array, work: Scratch, n_used: int, row_step: int, items: Array, shift: int) -> None:
    """Fill three histograms in one pass, so that runs of equal codes in one do not hold up the others.

    Those beyond `n_used` go to spare histograms that nothing reads.
    """
    origins, slot_b, slot_c = work.origins, _u(1 + 2 * (n_used < 2)), _u(2 + 2 * (n_used < 3))
    a, b, c = work.histograms[0], work.histograms[slot_b], work.histograms[slot_c]
    codes_a, codes_b, codes_c = codes[_u(origins[0]) :], codes[_u(origins[1]) :], codes[_u(origins[2]) :]
    if len(items) > _MASKED_ROWS:
        for i in range(len(items)):
            at, entry = _u((items[i] >> shift) * row_step), items[i] & ((1 << shift) - 1) | 1 << shift
            code_a, code_b, code_c = codes_a[at], codes_b[at], codes_c[at]
            a[code_a] += entry
            b[code_b] += entry
            c[code_c] += entry
        return
    in_a, in_b, in_c = work.occupied[0], work.occupied[slot_b], work.occupied[slot_c]
    i, item, last = 0, -1, items[_u(len(items) - 1)]
    while item != last:  # a counted loop would be unrolled, which costs short ones a second misprediction
        i, item = i + 1, items[_u(i)]
        at, entry = _u((item >> shift) * row_step), item & ((1 << shift) - 1) | 1 << shift
        code_a, code_b, code_c = codes_a[at], codes_b[at], codes_c[at]
        a[code_a] += entry
        b[code_b] += entry
        c[code_c] += entry
        in_a[code_a >> 6] |= 1 << (code_a & 63)
        in_b[code_b >> 6] |= 1 << (code_b & 63)
        in_c[code_c >> 6] |= 1 << (code_c & 63)


@_inlined
def _find_occupied(histogram: Array, occupied: Array) -> None:
    for word in range(len(occupied)):
        bits = 0
        for bit in range(64):
            bits |= np.int64(histogram[_u(word * 64 + bit)] != 0) << bit
        occupied[word] = bits


@_inlined
def _occupied_words(occupied: Array) -> int:
    return (occupied[0] != 0) + 2 * (occupied[1] != 0) + 4 * (occupied[2] != 0) + 8 * (occupied[3] != 0)


@_inlined
def _best_cut(
    histogram: Array,
    occupied: Array,
    missing: int,
    feature: int,
    node: _Node,
    scales: Array,
    tally: Any,
    rules: Rules,
    best: _Split,
) -> tuple[_Split, bool]:
    """Try every boundary, emptying the histogram. Also says whether the feature varies.

    Missing values have the last bin, so they go right. If there are any, they are first tried on the left.
    """
    n_occupied = 0
    for missing_left in range(histogram[_u(missing)] != 0, -1, -1):
        left, below, n_occupied = histogram[_u(missing)] * missing_left, -1, 0
        _add_weights(tally, np.int64(LEFT_ROW), missing, missing_left)
        words = _occupied_words(occupied)
        while words:
            word = trailing_zeros(words)
            words &= words - 1
            bits = occupied[_u(word)]
            occupied[_u(word)] = bits & -missing_left
            while bits:
                above = word * 64 + trailing_zeros(bits)
                bits &= bits - 1
                score = _score(node, left, scales, tally, rules, best.score)
                if score > best.score and below >= 0:
                    best = _Split(score, feature, below, above, left, missing_left == 1, np.nan)
                left += histogram[_u(above)]
                histogram[_u(above)] &= -missing_left
                _add_weights(tally, np.int64(LEFT_ROW), above, np.int64(1))
                if not missing_left:
                    _clear_weights(tally, above)
                below = above
                n_occupied += 1
        _clear_weights(tally, np.int64(LEFT_ROW))
    return best, n_occupied > 1


@_inlined
def _random_cut(
    histogram: Array,
    occupied: Array,
    missing: int,
    feature: int,
    node: _Node,
    scales: Array,
    tally: Any,
    rules: Rules,
    best: _Split,
    low: Array,
    high: Array,
    chance: int,
) -> tuple[_Split, bool]:
    """As `_best_cut`, for one threshold drawn evenly from the range in the node."""
    gaps, histogram[_u(missing)] = histogram[_u(missing)], 0
    if gaps:
        occupied[_u(missing >> 6)] ^= 1 << (missing & 63)
    words = _occupied_words(occupied)
    if words == 0:
        _clear_weights(tally, missing)
        return best, False
    first, last = trailing_zeros(words), 63 - leading_zeros(words)
    least = first * 64 + trailing_zeros(occupied[_u(first)])
    greatest = last * 64 + 63 - leading_zeros(occupied[_u(last)])
    left, below, above, cut = 0, least, greatest if least < greatest else missing, np.inf
    if least < greatest:
        cut = low[_u(least)] * (1 - chance / 2.0**31) + high[_u(greatest)] * (chance / 2.0**31)
    for word in range(first, last + 1):
        bits, occupied[_u(word)] = occupied[_u(word)], 0
        while bits:
            code = word * 64 + trailing_zeros(bits)
            bits &= bits - 1
            # The least bin always goes left and, unless it is the only one, the greatest goes right.
            goes_left = -np.int64((code == least) | ((low[_u(code)] <= cut) & (code < greatest)))
            left += histogram[_u(code)] & goes_left
            below += (code - below) & goes_left
            above += (code - above) & ~goes_left & -np.int64(code < above)
            histogram[_u(code)] = 0
            _add_weights(tally, np.int64(LEFT_ROW), code, -goes_left)
            _clear_weights(tally, code)
    for missing_left in range(1 + (gaps != 0)):
        _add_weights(tally, np.int64(LEFT_ROW), missing, missing_left)
        score = _score(node, left + gaps * missing_left, scales, tally, rules, best.score)
        if score > best.score:
            best = _Split(score, feature, below, above, left + gaps * missing_left, missing_left == 1, cut)
    _clear_weights(tally, np.int64(LEFT_ROW))
    _clear_weights(tally, missing)
    return best, (least < greatest) | (gaps != 0)


@_inlined
def _partition(
    cells: Cells, column: int, origin: int, row_step: int, split: _Split, items: Array, shift: int, out: Array
) -> bool:
    """List the left side's rows from the front of `out`, and the right side's from the back.

    Each row is written to both places and one of them is kept, so nothing branches. Both sides stay sorted,
    one way or the other. Returns whether any value was missing.
    """
    missing = np.int64(cells.missing_bin[column])
    # Adding `turn` to a byte wraps the missing values' code, the greatest, round to zero.
    turn = 256 - missing if split.missing_left else 0
    last_left = np.uint8(turn + (missing - 1 if split.above == missing else split.below))
    n_left = n_missing = 0
    if cells.stored.shape[1]:
        baseline = np.int64(cells.baseline_bin[column])
        for i in range(len(items)):
            word, bit = _u(items[i] >> shift >> 6), 1 << (items[i] >> shift & 63)
            is_stored = -np.int64(cells.stored[column, word] & bit != 0)
            cell = cells.before[column, word] + _count_ones(cells.stored[column, word] & (bit - 1))
            code = baseline + ((cells.codes[_u(cell & is_stored)] - baseline) & is_stored)
            out[_u(n_left)] = out[_u(len(items) - 1 - i + n_left)] = items[i]
            n_left += np.uint8(code + turn) <= last_left
            n_missing += code == missing
        return n_missing > 0
    codes = cells.codes[_u(origin) :]
    i, item, last = 0, -1, items[_u(len(items) - 1)]
    while item != last:
        item = out[_u(n_left)] = out[_u(len(items) - 1 - i + n_left)] = items[_u(i)]
        i += 1
        n_left += np.uint8(codes[_u((item >> shift) * row_step)] + turn) <= last_left
    for i in range(len(items) if missing != NO_BIN else 0):
        if codes[_u((items[i] >> shift) * row_step)] == missing:
            return True
    return False


@_inlined
def _threshold(cells: Cells, column: int, split: _Split) -> float:
    """Halfway between the sides, or the drawn threshold, but never inside a bin that the node occupies."""
    if split.above == cells.missing_bin[column]:
        return np.inf
    highest_left = cells.high[_u(cells.first_bin[column] + split.below)]
    lowest_right = cells.low[_u(cells.first_bin[column] + split.above)]
    threshold = highest_left / 2 + lowest_right / 2 if np.isnan(split.cut) else split.cut
    return threshold if highest_left <= threshold < lowest_right else highest_left


@kernel(_nrt=False)
def grow(
    cells: Cells,
    columns: Array,
    rows: Rows,
    numbers: Any,
    rules: Rules,
    seeds: Array,
    work: Scratch,
    tally: Any,
    out: Flat,
    sizes: Array,
    in_bag: Array,
) -> int:
    """Grow a tree for each seed while `out` has room, noting its size and its rows. Returns how many."""
    shift = np.int64(2 * FIELD_BITS if tally is None else 0)
    stack, pool, scales = work.stack, work.pool, work.class_weight
    is_sparse, n_columns = cells.stored.shape[1] > 0, len(cells.n_bins)
    has_row_copy = not is_sparse and len(cells.codes) > cells.n_rows * n_columns
    root = 0
    for tree in range(len(seeds)):
        if root + rules.most_nodes > len(out.left):
            return tree
        state, total = _bag(rows, numbers, rules, work, shift, seeds[tree], in_bag[tree])
        for position in range(len(pool)):
            pool[position] = position
        # A waiting node: its number, first item, depth, summed entries, and features known to be constant.
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = root, 0, 0, total, 0
        n_waiting = n_nodes = 1
        root_weight = 0.0
        while n_waiting:
            n_waiting -= 1
            top = stack[_u(n_waiting)]
            at, start, depth, total, constant = _u(top[0]), top[1], top[2], top[3], top[4]
            items = work.items[depth & 1, _u(start) : _u(start + (total >> shift))]
            if tally is not None:
                _clear_weights(tally, np.int64(NODE_ROW))
                for i in range(len(items)):
                    tally[NODE_ROW, rows.label[_u(items[i])]] += work.weight[_u(items[i])]
            may_split = (len(items) >= rules.min_split) & (depth < rules.max_depth)
            if numbers is None:
                node = _described(total, scales, tally, rules, root_weight, out.value[at])
            if numbers is not None:
                node = _as_two_classes(items, numbers, work, may_split, root_weight, out.value[at])
            total, root_weight = node.total, node.root_weight
            out.feature[at], out.threshold[at], out.left[at], out.missing_left[at] = LEAF, 0, 0, False
            out.cover[at], out.gain[at] = node.weight, 0
            if (node.perfect <= 0) | (not may_split):
                continue

            n_words = _list_words(items, shift, work.words, work.bits) if is_sparse else 0
            by_row = has_row_copy and node.n_rows <= _CACHED_ROWS
            origin = cells.n_rows * n_columns if by_row else 0
            column_step, row_step = (1, n_columns) if by_row else (cells.n_rows, 1)

            # As in scikit-learn, constant features count as drawn, but the draws go on until one is not.
            best = _Split(-1.0, np.int64(LEAF), np.int64(0), np.int64(0), np.int64(0), depth < 0, np.nan)
            n_drawn, n_wanted, any_varies = 0, rules.max_features, False
            while n_drawn < n_wanted and best.score < node.perfect * (1 - 1e-12):
                n_grouped = 0
                while (n_grouped < GROUP) & (n_drawn < n_wanted):
                    state, chance = _random(state)
                    pick = _u(n_drawn + ((chance * (len(pool) - n_drawn)) >> 31))
                    feature = work.group[_u(n_grouped)] = pool[pick]
                    pool[pick], pool[_u(n_drawn)] = pool[_u(n_drawn)], feature
                    n_drawn += 1
                    n_grouped += (constant >> (feature & 63)) & (feature < 64) ^ 1
                if not is_sparse and n_grouped:
                    for slot in range(GROUP):
                        work.origins[slot] = origin + columns[work.group[slot]] * column_step
                    _fill_dense(cells.codes, work, n_grouped, row_step, items, shift)
                for slot in range(n_grouped):
                    feature = work.group[slot]
                    column, flag = columns[feature], np.int64(feature < 64) << (feature & 63)
                    if is_sparse and not _fill_sparse(cells, column, work, n_words, total, rows.label, tally):
                        constant |= flag
                        continue
                    histogram = work.histograms[0 if is_sparse else slot]
                    occupied = work.occupied[_u(0 if is_sparse else slot)]
                    if not is_sparse and node.n_rows > _MASKED_ROWS:
                        _find_occupied(histogram, occupied[: (cells.n_bins[column] + 63) >> 6])
                    if tally is not None:
                        for i in range(0 if is_sparse else len(items)):
                            code = cells.codes[_u(work.origins[slot] + items[i] * row_step)]
                            tally[code, rows.label[_u(items[i])]] += work.weight[_u(items[i])]
                    missing = np.int64(cells.missing_bin[column])
                    if rules.random_cuts:
                        # A side draw, so that skipping a constant feature leaves later draws as they are.
                        chance = _random(state + _u(feature + 1))[1]
                        first = _u(cells.first_bin[column])
                        low, high = cells.low[first:], cells.high[first:]
                        best, varies = _random_cut(
                            histogram,
                            occupied,
                            missing,
                            np.int64(feature),
                            node,
                            scales,
                            tally,
                            rules,
                            best,
                            low,
                            high,
                            chance,
                        )
                    else:
                        best, varies = _best_cut(
                            histogram, occupied, missing, np.int64(feature), node, scales, tally, rules, best
                        )
                    any_varies |= varies
                    constant |= flag * (not varies)
                n_wanted += (n_drawn == n_wanted) & (n_drawn < len(pool)) & (not any_varies)

            gain = max(2 * best.score / node.weight if tally is None else best.score, 0.0)
            if numbers is not None:
                gain *= node.span**2 / 2
            if best.feature == LEAF or gain < rules.min_decrease * root_weight:
                continue
            column, n_left = columns[_u(best.feature)], best.left >> shift
            origin += column * column_step
            sides = work.items[~depth & 1, _u(start) :]
            saw_missing = _partition(cells, column, origin, row_step, best, items, shift, sides)
            out.feature[at], out.threshold[at] = best.feature, _threshold(cells, column, best)
            out.left[at], out.gain[at] = n_nodes, gain
            out.missing_left[at] = best.missing_left if saw_missing else 2 * n_left > node.n_rows
            for side in range(2):
                top = stack[_u(n_waiting + 1 - side)]
                top[0], top[1], top[2] = root + n_nodes + side, start + side * n_left, depth + 1
                top[3], top[4] = total - best.left if side else best.left, constant
            n_waiting += 2
            n_nodes += 2
        sizes[tree] = n_nodes
        root += n_nodes
    return len(seeds)
