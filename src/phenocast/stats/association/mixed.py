"""One linear model for each feature, with a random intercept for each subject, fitted by REML.

A feature is reduced to cross-products within subjects, and between the subjects of each size. After that,
trying another variance ratio costs the same however many samples there are.
"""

import math

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel

# The rows of `fit`'s result. SCORE is standardised; SKEW, KURTOSIS and TAILS are of its permutations.
EFFECT, SE, DF, SCORE, SKEW, KURTOSIS, TAILS, SUBJECTS = range(8)
_SINGULAR = 1e-9
_GOLDEN = (5**0.5 - 1) / 2
_SEARCH_STEPS = 26
_FEWEST_SPARE = 3  # subjects beyond the number of terms


@kernel
def fit(responses: Array, terms: Array, starts: Array, varies_within: bool, doubt: Array) -> Array:
    """`responses` is features x rows, NaN where a row is not to be used. The last term is the one tested.

    Subject `s` has rows `starts[s]` to `starts[s + 1]`. `doubt` is added to each effect's variance.
    """
    width, n_subjects, largest = terms.shape[1] + 1, len(starts) - 1, 1
    for s in range(n_subjects):
        largest = max(largest, starts[s + 1] - starts[s])
    results = np.full((8, len(responses)), np.nan)
    means, sizes = np.empty((n_subjects, width)), np.empty(n_subjects, dtype=np.int64)
    # Layer 0 is within subjects, and each other layer is between the subjects of one size.
    layers = np.empty((min(largest, int((2 * len(terms)) ** 0.5) + 1) + 1, width, width))
    tally, gram = np.empty((len(layers), 2)), np.empty((width, width))
    for feature in range(len(responses)):
        y = responses[feature]
        used = _reduce(y, terms, starts, means, sizes, layers, tally, largest)
        n_rows = n_used = 0.0
        for layer in range(1, used):
            n_rows, n_used = n_rows + tally[layer, 0] * tally[layer, 1], n_used + tally[layer, 1]
        ratio = _best_ratio(layers[:used], tally, gram, n_rows) if n_rows > n_used else 0.0
        deviance, variance, rank = _profile(layers[:used], tally, gram, n_rows, ratio)
        spare = n_used - rank if not varies_within else min(n_used - 1, n_rows - rank)
        if not variance > 0 or spare < _FEWEST_SPARE:
            continue
        out = results[:, feature]
        out[EFFECT], out[SE], out[SUBJECTS] = (
            gram[-2, -1] / gram[-2, -2],
            (variance + doubt[feature]) ** 0.5,
            n_used,
        )
        surety = variance / (variance + doubt[feature])
        if varies_within:
            out[SCORE] = surety**0.5 * _robust_score(y, terms, starts, sizes, gram, ratio)
        else:
            _permutation_score(means, sizes, gram, ratio, surety * (spare + 1), out)
        spread = 2 / (n_rows - rank)  # of the variance's logarithm, for Satterthwaite's degrees of freedom
        if ratio > 1e-4:
            above, more, _ = _profile(layers[:used], tally, gram, n_rows, ratio * 1.01)
            below, less, _ = _profile(layers[:used], tally, gram, n_rows, ratio * 0.99)
            bend = above + below - 2 * deviance
            if bend > 0:
                spread += np.log(more / less) ** 2 / (2 * bend)
        out[DF] = 2 / spread
    return results


@kernel
def _reduce(
    y: Array,
    terms: Array,
    starts: Array,
    means: Array,
    sizes: Array,
    layers: Array,
    tally: Array,
    largest: int,
) -> int:
    """Fill each subject's means and size, the layers, and each layer's size and subjects. Counts layers."""
    last, used = terms.shape[1], 1
    layer_of, row = np.zeros(largest + 1, dtype=np.int64), np.empty(last + 1)
    layers.fill(0.0)
    tally.fill(0.0)
    for s in range(len(sizes)):
        size = 0
        for i in range(starts[s], starts[s + 1]):
            if not np.isnan(y[i]):
                for a in range(last):
                    means[s, a] = terms[i, a] + (means[s, a] if size else 0.0)
                means[s, last] = y[i] + (means[s, last] if size else 0.0)
                size += 1
        sizes[s] = size
        if size > 1:
            for a in range(last + 1):
                means[s, a] /= size
            for i in range(starts[s], starts[s + 1]):
                if not np.isnan(y[i]):
                    for a in range(last):
                        row[a] = terms[i, a] - means[s, a]
                    row[last] = y[i] - means[s, last]
                    for a in range(last + 1):
                        for b in range(a + 1):
                            layers[0, b, a] += row[a] * row[b]
        if size:
            if not layer_of[size]:
                layer_of[size], tally[used, 0] = used, size
                used += 1
            layer = layer_of[size]
            tally[layer, 1] += 1
            for a in range(last + 1):
                for b in range(a + 1):
                    layers[layer, b, a] += means[s, a] * means[s, b]
    return used


