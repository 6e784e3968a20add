"""Figures of samples. Each mark stands for several subjects, so that none points to a person."""

import re

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Cohort
from phenocast.data.columns import FEWEST_TO_NAME, column, is_quantity, levels, nameable
from phenocast.data.exhibits import Exhibit
from phenocast.explain.associations.question import Question
from phenocast.explain.associations.shown import Shown
from phenocast.stats.association.estimates import Estimates

_MOST_COLUMNS, _MOST_TRACKS, _MOST_LEVELS, _MOST_PERIODS = 60, 10, 6, 8
_TIME = re.compile("(study|visit|collection|sampling)?(day|week|month|visit|time(point)?)s?(num(ber)?|no)?")


def heat_map(shown: Shown, score: pd.Series | None) -> Exhibit:
    """Subjects by group and then by score, averaged a few at a time."""
    question = shown.question
    codes, names, _ = question.sides
    z = (shown.filled - shown.filled.mean()) / shown.filled.std()
    direction = np.sign(shown.tests.groupby("label")["effect"].mean())
    z = z[direction[z.columns].sort_values(ascending=False, kind="stable").index]
    order = (z * direction).mean(axis=1) if score is None else score
    parts = {
        "Score": pd.DataFrame() if score is None else score.to_frame(),
        "Feature": z,
        "Metadata": _tracks(question),
    }
    rows = pd.concat({"Order": order.to_frame()} | parts, axis=1)
    is_used = (codes >= 0) & order.notna().to_numpy()
    subjects = rows[is_used].groupby([codes[is_used], question.cohort.groups[is_used]]).mean()
    size = max(FEWEST_TO_NAME, len(subjects) / _MOST_COLUMNS)
    tables = []
    for code, members in subjects.groupby(level=0):
        if len(members) >= FEWEST_TO_NAME:
            members = members.sort_values(members.columns[0]).iloc[:, 1:]
            bins = members.groupby(np.arange(len(members)) * max(int(len(members) / size), 1) // len(members))
            means = bins.mean().where(bins.count() >= FEWEST_TO_NAME - 2).round(3)
            cells = means.rename_axis(index="Column", columns=["Kind", "Row"]).unstack().rename("Mean")
            tables.append(cells.reset_index().assign(Group=names[code]))
    ranked = (
        "by the held-out score" if score is not None else "by how far these features lean towards the outcome"
    )
    return Exhibit(
        "features-heat-map",
        "The leading features across subjects",
        f"Within each group, subjects are ordered {ranked}, and each column is the mean of about {size:.0f}. "
        "Features are in standard deviations from their means. Other rows run from their least value (light) "
        "to their greatest (dark), which stand beside them.",
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(),
        "tracks",
        x="Column",
        y="Row",
        hue="Kind",
        value="Mean",
        panel="Group",
    )


def _tracks(question: Question) -> pd.DataFrame:
    """Covariates, batches and basic facts about people: a number, or the share with each common level."""
    cohort, roles = question.cohort, question.cohort.roles
    people = [name for name in cohort.metadata if words.means(words.ABOUT_PEOPLE, name)]
    named = [name for name in question.adjusters if name in cohort.clinical or name == roles.batch]
    tracks: dict[str, Array] = {}
    for name in dict.fromkeys([*named, *roles.subgroups, *people]):
        values = column(cohort, name)
        if name in (roles.target, *roles.identifiers) or values.dtype.kind == "M":
            continue
        if is_quantity(values):
            tracks[name] = values.to_numpy(dtype=float)
            continue
        found = levels(values)
        common = [code for code in nameable(found, cohort.groups) if found.names[code] != "missing"]
        for code in common[len(common) == 2 :] if 1 < len(common) <= _MOST_LEVELS else ():
            tracks[f"{name}: {found.names[code]}"] = np.where(values.isna(), np.nan, found.codes == code)
    return pd.DataFrame(tracks, index=range(len(cohort))).iloc[:, :_MOST_TRACKS]


def over_time(question: Question, series: pd.DataFrame, name: str, title: str) -> Exhibit | None:
    """The mean of each column by group and period, where subjects have repeated samples."""
    cohort, (codes, names, _) = question.cohort, question.sides
    if len(cohort) < 1.5 * len(np.unique(cohort.groups)) or (found := _times(cohort)) is None:
        return None
    axis, times = found
    periods = pd.qcut(times, _MOST_PERIODS, labels=False, duplicates="drop") if is_quantity(times) else times
    rows = series.assign(_time=times)[codes >= 0]
    subjects = rows.groupby([codes[codes >= 0], periods[codes >= 0], cohort.groups[codes >= 0]]).mean()
    cells = subjects.groupby(level=[0, 1])
    counts, means, errors = cells.count(), cells.mean(), cells.sem()
    tables = []
    for label in series:
        mean, n = means[label].to_numpy(), counts[label].to_numpy()
        low, high = Estimates(mean, errors[label].to_numpy(), n - 1.0, mean).limits
        columns = {"Panel": label, "Group": np.array(names)[means.index.get_level_values(0)]}
        columns |= {axis: means["_time"].to_numpy().round(1), name: mean, "Low": low, "High": high}
        tables.append(pd.DataFrame(columns | {"Subjects": n})[n >= FEWEST_TO_NAME])
    table = pd.concat(tables, ignore_index=True)
    if table.groupby(["Panel", "Group"]).size().max() < 2 or table.empty:
        return None
    caption = "The mean over subjects in each period, with its 95% interval. A subject counts once a period."
    panel = "Panel" if series.shape[1] > 1 else ""
    return Exhibit(
        "over-time", title, caption, table, "line", axis, name, "Group", "Low", "High", panel=panel
    )


def _times(cohort: Cohort) -> tuple[str, pd.Series] | None:
    """Time since the subject's first sample, from --time or from a column named for a time or a visit."""
    found = (
        name for name in cohort.metadata if words.means(_TIME, name) and name != cohort.observed.spec.duration
    )
    for name in filter(None, [cohort.roles.time, *found]):
        times = column(cohort, name)
        if times.dtype.kind == "f" and (since := times - times.groupby(cohort.groups).transform("min")).any():
            return f"{name} since the first sample", since
    return None
