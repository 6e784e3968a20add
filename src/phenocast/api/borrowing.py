"""A run's dealings with the atlas."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phenocast import explain
from phenocast._util.errors import InputError, listed
from phenocast.api.options import TrainOptions
from phenocast.atlas import answers
from phenocast.atlas.content import open_atlas
from phenocast.atlas.loan import Loan
from phenocast.atlas.overlap import overlapping
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation.assessment import Assessment
from phenocast.io.model_file import SavedModel
from phenocast.io.taxa.resolver import placed
from phenocast.recipes.base import Recipe
from phenocast.stats.metrics import auroc

if TYPE_CHECKING:
    from phenocast.evaluation import FoldResult

BORROWERS = ("auto", "portable")
_TOP_TAXA = 15


def borrowed(
    options: TrainOptions, cohort: Cohort, recipes: dict[str, Recipe]
) -> tuple[Loan | None, dict[str, Recipe]]:
    """What --disease lends, and the recipes that then use it."""
    if options.disease is None:
        if options.leave_out or options.atlas:
            raise InputError("--leave-out and --atlas say what --disease borrows from. Give --disease too.")
        return None, recipes
    from phenocast.recipes.portable.recipe import borrowing

    if not any(recipe.name in BORROWERS for recipe in recipes.values()):
        raise InputError(f"Only the recipes {listed(BORROWERS)} borrow. Add one, or leave out --disease.")
    hints = _file_names([options.table, options.metadata])
    loan = Loan.for_cohort(open_atlas(options.atlas), options.disease, cohort, options.leave_out, hints)
    return loan, borrowing(recipes, loan)


def _file_names(source: Any) -> Iterator[str]:
    if isinstance(source, str | Path):
        yield from Path(source).parts[-2:]
    elif isinstance(source, list | tuple):
        for part in source:
            yield from _file_names(part)


def atlas_report(loan: Loan | None, assessment: Assessment) -> tuple[list[Exhibit], dict[str, Any]]:
    """The report's section on other studies, and the summary's entry."""
    cohort = assessment.evaluation.cohort
    if loan is None:
        has_taxa = cohort.blocks and cohort.blocks[0].kind == "composition" and cohort.classes
        return [answers.falling_scores()] if has_taxa else [], {}
    comparison, scores = _with_and_without(assessment)
    exhibits = [
        *comparison,
        _top_taxa(loan, assessment),
        *answers.kept_elsewhere(loan),
        answers.falling_scores(),
        answers.studies_left_out(loan),
        answers.studies_used(loan),
    ]
    return exhibits, {"atlas": loan.summary | scores}


def _with_and_without(assessment: Assessment) -> tuple[list[Exhibit], dict[str, float]]:
    y = assessment.evaluation.cohort.y

    def both(fold: FoldResult) -> tuple[float, float]:
        return auroc(y[fold.rows], fold.predicted[:, 0]), auroc(y[fold.rows], fold.details["without_atlas"])

    folds = [fold for fold in assessment.evaluation.results.get("auto", ()) if np.ptp(y[fold.rows])]
    if not folds:
        return [], {}
    scores = np.array([both(fold) for fold in folds])
    borrowing, alone = scores.mean(axis=0).tolist()
    exhibit = Exhibit(
        "atlas_gain",
        "With and without the atlas",
        "Both are means over the same test folds. Borrowing scored higher in "
        f"{np.sum(scores[:, 0] > scores[:, 1])} of the {len(folds)}. It helps most where a cohort is small.",
        pd.DataFrame({"Model": ["auto, with --disease", "auto, without"], "AUROC": [borrowing, alone]}),
    )
    return [exhibit], {"auroc_with": borrowing, "auroc_without": alone}


def _top_taxa(loan: Loan, assessment: Assessment) -> Exhibit:
    evaluation = assessment.evaluation
    schema = evaluation.finals[assessment.best].plan.schema
    table = explain.importance_table(
        [fold.explanation for fold in evaluation.results[assessment.best]], schema
    )
    table = table[(table.index < len(schema.blocks[0].features)) & (table["direction"].abs() > 0)]
    taxa = [
        (schema.names[column], placed(schema.names[column], schema.lineages[column]), direction)
        for column, direction in table["direction"].head(_TOP_TAXA).items()
    ]
    return answers.top_taxa(loan, taxa)


def seen_in_atlas(saved: SavedModel, cohort: Cohort) -> list[Finding]:
    """A model that borrowed from a public study is not validated by that study's people."""
    if not (used := saved.summary.get("atlas", {}).get("used")):
        return []
    if not (shared := [name for name in overlapping(open_atlas(), cohort) if name in used]):
        return []
    message = (
        f"This cohort may share people with public studies that the model borrowed from: {listed(shared)}. "
        f"If so, its score here is too high. Make the model again with --leave-out {','.join(shared)}."
    )
    return [Finding("training-overlap", message)]
