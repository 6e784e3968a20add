"""Clinical values as means over groups of people, which is how a shared figure may show them."""

import numpy as np
import pandas as pd

from phenocast.data.schema import FEWEST_TO_NAME

_MOST_BINS = 40


def binned(points: pd.DataFrame, are_codes: bool) -> pd.DataFrame:
    """From columns `value`, a contribution and `subject`: the means of runs of neighbouring values.

    A code, or a missing value, is a run of its own. A run of too few subjects is not shown.
    """
    points = points.sort_values("value", kind="stable")
    values = points["value"].to_numpy()
    runs = pd.factorize(values, use_na_sentinel=False)[0]
    if not are_codes and (n_known := int(np.isfinite(values).sum())):
        subjects, start, number = points["subject"].to_numpy(), 0, 0
        ends = np.r_[np.flatnonzero(np.diff(runs[:n_known])) + 1, n_known]
        runs[n_known:] = -1
        for end in ends[np.searchsorted(ends, n_known / _MOST_BINS) :]:
            if end - start >= n_known / _MOST_BINS and len(set(subjects[start:end])) >= FEWEST_TO_NAME:
                runs[start:end], start, number = number, end, number + 1
        runs[start:n_known] = max(number - 1, 0)
    grouped = points.groupby(runs)
    means = grouped.mean().assign(subject=grouped["subject"].nunique())
    if not are_codes and (spread := points["value"].std()) > 0:
        means["value"] = means["value"].round(2 - int(np.floor(np.log10(spread))))
    return means[means["subject"] >= FEWEST_TO_NAME]