@kernel
def _profile(
    layers: Array, tally: Array, gram: Array, n_rows: float, ratio: float
) -> tuple[float, float, int]:
    """The restricted deviance, the effect's variance and the number of terms that are not redundant.

    Leaves `gram` eliminated: each row holds cross-products given the terms before it.
    """
    width, deviance, rank = len(gram), 0.0, 0
    gram.fill(0.0)
    for layer in range(len(layers)):
        size = tally[layer, 0]
        weight = size / (1 + ratio * size) if layer else 1.0
        deviance += tally[layer, 1] * np.log1p(ratio * size)
        for a in range(width):
            for b in range(a, width):
                gram[a, b] += weight * layers[layer, a, b]
    for a in range(width):
        whole = gram[a, a]
        for c in range(a):
            if gram[c, c] > 0:
                share = gram[c, a] / gram[c, c]
                for b in range(a, width):
                    gram[a, b] -= share * gram[c, b]
        if gram[a, a] <= _SINGULAR * whole:
            is_exact_fit = a == width - 1 and gram[-2, -1] ** 2 > 1e-6 * whole * gram[-2, -2] > 0
            gram[a, a] = _SINGULAR * whole if is_exact_fit else 0.0
        elif a < width - 1:
            deviance, rank = deviance + np.log(gram[a, a]), rank + 1
    if gram[-1, -1] == 0 or gram[-2, -2] == 0 or n_rows <= rank:
        return np.inf, np.nan, rank
    return (
        deviance + (n_rows - rank) * np.log(gram[-1, -1]),
        gram[-1, -1] / (n_rows - rank) / gram[-2, -2],
        rank,
    )


@kernel
def _best_ratio(layers: Array, tally: Array, gram: Array, n_rows: float) -> float:
    """The subjects' variance over the residual's, by a golden-section search on its share of their sum."""
    low, high = 0.0, 0.9999
    kept = low + _GOLDEN * (high - low)
    best = _profile(layers, tally, gram, n_rows, kept / (1 - kept))[0]
    for _ in range(_SEARCH_STEPS):
        tried = low + high - kept
        deviance = _profile(layers, tally, gram, n_rows, tried / (1 - tried))[0]
        if deviance < best:
            kept, tried, best = tried, kept, deviance
        low, high = (tried, high) if tried < kept else (low, tried)
    return kept / (1 - kept)


@kernel
def _residual_weights(gram: Array) -> Array:
    """What gives the tested term (row 0) and the response (row 1) less their fits on the covariates."""
    width = len(gram)
    weights = np.zeros((2, width))
    for side in range(2):
        weights[side, width - 2 + side] = 1.0
        for a in range(width - 3, -1, -1):
            if gram[a, a] > 0:
                for b in range(a + 1, width):
                    weights[side, a] -= gram[a, b] * weights[side, b] / gram[a, a]
    return weights


