"""A multilayer perceptron that needs no deep-learning library."""

from itertools import pairwise
from typing import Literal, Self

import numpy as np
from scipy.special import xlogy

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast._util.jit import kernel
from phenocast._util.parameters import Count, NonNegative, Positive, parameters
from phenocast.base import Classifier
from phenocast.forms.compose import Chain, chain
from phenocast.forms.dense import Dense
from phenocast.forms.linear import Link
from phenocast.models.inputs import row_weights, standardiser
from phenocast.stats import splits

_TOLERANCE = 1e-4  # a smaller fall in log loss is no progress
_F = np.float32


@parameters
class NetworkClassifier(Classifier):
    """Dense layers trained by Adam on log loss. Inputs are standardised, and gaps take the column's mean.

    Parameters
    ----------
    hidden, activation
        The widths of the hidden layers, and their function.
    alpha, learning_rate, batch_size
        The L2 penalty and Adam's settings, on the scale of scikit-learn's `MLPClassifier`.
    max_epochs, patience
        Training ends after `patience` epochs without progress.
    early_stopping
        Measure progress on a sixth of the subjects, and keep the best epoch. Leave it off after a sampler
        that adds rows.
    """

    hidden: tuple[Count, ...] = (64,)
    activation: Literal["relu", "tanh"] = "relu"
    alpha: NonNegative = 0.1
    learning_rate: Positive = 0.005
    batch_size: Count = 128
    max_epochs: Count = 60
    patience: Count = 10
    early_stopping: bool = False
    random_state: int | None = None

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        X, y = self._training_data(X, y)
        front = standardiser(X)
        X = np.ascontiguousarray(front.apply(X), dtype=_F)
        weight = row_weights(sample_weight, len(y))
        folds = splits.inner_folds(y, groups, 6, self.random_state) if self.early_stopping else []
        train, held = folds[0] if folds else (np.arange(len(y)), None)
        n_outputs = 1 if len(self.classes_) == 2 else len(self.classes_)
        widths = np.array([X.shape[1], *self.hidden, n_outputs])
        self.form_ = chain(front, self._train(X, y, (weight / weight.mean()).astype(_F), widths, train, held))
        return self

    def _train(
        self, X: Array, y: Array, weight: Array, widths: Array, train: Array, held: Array | None
    ) -> Chain:
        rng = np.random.default_rng(self.random_state)
        unknowns = _glorot(widths, rng)
        moments = np.zeros((2, len(unknowns)), dtype=_F)
        n_batches = -(-len(train) // self.batch_size)
        settings = (self.activation == "tanh", _F(self.alpha), float(self.learning_rate), n_batches)
        best, least, best_epoch = unknowns, np.inf, 0
        for epoch in range(self.max_epochs):
            rows = rng.permutation(train)
            loss = _epoch(X, y, weight, rows, widths, unknowns, moments, epoch, *settings)
            if held is not None:
                probabilities = per_class(self._layers(unknowns, widths).apply(X[held]))
                loss = -xlogy(weight[held], probabilities[np.arange(len(held)), y[held]]).mean()
            if loss < least - _TOLERANCE:
                best, least, best_epoch = (unknowns if held is None else unknowns.copy()), loss, epoch
            self.n_epochs_ = epoch + 1
            if epoch - best_epoch >= self.patience:
                break
        return self._layers(best, widths)

    def _layers(self, unknowns: Array, widths: Array) -> Chain:
        sizes = (widths[:-1] + 1) * widths[1:]
        flat = np.split(unknowns.astype(np.float64), np.cumsum(sizes)[:-1])
        layers = [layer.reshape(-1, width) for layer, width in zip(flat, widths[1:], strict=True)]
        weights, biases = tuple(layer[:-1] for layer in layers), tuple(layer[-1] for layer in layers)
        return chain(Dense(weights, biases, self.activation), Link())


def _glorot(widths: Array, rng: np.random.Generator) -> Array:
    """All parameters in one vector: layer after layer, each as rows of weights and then a row of biases."""
    layers = [
        rng.uniform(-1, 1, (n_in + 1) * n_out) * np.sqrt(6 / (n_in + n_out))
        for n_in, n_out in pairwise(widths)
    ]
    return np.concatenate(layers).astype(_F)


@kernel(fastmath=True)
def _epoch(
    X: Array,
    y: Array,
    weight: Array,
    rows: Array,
    widths: Array,
    unknowns: Array,
    moments: Array,
    epoch: int,
    tanh: bool,
    alpha: float,
    rate: float,
    n_batches: int,
) -> float:
    """One pass over `rows` in batches of equal size, updating in place. Returns the mean log loss."""
    gradient = np.empty_like(unknowns)
    loss = 0.0
    for batch in range(n_batches):
        chosen = rows[batch * len(rows) // n_batches : (batch + 1) * len(rows) // n_batches]
        values = _forward(X, chosen, widths, unknowns, tanh)
        loss += _scores_to_errors(values[-1], y, weight, chosen)
        _backward(values, widths, unknowns, tanh, alpha, gradient)
        step = epoch * n_batches + batch + 1.0
        size = _F(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
        first, second, share = moments[0], moments[1], _F(1 / len(chosen))
        for i in range(len(unknowns)):
            # The constant keeps dead units' moments from decaying into slow subnormal numbers.
            slope = gradient[i] * share + _F(1e-12)
            first[i] = _F(0.9) * first[i] + _F(0.1) * slope
            second[i] = _F(0.999) * second[i] + _F(0.001) * slope * slope
            unknowns[i] -= size * first[i] / (np.sqrt(second[i]) + _F(1e-8))
    return loss / len(rows)


@kernel(fastmath=True)
def _forward(X: Array, rows: Array, widths: Array, unknowns: Array, tanh: bool) -> list[Array]:
    """The input of each layer, and then the scores."""
    inputs = np.empty((len(rows), X.shape[1]), dtype=_F)
    for i in range(len(rows)):
        for j in range(X.shape[1]):
            inputs[i, j] = X[rows[i], j]
    values = [inputs]
    start = 0
    for layer in range(len(widths) - 1):
        n_in, n_out = widths[layer], widths[layer + 1]
        middle = start + n_in * n_out
        outputs = np.dot(values[layer], unknowns[start:middle].reshape(n_in, n_out))
        biases = unknowns[middle : middle + n_out]
        for i in range(len(rows)):
            for j in range(n_out):
                outputs[i, j] += biases[j]
        if layer < len(widths) - 2:
            cells = outputs.reshape(-1)
            for i in range(len(cells)):
                cells[i] = np.tanh(cells[i]) if tanh else max(cells[i], _F(0))
        values.append(outputs)
        start = middle + n_out
    return values


@kernel(fastmath=True)
def _scores_to_errors(scores: Array, y: Array, weight: Array, rows: Array) -> float:
    """Replace scores by the slope of log loss, and return that loss. A lone score competes with zero."""
    n_outputs = scores.shape[1]
    binary = n_outputs == 1
    loss = 0.0
    for i in range(len(rows)):
        top = _F(0) if binary else scores[i, 0]
        for j in range(n_outputs):
            top = max(top, scores[i, j])
        total = np.exp(-top) if binary else _F(0)
        truth = y[rows[i]] - binary
        margin = (scores[i, truth] if truth >= 0 else _F(0)) - top
        for j in range(n_outputs):
            scores[i, j] = np.exp(max(scores[i, j] - top, _F(-30)))
            total += scores[i, j]
        for j in range(n_outputs):
            scores[i, j] = weight[rows[i]] * (scores[i, j] / total - (j == truth))
        loss += weight[rows[i]] * (np.log(total) - margin)
    return loss


@kernel(fastmath=True)
def _backward(
    values: list[Array], widths: Array, unknowns: Array, tanh: bool, alpha: float, gradient: Array
) -> None:
    """Fill `gradient` with the slope of the batch's summed loss and the penalty."""
    errors = values[-1]
    end = len(unknowns)
    for layer in range(len(widths) - 2, -1, -1):
        n_in, n_out = widths[layer], widths[layer + 1]
        middle = end - n_out
        start = middle - n_in * n_out
        weights, slopes, bias_slopes = unknowns[start:middle], gradient[start:middle], gradient[middle:end]
        np.dot(values[layer].T, errors, slopes.reshape(n_in, n_out))
        for i in range(len(weights)):
            slopes[i] += alpha * weights[i]
        for j in range(n_out):
            bias_slopes[j] = 0
        for i in range(len(errors)):
            for j in range(n_out):
                bias_slopes[j] += errors[i, j]
        if layer:
            errors = np.dot(errors, weights.reshape(n_in, n_out).T)
            cells, outputs = errors.reshape(-1), values[layer].reshape(-1)
            for i in range(len(cells)):
                cells[i] *= _F(1) - outputs[i] * outputs[i] if tanh else _F(outputs[i] > 0)
        end = start
