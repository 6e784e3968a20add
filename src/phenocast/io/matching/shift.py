"""How a new cohort differs from the training cohort, feature by feature."""

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Schema
from phenocast.io.matching.fit import Matched
from phenocast.io.matching.profile import Profile, clinical_block, level_shares, proportions

_SHOWN = 20
_POINTS = 1000


def drift(schema: Schema, profile: Profile, matched: Matched) -> list[Exhibit]:
    exhibits = _taxa(schema, profile, matched) if schema.features else []
    return [*exhibits, _columns(schema, profile, matched)] if schema.columns else exhibits


def _taxa(schema: Schema, profile: Profile, matched: Matched) -> list[Exhibit]:
    shares = proportions(schema, matched.X)
    n_samples, n_taxa = shares.shape
    before, after = "Prevalence in training", "Prevalence in this cohort"
    carriers = np.bincount(shares.indices[shares.data > 0], minlength=n_taxa)
    prevalence = pd.DataFrame(
        {"Feature": schema.features, before: profile.prevalence, after: carriers / n_samples}
    )
    common = np.argsort(-np.maximum(prevalence[before], prevalence[after]).to_numpy(), kind="stable")[
        :_POINTS
    ]
    change = 100 * (shares.sum(axis=0) / n_samples - profile.mean_share)
    largest = np.argsort(-np.abs(change), kind="stable")[:_SHOWN]
    axis = "Change in mean abundance (percentage points)"
    return [
        Exhibit(
            name="drift_prevalence",
            title="Prevalence here and in training",
            caption=f"Each point is one of the {len(common):,} most common features. Points along the bottom "
            "edge are features that this cohort lacks, which often means another database or pipeline.",
            table=prevalence.iloc[common].reset_index(drop=True),
            kind="scatter",
            x=before,
            y=after,
            diagonal=True,
        ),
        Exhibit(
            name="drift_abundance",
            title="Largest changes in abundance",
            caption="Mean relative abundance in this cohort minus that in training. "
            "A different mix of cases and controls moves these too.",
            table=pd.DataFrame({"Feature": [schema.features[i] for i in largest], axis: change[largest]}),
            kind="bar",
            x=axis,
            y="Feature",
            reference=0.0,
        ),
    ]


def _columns(schema: Schema, profile: Profile, matched: Matched) -> Exhibit:
    cells, rows, start = clinical_block(schema, matched.X), [], 0
    for position, column in enumerate(schema.columns):
        seen = cells[~np.isnan(cells[:, position]), position]
        if column.type == "category":
            before = np.append(0, profile.level_shares[start : start + len(column.levels)])
            after = level_shares(seen, len(column.levels))
            start += len(column.levels)
            # Of the levels, the one that moved most, scaled as a proportion.
            level = np.abs(after - before).argmax()
            means = before[level], after[level]
            spread = np.sqrt(np.mean([share * (1 - share) for share in means]))
        else:
            means = profile.mean[position], seen.mean() if len(seen) else np.nan
            spread = np.sqrt((profile.spread[position] ** 2 + seen.var()) / 2) if len(seen) else 0
        shift = (means[1] - means[0]) / spread if spread and len(seen) else 0.0
        size = abs(shift) if column.type == "category" else shift
        rows.append((column.name, size, profile.missing[position], 1 - len(seen) / len(cells)))
    axis = "Standardised difference"
    table = pd.DataFrame(rows, columns=["Predictor", axis, "Missing in training", "Missing in this cohort"])
    return Exhibit(
        name="drift_predictors",
        title="Predictors here and in training",
        caption="The difference in means over the pooled standard deviation; for a category, the size "
        "of that difference in the level that moved most. Below 0.1 is slight, and beyond 0.5 is large.",
        table=table.sort_values(axis, key=np.abs, ascending=False).head(_SHOWN).reset_index(drop=True),
        kind="bar",
        x=axis,
        y="Predictor",
        reference=0.0,
    )
