"""A trained model and what it does with new samples."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenocast import explain as explanations
from phenocast import io
from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.files import outputs
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import KIND_NAMES, horizon_text
from phenocast.io.matching import match, match_table
from phenocast.io.model_file import SavedModel, load_model, save_model
from phenocast.stats.prevalence import shift_prevalence
from phenocast.stats.scoring import scoring_of

log = logging.getLogger("phenocast")
type Source = str | Path | pd.DataFrame
_PREVALENCE_NOTICE = (
    "--prevalence only undoes sampling by outcome, as in a case-control study. Where patients are simply "
    "sicker or healthier, their predictors already say so, and it counts that twice: use 'phenocast update'."
)
ROWS_NOTICE = "This model holds training rows, without ids. Share it only as you would share the data."


@dataclass(frozen=True, repr=False)
class Model:
    """What `train` fits and `load` opens. `saved` is the content of its file."""

    saved: SavedModel

    def predict(
        self,
        table: Source | Sequence[Source],
        metadata: Source | None = None,
        *,
        explain: bool = False,
        prevalence: float | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Score the samples of one or more tables.

        Gives `sample_id`, any subject and date, what is predicted, `fit` (how much of the sample the model
        knows) and `flag`. Of classes that is `probability` and `prediction`; of a number, `prediction` with
        its 90% interval from `low` to `high`; of a time to event, `risk` and a `probability` by each horizon.
        `explain` adds `reasons`. `prevalence` shifts two classes' probabilities to a population with that
        share of cases; the threshold shifts too, so `prediction` stays the same. `options` are the command
        line's for input: `taxonomy`, `block`, `id`, `sheet`, `missing` and `taxon_map`.
        """
        return self._scored(table, metadata, explain, prevalence, options)[0]

    def predict_and_match(
        self,
        table: Source | Sequence[Source],
        metadata: Source | None = None,
        *,
        explain: bool = False,
        prevalence: float | None = None,
        **options: Any,
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """What `predict` gives, and for abundances the match table: which feature was taken for which."""
        scores, cohort = self._scored(table, metadata, explain, prevalence, options)
        return scores, match_table(self.saved.schema, self.saved.profile, cohort)

    def _scored(
        self, table: Any, metadata: Any, explain: bool, prevalence: float | None, options: dict[str, Any]
    ) -> tuple[pd.DataFrame, Cohort]:
        saved = self.saved
        if prevalence is not None and saved.outcome.kind != "binary" and not saved.outcome.is_window:
            raise InputError(
                f"--prevalence is for two classes, and this model is for {KIND_NAMES[saved.outcome.kind]}."
            )
        tables = list(table) if isinstance(table, list | tuple) else [table]
        cohort = io.read_for_model(saved.schema, tables, metadata, **options)
        for change in cohort.changes:
            log.info(change)
        matched = match(saved.schema, saved.profile, cohort, saved.form.apply)
        for finding in matched.findings:
            log.log(logging.INFO if finding.severity == "note" else logging.WARNING, finding.message)
        if prevalence is not None:
            log.warning(_PREVALENCE_NOTICE)
        for finding in saved.findings:
            if finding.severity == "leak" or finding.code == "no-signal":
                log.warning("When this model was trained: %s", finding.message)
        columns: dict[str, Any] = {
            **_identity(cohort),
            **self._calls(saved.form.apply(matched.X), prevalence),
            "fit": matched.fit,
            "flag": matched.flags,
        }
        if explain:
            columns["reasons"] = explanations.reasons(saved.form, matched.X, saved.background, saved.schema)
        return _indexed_as(tables, cohort, pd.DataFrame(columns)), cohort

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the model file. A file that `save` did not write is replaced only with `overwrite`."""
        with outputs([Path(path).expanduser()], "save", overwrite) as (draft,):
            save_model(self.saved, draft)

    def __repr__(self) -> str:
        saved, schema = self.saved, self.saved.schema
        cohort, scoring = saved.summary["cohort"], scoring_of(saved.outcome)
        score = saved.summary[scoring.primary]
        settings = ", ".join(f"{key}={value}" for key, value in saved.settings.items())
        lines = [
            f"phenocast model, written by version {saved.versions['phenocast']}",
            f"Recipe: {saved.recipe}" + (f" ({settings})" if settings else ""),
            f"Target: {saved.target}",
            *(f"  {line}" for line in self._outcome_lines()),
            f"Trained on {cohort['samples']:,} samples from {cohort['subjects']:,} subjects",
        ]
        for block in schema.blocks:
            details = ", ".join(
                filter(
                    None,
                    (block.transform or block.units.replace("other", block.kind), block.rank, block.database),
                )
            )
            what = f"{block.name}, by --block" if block.named else "abundance features"
            what = "summaries of records" if block.kind == "records" else f"{what} ({details})"
            lines.append(f"Reads {len(block.features):,} {what}")
        if schema.columns:
            lines.append(f"Reads the columns: {', '.join(column.name for column in schema.columns)}")
        if score["low"] is not None:
            limits = "{estimate:.3f} (95% interval {low:.3f} to {high:.3f})".format(**score)
            lines.append(f"Held-out {scoring.name}: {limits}")
        if saved.threshold is not None:
            called = repr(saved.outcome.classes[1]) if saved.outcome.classes else "the event"
            lines.append(f"Predicts {called} at a probability of {saved.threshold:.3g} or more")
        lines += [f"Update: {update['description']}" for update in saved.updates]
        lines.append(ROWS_NOTICE if saved.holds_rows else "Holds no training rows.")
        return "\n".join([*lines, *(f"Finding {one.code}: {one.message}" for one in saved.findings)])

    def _outcome_lines(self) -> list[str]:
        spec = self.saved.outcome
        if spec.classes:
            classes = zip(spec.classes, spec.values, self.saved.class_shares, strict=True)
            return [
                f"{name}: {', '.join(values)} ({share:.0%} of training)" for name, values, share in classes
            ]
        if spec.kind == "continuous":
            return ["continuous, predicted with a 90% interval"]
        statuses = zip(("censored", "event", "competing"), spec.values, strict=True)
        return [
            *(f"{status}: {', '.join(values)}" for status, values in statuses if values),
            f"risks by {', '.join(map(horizon_text, spec.horizons))}, in the unit of {spec.duration}",
        ]

    def _calls(self, predicted: Array, prevalence: float | None) -> dict[str, Array]:
        saved, scoring = self.saved, scoring_of(self.saved.outcome)
        columns = dict(zip(scoring.columns, predicted.T, strict=True))
        labels = np.array(saved.outcome.classes or ("0", "1"), dtype=object)
        calls = labels[
            scoring.calls(predicted, np.array(np.nan if saved.threshold is None else saved.threshold))
        ]
        if saved.outcome.kind == "multiclass":
            return {"probability": predicted.max(axis=1), "prediction": calls, **columns}
        if prevalence is not None:
            columns["probability"] = shift_prevalence(
                columns["probability"], saved.class_shares[1], prevalence
            )
        return columns if saved.threshold is None else {**columns, "prediction": calls}


def load(path: str | Path) -> Model:
    """Open a model file, or the one in a run folder. No code from the file is run."""
    path = Path(path).expanduser()
    return Model(load_model(path / "model.phenocast" if path.is_dir() else path))


def _indexed_as(tables: Sequence[Source], cohort: Cohort, scores: pd.DataFrame) -> pd.DataFrame:
    """Under the index of the frames whose rows were scored, so that assigning a column pairs them rightly."""
    frames = [table for table in tables if isinstance(table, pd.DataFrame)]
    features = cohort.abundance.features if cohort.abundance else ()
    if len(frames) < len(tables) or sum(map(len, frames)) != len(scores):
        return scores
    if features and set(cohort.sample_ids) <= {str(name) for frame in frames for name in frame.columns}:
        return scores  # the samples were its columns
    index = frames[0].index.append([frame.index for frame in frames[1:]])
    if cohort.roles.id is None and (not features or cohort.sample_ids[0] == "row 1"):
        scores["sample_id"] = index.to_flat_index().astype("str")
    # A name that is both a column's and the index's would make merging and grouping ambiguous.
    return scores.set_axis(index.set_names([None if name in scores else name for name in index.names]))


def _identity(cohort: Cohort) -> dict[str, Any]:
    """The sample ids, and under their own names any subject and date columns."""
    dates = [name for name in cohort.metadata if str(name).casefold() == "date"]
    carried = [name for name in (cohort.roles.subject, cohort.roles.time, *dates) if name in cohort.metadata]
    return {
        "sample_id": cohort.sample_ids,
        **{str(name): cohort.metadata[name].to_numpy() for name in carried},
    }
