"""Whether an external cohort is large enough, by the widths of interval in Riley's criteria."""

from math import ceil

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation.assessment.view import View

_WIDTHS = {"auroc": 0.1, "c_index": 0.1, "r2": 0.1, "observed_expected": 0.2, "calibration_slope": 0.2}


def validation_size(view: View) -> tuple[list[Exhibit], list[Finding]]:
    """An interval narrows with the root of the subjects, so its width says how many are needed."""
    n_subjects, rows = view.winner.scored.size()[1], []
    for name, wanted in _WIDTHS.items():
        if name in view.scoring.metrics and np.isfinite(
            (found := view.winner.metrics[name]).high - found.low
        ):
            width = found.high - found.low
            if name == "observed_expected":  # a ratio's precision is on the log scale
                width = np.log(found.high / found.low) if found.low > 0 else np.nan
            if width > 0:
                needed = ceil(n_subjects * (width / wanted) ** 2)
                rows.append(
                    (
                        view.scoring.metrics[name].title,
                        width,
                        wanted,
                        needed,
                        "yes" if needed <= n_subjects else "no",
                    )
                )
    table = pd.DataFrame(rows, columns=["Metric", "Width", "Wanted", "Subjects needed", "Enough"])
    caption = (
        f"The width of each 95% interval with these {n_subjects:,} subjects, and how many like them would "
        "give the width that Riley's criteria for external validation ask for."
    )
    exhibits = [Exhibit("validation-size", "Is the cohort large enough?", caption, table)]
    if (short := table[table["Enough"] == "no"]).empty:
        return exhibits, []
    needs = "; ".join(
        f"{name}, {n:,}" for name, n in zip(short["Metric"], short["Subjects needed"], strict=True)
    )
    message = (
        f"With {n_subjects:,} subjects, this cohort is too small for a precise validation. Subjects needed: "
        f"{needs}. Quote the intervals."
    )
    return exhibits, [Finding("small-sample", message, "note")]
