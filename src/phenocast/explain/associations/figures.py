"""The figures of `associate`, and those that `train` draws of its model's leading features."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError
from phenocast.data.cohort import Cohort
from phenocast.data.columns import FEWEST_TO_NAME
from phenocast.data.exhibits import Exhibit
from phenocast.data.schema import Schema
from phenocast.explain.associations.question import Question
from phenocast.explain.associations.samples import heat_map, over_time
from phenocast.explain.associations.shown import Shown, labels_of
from phenocast.explain.associations.table import LEVEL, prevalence_columns, tested
from phenocast.stats.association import pooled_effects

_MOST_SHOWN, _FEWEST_SHOWN, _MOST_IN_FOREST, _MOST_OVER_TIME = 25, 10, 8, 6
_MOST_BATCHES, _MOST_POINTS = 30, 3000


def association_exhibits(question: Question, table: pd.DataFrame) -> list[Exhibit]:
    n_shown = int(np.clip((table["q"] < LEVEL).sum(), _FEWEST_SHOWN, _MOST_SHOWN))
    shown = Shown.of(question, table, n_shown)
    leading = shown.filled.iloc[:, :_MOST_OVER_TIME]
    exhibits = [
        _association_plot(shown, "The features with the least p-values"),
        _volcano(shown, table),
        _vanished(shown, table),
        _forest(shown),
        heat_map(shown, None),
        over_time(question, leading, shown.scale, "The leading features over time"),
        _leading_table(shown),
    ]
    return [exhibit for exhibit in exhibits if exhibit]


def model_exhibits(cohort: Cohort, schema: Schema, ranked: pd.Index, score: pd.Series) -> list[Exhibit]:
    """`ranked` holds columns of the schema's matrix, and `score` each row's held-out score or NaN."""
    question = Question(cohort, covariates=list(cohort.clinical))
    if cohort.clinical.isna().any(axis=1).mean() > 0.2:  # the model fills gaps, where the tests drop rows
        question = Question(replace(cohort, clinical=cohort.clinical.iloc[:, :0]))
    exhibits = [over_time(question, score.to_frame(), str(score.name), "The held-out score over time")]
    omics = [name for name, kind in schema.kinds.items() if kind in ("composition", "measurements")]
    columns = ranked[np.isin(schema.owners[ranked], omics)][:_MOST_SHOWN].to_numpy()
    if len(columns):
        starts = {block.name: schema.span(block.name).start for block in schema.blocks}
        keys = pd.DataFrame({"block": schema.owners[columns]})
        keys["position"] = columns - keys["block"].map(starts)
        with suppress(InputError):  # a covariate or a batch with too many levels to adjust for
            table = keys.merge(
                tested(
                    question, {str(name): rows.to_numpy() for name, rows in keys.groupby("block")["position"]}
                )
            )
            if len(table):
                shown = Shown.of(question, table, 15)
                title = "The model's leading features, one at a time"
                exhibits = [
                    _association_plot(shown, title),
                    heat_map(shown, score),
                    _forest(shown),
                    *exhibits,
                ]
    return [exhibit for exhibit in exhibits if exhibit]


def _association_plot(shown: Shown, title: str) -> Exhibit:
    question, tests = shown.question, shown.tests
    codes, names, _ = question.sides
    is_logged = tests[prevalence_columns(question)].notna().any(axis=None)
    where = " where present" * bool(is_logged)
    subjects = shown.present.groupby([codes, question.cohort.groups]).mean().drop(-1, errors="ignore")
    parts = []
    for code, members in subjects.groupby(level=0):
        low, middle, high = (
            members.loc[:, members.count() >= FEWEST_TO_NAME]
            .reindex(columns=members.columns)
            .quantile([0.25, 0.5, 0.75])
            .round(2)
            .to_numpy()
        )
        parts.append(_panel(shown.scale + where, members.columns, names[code], middle, low, high))
    once = tests.drop_duplicates("label")
    for name, key in zip(names, prevalence_columns(question), strict=True) if is_logged else ():
        parts.append(_panel("Prevalence, %", once["label"], name, 100 * once[key]))
    # With several contrasts, each has the colour of the class that it sets against the reference.
    group = tests["contrast"].map(
        {one.name: names[one.sides[1]] if one.name else "" for one in question.contrasts}
    )
    labels = tests["label"]
    parts.append(_panel(shown.effect_name, labels, group, tests["effect"], tests["low"], tests["high"], 0))
    parts.append(_panel("AUROC", labels, group, tests["auroc"], reference=0.5))
    adjusted = f" and is adjusted for {', '.join(question.adjusters)}" if question.adjusters else ""
    caption = f"Levels are the median and quartiles of subjects. The effect has its 95% interval{adjusted}."
    if question.contrasts[0].name:
        caption += f" Each class is set against {names[question.contrasts[0].sides[0]]}."
    if "q" in tests:
        strength = -np.log10(tests["q"].clip(lower=1e-300))
        parts.append(_panel("−log10 q", labels, group, strength, reference=-np.log10(LEVEL)))
        caption += f" Features to the right of the last dashed line have q under {LEVEL}."
    else:
        caption += " The model chose them on these samples, so the intervals flatter them."
        caption += " The command phenocast associate tests all features."
    return _panels("association-plot", title, caption, parts, "Feature")


def _leading_table(shown: Shown) -> Exhibit:
    tests = shown.tests.sort_values("p", kind="stable").head(_MOST_SHOWN)
    headings = {"label": "Feature", "contrast": "Contrast", "effect": "Effect", "low": "Effect low"}
    headings |= {"high": "Effect high", "abundance_p": "Abundance p", "presence_p": "Presence p", "q": "q"}
    table = tests.filter([*headings, "i2"]).replace("", np.nan).dropna(axis=1, how="all")
    caption = f"The effect is the {shown.effect_name}, with its 95% interval."
    if "abundance_p" in table:
        caption += " The p-values are for the level where the feature is present, and for its presence."
    return Exhibit(
        "leading", "The leading features in numbers", caption, table.rename(columns=headings | {"i2": "I²"})
    )


def _forest(shown: Shown) -> Exhibit | None:
    question = shown.question
    if not 1 < len(question.batches) <= _MOST_BATCHES or question.as_maaslin2:
        return None
    leading = shown.tests.head(_MOST_IN_FOREST).reset_index(drop=True)
    blocks = {block.name: block for block in question.blocks}
    contrasts = {contrast.name: contrast for contrast in question.contrasts}
    parts = {}
    for (block, contrast), tests in leading.groupby(["block", "contrast"]):
        features = tests["position"].to_numpy()
        found = question.by_batch(blocks[block], contrasts[contrast], features, question.adjusters)
        pooled = pooled_effects(list(found.values())).overall
        estimates = [*(one.overall for one in found.values()), pooled]
        numbers = np.array([[one.effect, *one.limits] for one in estimates])
        for row, label, feature in zip(tests.index, tests["label"], features, strict=True):
            i2 = pooled.i2[feature]  # type: ignore[attr-defined]
            title = ", ".join(filter(None, [label, contrast, f"I²\u00a0{i2:.0%}" * bool(np.isfinite(i2))]))
            rows, groups = [*found, "Pooled"], [""] * len(found) + ["Pooled"]
            effect, low, high = numbers[:, :, feature].T
            parts[row] = _panel(title, rows, groups, effect, low, high, 0)
    batch = question.cohort.roles.batch
    caption = (
        f"The {shown.effect_name} with its 95% interval, in each {batch} alone and pooled by random "
        "effects. I² is the share of "
        "their spread that chance does not explain. A gap means that the feature was too rare there."
    )
    return _panels(
        "forest-plot", f"Effects by {batch}", caption, [parts[row] for row in sorted(parts)], "Study"
    )


def _volcano(shown: Shown, table: pd.DataFrame) -> Exhibit:
    table = pd.concat([table[:_MOST_POINTS], table[_MOST_POINTS :: len(table) // _MOST_POINTS + 1]])
    points = {
        shown.effect_name: table["effect"],
        "−log10 p": -np.log10(table["p"].clip(lower=1e-300)),
        "Result": np.where(table["q"] < LEVEL, f"q under {LEVEL}", "No finding"),
    }
    x, y, hue = points
    caption = "A point for each test. A small p with little effect comes from presence or abundance alone."
    return Exhibit("volcano", "All features", caption, pd.DataFrame(points), "scatter", x, y, hue)


def _vanished(shown: Shown, table: pd.DataFrame) -> Exhibit | None:
    if "vanishes_with" not in table or (lost := table[table["vanishes_with"] != ""]).empty:
        return None
    lost = lost.sort_values("unadjusted_q", kind="stable").head(_MOST_SHOWN - _FEWEST_SHOWN)
    names = zip(labels_of(shown.question, lost), lost["contrast"], lost["vanishes_with"], strict=True)
    labels = [", ".join(filter(None, [label, contrast])) + f" ({cause})" for label, contrast, cause in names]
    stages = {"Unadjusted": "unadjusted_", "Adjusted": ""}
    parts = [
        _panel(shown.effect_name, labels, stage, lost[f"{of}effect"], lost[f"{of}low"], lost[f"{of}high"], 0)
        for stage, of in stages.items()
    ]
    caption = (
        f"These have q under {LEVEL} only before adjustment. In brackets is the term that alone "
        "weakens each the "
        "most. An effect that hardly moves has lost precision, and has not been explained."
    )
    return _panels("adjustment", "Findings that vanish under adjustment", caption, parts, "Feature")


def _panel(
    title: str,
    rows: Any,
    group: Any,
    value: Any,
    low: Any = np.nan,
    high: Any = np.nan,
    reference: float = np.nan,
) -> pd.DataFrame:
    columns = {"Row": rows, "Panel": title, "Group": group, "Value": value, "Low": low, "High": high}
    plain = {name: np.asarray(cells) if np.ndim(cells) else cells for name, cells in columns.items()}
    return pd.DataFrame(plain | {"Reference": reference})


def _panels(name: str, title: str, caption: str, parts: list[pd.DataFrame], rows: str) -> Exhibit:
    table = pd.concat(parts, ignore_index=True).rename(columns={"Row": rows})
    return Exhibit(
        name, title, caption, table, "panels", "Value", rows, "Group", "Low", "High", panel="Panel"
    )
