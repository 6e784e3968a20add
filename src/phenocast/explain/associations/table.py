"""associations.csv: a row for each feature that was tested."""

from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.blocks import Block
from phenocast.explain.associations.question import Contrast, Question
from phenocast.stats.association import Effects, Pooled, q_values
from phenocast.stats.association.levels import Levels

LEVEL = 0.05  # the false discovery rate at which a feature is a finding
_SIDE_KEYS = {"continuous": ("lower_half", "upper_half"), "time": ("no_event", "event")}


def association_table(question: Question, prevalence: float) -> pd.DataFrame:
    """The least p first. `block`, `position` and `contrast` say which test a row is."""
    chosen = {}
    for block in question.blocks:
        carriers, measured = Levels.of(block).carriers()
        chosen[block.name] = np.flatnonzero(carriers > prevalence * measured)
    table = tested(question, chosen)
    table.insert(table.columns.get_loc("p") + 1, "q", q_values(table["p"].to_numpy()))
    if question.adjusters and len(table):
        table = _with_unadjusted(question, table, chosen)
    return table.sort_values("p", kind="stable", ignore_index=True)


def tested(question: Question, chosen: dict[str, Array]) -> pd.DataFrame:
    """The adjusted tests and the summaries of these positions, by block."""
    parts = []
    for block in (block for block in question.blocks if block.name in chosen):
        features = chosen[block.name]
        for contrast in question.contrasts:
            found = question.test(block, contrast, features, question.adjusters)
            low, high = found.overall.limits
            main = {"effect": found.effect, "low": low, "high": high, "p": found.p}
            names = {"feature": np.array(block.features, object), "lineage": np.array(block.lineages, object)}
            columns = (
                _at(features, names)
                | {"block": block.name, "contrast": contrast.name, "position": features}
                | _at(features, main)
                | _summaries(question, block, contrast, features)
                | _at(features, _details(found))
            )
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    return table[table["p"].notna()].reset_index(drop=True)


def _at(features: Array, columns: dict[str, Array]) -> dict[str, Any]:
    return {name: values[features] for name, values in columns.items()}


def _details(found: Effects) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for view in ("abundance", "presence"):
        columns |= {f"{view}_{name}": getattr(getattr(found, view), name) for name in ("effect", "p")}
    if isinstance(pooled := found.overall, Pooled):
        columns |= {"studies": pooled.n_studies, "tau2": pooled.tau2, "i2": pooled.i2}
        columns["heterogeneity_p"] = pooled.heterogeneity_p
    return columns


def prevalence_columns(question: Question) -> list[str]:
    cohort = question.cohort
    return [f"prevalence_{key}" for key in cohort.classes or _SIDE_KEYS[cohort.observed.spec.kind]]


def _summaries(question: Question, block: Block, contrast: Contrast, features: Array) -> dict[str, Array]:
    """Prevalence by group and the AUROC, both unadjusted. Only stored cells are visited."""
    levels, (codes, names, weights) = Levels.of(block), question.sides
    weights = weights * (codes >= 0) * ~np.isnan(levels.totals)
    codes, matrix = np.maximum(codes, 0), levels.by_feature
    everyone = np.bincount(codes, weights, len(names))
    shares, auroc = np.full((len(names), len(features)), np.nan), np.full(len(features), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        for i, feature in enumerate(features):
            cells = slice(matrix.indptr[feature], matrix.indptr[feature + 1])
            rows = matrix.indices[cells]
            values, sides = matrix.data[cells] / levels.totals[rows], codes[rows]
            zeros = everyone - np.bincount(sides, weights[rows], len(names))
            known = weights[rows] * ~np.isnan(values)
            if levels.is_logged:
                present = np.bincount(sides, known * (values > 0), len(names))
                shares[:, i] = present / (np.bincount(sides, known, len(names)) + zeros)
            ranks = np.unique(np.r_[np.nan_to_num(values), 0], return_inverse=True)[1]
            below, above = (np.bincount(ranks, np.r_[known * (sides == s), zeros[s]]) for s in contrast.sides)
            auroc[i] = above @ (below.cumsum() - below / 2) / (above.sum() * below.sum())
    return dict(zip(prevalence_columns(question), shares.round(12), strict=True)) | {"auroc": auroc.round(12)}


def _with_unadjusted(question: Question, table: pd.DataFrame, chosen: dict[str, Array]) -> pd.DataFrame:
    """Add the tests with no adjustment, and what removes each finding that only they make."""
    tests = [
        (block, contrast, rows, table["position"].to_numpy()[rows])
        for block in question.blocks
        for contrast in question.contrasts
        if len(rows := np.flatnonzero((table["block"] == block.name) & (table["contrast"] == contrast.name)))
    ]
    effect, low, high, p = np.full((4, len(table)), np.nan)
    for block, contrast, rows, features in tests:
        crude = question.test(block, contrast, chosen[block.name], ())
        effect[rows], p[rows] = crude.effect[features], crude.p[features]
        low[rows], high[rows] = (limit[features] for limit in crude.overall.limits)
    q = q_values(p)
    vanishes = (q < LEVEL) & (table["q"].to_numpy() >= LEVEL)
    causes = np.where(vanishes, question.adjusters[0], "").astype(object)
    for block, contrast, rows, features in tests if len(question.adjusters) > 1 else ():
        if (lost := vanishes[rows]).any():
            retested = chosen[block.name] if question.as_maaslin2 else features[lost]  # it closes those given
            alone = [question.test(block, contrast, retested, [name]).p for name in question.adjusters]
            weakest = np.nan_to_num(np.array(alone)[:, features[lost]], nan=1).argmax(axis=0)
            causes[rows[lost]] = np.array(question.adjusters, object)[weakest]
    return table.assign(
        unadjusted_effect=effect,
        unadjusted_low=low,
        unadjusted_high=high,
        unadjusted_q=q,
        vanishes_with=causes,
    )
