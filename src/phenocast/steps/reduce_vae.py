"""Training a variational autoencoder with one hidden layer on each side."""

from math import sqrt
from typing import Any

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.errors import require_extra
from phenocast.forms.dense import Dense

_BATCH = 128
_LEARNING_RATE = 0.005
_LOG_VARIANCE = (-12.0, 6.0)  # keeps a wild row from overflowing the exponential


def require_torch() -> None:
    require_extra("torch", "deep", "Training a variational autoencoder")


def train_vae(
    Z: Array, weights: Array, n_latent: int, n_hidden: int, n_steps: int, seed: int | None
) -> tuple[Dense, Dense]:
    """The encoder of latent means, and the decoder, for standardised rows.

    The loss is the squared error of each column times its weight, plus the Kullback-Leibler divergence of
    the latent distribution from a standard normal.
    """
    require_torch()
    import torch
    from torch.optim.adam import adam

    rng = np.random.default_rng(seed)  # torch's global generator is shared by all threads
    n_rows, width = Z.shape
    shapes = [(width, n_hidden), (n_hidden, 2 * n_latent), (n_latent, n_hidden), (n_hidden, width)]

    def tensor(values: Array) -> Any:
        return torch.from_numpy(np.ascontiguousarray(values, dtype=np.float32))

    matrices = [tensor(rng.uniform(-1, 1, shape) / sqrt(shape[0])).requires_grad_() for shape in shapes]
    biases = [torch.zeros(shape[1], dtype=torch.float32, requires_grad=True) for shape in shapes]
    parameters = matrices + biases
    first, second = ([torch.zeros_like(each) for each in parameters] for _ in range(2))
    counts = [torch.zeros((), dtype=torch.float32) for _ in parameters]
    noise = torch.Generator().manual_seed(int(rng.integers(2**62)))
    rows, column_weights = tensor(Z), tensor(weights)

    def two_layers(x: Any, at: int) -> Any:
        return torch.addmm(biases[at + 1], torch.addmm(biases[at], x, matrices[at]).relu(), matrices[at + 1])

    for step in range(n_steps):
        batch = rows if n_rows <= _BATCH else rows[rng.choice(n_rows, _BATCH, replace=False)]
        mean, log_variance = two_layers(batch, 0).chunk(2, dim=1)
        log_variance = log_variance.clamp(*_LOG_VARIANCE)
        spread = (0.5 * log_variance).exp()
        latent = mean + spread * torch.randn(mean.shape, generator=noise, dtype=torch.float32)
        error = ((two_layers(latent, 2) - batch).square() @ column_weights).sum()
        divergence = 0.5 * (mean.square() + spread.square() - log_variance - 1).sum()
        gradients = torch.autograd.grad((error + divergence) / len(batch), parameters)
        # The functional form, because the optimiser classes import torch's compiler, which takes seconds.
        with torch.no_grad():
            adam(
                *(parameters, list(gradients), first, second, [], counts),
                **{"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0},
                lr=_LEARNING_RATE * min(1, 2 - 2 * step / n_steps),
                fused=True,
                amsgrad=False,
                maximize=False,
            )
    w, b = ([each.detach().numpy().astype(np.float64) for each in group] for group in (matrices, biases))
    encoder = Dense((w[0], np.ascontiguousarray(w[1][:, :n_latent])), (b[0], b[1][:n_latent]))
    return encoder, Dense((w[2], w[3]), (b[2], b[3]))
