"""Simulated tables with a continuous outcome or a time to event."""

import numpy as np


def continuous(n_rows=300, n_columns=5, seed=0):
    """The outcome and its true mean, which bends in the first column."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    truth = np.abs(X[:, 0]) * 1.5 - X[:, 1]
    return X, truth + rng.normal(size=n_rows) / 2, truth


def survival(n_rows=300, n_columns=5, seed=0, digits=6, competing=0.0):
    """Records of (event, time), and the true log hazard."""
    X, _, truth = continuous(n_rows, n_columns, seed)
    rates = np.column_stack([np.ones(n_rows), np.exp(truth - 1), np.full(n_rows, competing + 1e-12)])
    times = np.random.default_rng(seed + 1).exponential(1 / rates)
    y = np.rec.fromarrays([times.argmin(axis=1), times.min(axis=1).round(digits)], names="event,time")
    return X, np.asarray(y), truth