@kernel
def _permutation_score(means: Array, sizes: Array, gram: Array, ratio: float, df: float, out: Array) -> None:
    """The score against its moments over all reassignments of the outcome among subjects."""
    weights, n = _residual_weights(gram), out[SUBJECTS]
    sums, responses = np.zeros((2, 4)), np.zeros(len(sizes))
    for s in range(len(sizes)):
        if sizes[s]:
            for side in range(2):
                value = 0.0
                for a in range(len(gram)):
                    value += weights[side, a] * means[s, a]
                value *= sizes[s] / (1 + ratio * sizes[s]) if side else 1.0
                responses[s] = value
                sums[side, 0] += value
                sums[side, 1] += value * value
                sums[side, 2] += value * value * value
                sums[side, 3] += value * value * value * value
    a2, a3, a4 = _shape(sums[0], n)
    b2, b3, b4 = _shape(sums[1], n)
    fourth = (3 - 6 * a4) * (3 - 6 * b4) / (n - 3) + 6 * (2 * a4 - 1) * (2 * b4 - 1)
    fourth = (fourth / (n - 2) + 3 * (1 - a4) * (1 - b4) + 4 * a4 * b4) / (n - 1) + a4 * b4
    out[SCORE] = gram[-2, -1] * (df / (a2 * b2)) ** 0.5
    out[SKEW] = a3 * b3 * n * (n - 1) ** 0.5 / (n - 2)
    out[KURTOSIS] = fourth * (n - 1) ** 2 / n - 3
    if abs(out[SCORE]) > 2:  # nearer the middle, the moments are enough
        for s in range(len(sizes)):
            responses[s] /= b2**0.5
        skew = a3 * n**0.5
        share = (1 - skew / (4 + skew * skew) ** 0.5) / 2
        out[TAILS] = _upper_tail(responses, share, abs(out[SCORE]), 1.0)
        out[TAILS] += _upper_tail(responses, share, abs(out[SCORE]), -1.0)


@kernel
def _upper_tail(responses: Array, share: float, z: float, sign: float) -> float:
    """The saddlepoint approximation, were each subject a case with chance `share`.

    It holds to the end of the range, where a few carriers are all cases and a curve of moments does not.
    """
    scale, t = sign / (share * (1 - share)) ** 0.5, 0.0
    cumulant = curvature = 0.0
    for _ in range(60):
        cumulant = slope = curvature = 0.0
        for response in responses:
            weight = response * scale
            odds = share * math.exp(min(t * weight, 700.0))
            chance = odds / (odds + 1 - share)
            cumulant += math.log(odds + 1 - share) - min(t * weight, 700.0) * share
            slope += weight * (chance - share)
            curvature += weight * weight * chance * (1 - chance)
        step = (z - slope) / max(curvature, 1e-12)
        if abs(step) < 1e-4 or t * z - cumulant > 600:
            break
        t += min(max(step, -t / 2), max(t / 2, 1.0))
    w = (2 * max(t * z - cumulant, 1e-12)) ** 0.5
    bound = math.exp(-w * w / 2)
    return min(math.erfc((w + math.log(t * max(curvature, 1e-12) ** 0.5 / w) / w) / 2**0.5) / 2, bound)


@kernel
def _shape(powers: Array, n: float) -> tuple[float, float, float]:
    """The centred sum of squares, and the sums of cubes and fourth powers once that is scaled to one."""
    mean = powers[0] / n
    second = powers[1] - n * mean * mean
    third = powers[2] - mean * (3 * powers[1] - 2 * n * mean * mean)
    fourth = powers[3] - mean * (4 * powers[2] - mean * (6 * powers[1] - 3 * n * mean * mean))
    return second, third / second**1.5, fourth / (second * second)


@kernel
def _robust_score(y: Array, terms: Array, starts: Array, sizes: Array, gram: Array, ratio: float) -> float:
    """The t statistic of the subjects' shares of the score, which assumes nothing within a subject."""
    weights, last = _residual_weights(gram), terms.shape[1]
    total = squares = n = 0.0
    for s in range(len(sizes)):
        products = term_sum = response_sum = 0.0
        for i in range(starts[s], starts[s + 1]):
            if not np.isnan(y[i]):
                term, response = 0.0, y[i]
                for a in range(last):
                    term, response = (
                        term + weights[0, a] * terms[i, a],
                        response + weights[1, a] * terms[i, a],
                    )
                products, term_sum, response_sum = (
                    products + term * response,
                    term_sum + term,
                    response_sum + response,
                )
        share = products - ratio / (1 + ratio * sizes[s]) * term_sum * response_sum
        total, squares, n = total + share, squares + share * share, n + (sizes[s] > 0)
    return total / (max(squares - total * total / n, 1e-12 * squares) * n / (n - 1)) ** 0.5
