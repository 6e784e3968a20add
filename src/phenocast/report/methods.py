"""The methods paragraph and the TRIPOD+AI items, written from what ran."""

import numpy as np

from phenocast._util.versions import versions
from phenocast.audit.checks.size import riley_size
from phenocast.data.columns import needed_subjects
from phenocast.report.content import ReportContent

AUTHORS_ITEMS = (
    "1 to 7 (title, abstract, background, aims, data sources, setting and preparation), 8b, 8c and 9c (who "
    "assessed outcome and predictors), 17 to 19 (ethics, open science, patient involvement) and 25 to 27 "
    "(interpretation, limitations and use)"
)


def methods_paragraph(content: ReportContent) -> str:
    fitting = (_data(content), _models(content), _validation(content), content.words.output)
    return " ".join([*fitting, _uncertainty(content), _software(content)])


def tripod_items(content: ReportContent) -> list[tuple[str, str, str]]:
    """Item number, topic and fact, for the items that a run can know."""
    cohort, assessment = content.cohort, content.assessment
    strata = [*cohort.roles.subgroups]
    items = [
        ("8a", "Outcome", f"Column {cohort.roles.target}: {content.words.outcome}."),
        ("9a, 9b", "Predictors", f"{_predictors(content).capitalize()}."),
        ("10", "Sample size", _sample_size(content)),
        ("11", "Missing data", _missing(content)),
        ("12a to 12c", "Model building and validation", f"{_models(content)} {_validation(content)}"),
        (
            "12d, 23b",
            "Variation between clusters",
            f"Reported by {cohort.roles.batch}." if cohort.roles.batch else "No batch or site was named.",
        ),
        ("12e", "Performance measures", _uncertainty(content)),
        ("13, 15", "Class imbalance and model output", content.words.output),
        (
            "14",
            "Fairness",
            f"Performance is reported by {', '.join(strata)}."
            if strata
            else "No subgroups were named (--subgroups).",
        ),
        ("20a, 20b, 21", "Participants", f"{_data(content)} The Cohort section describes them."),
        (
            "23a",
            "Performance",
            f"{content.words.score} {assessment.headline.score.text()}; the rest is under Performance.",
        ),
    ]
    if content.external:
        items.insert(
            7, ("12f, 12g, 24", "Model updating", "Predictions are the saved model's own, without updating.")
        )
    else:
        items.insert(
            -1, ("22", "The full model", f"model.phenocast holds {assessment.best}, refitted on all samples.")
        )
    return items


def _data(content: ReportContent) -> str:
    cohort = content.cohort
    counts = content.assessment.summary["cohort"]
    simulated = "simulated " * content.simulated
    return (
        f"The analysis covered {len(cohort):,} {simulated}samples ({content.words.counts}) from "
        f"{counts['subjects']:,} subjects, with {_predictors(content)}."
    )


def _predictors(content: ReportContent) -> str:
    block, n_clinical = content.cohort.abundance, content.cohort.clinical.shape[1]
    if block is None:
        n_clinical = content.cohort.n_features
        return f"{n_clinical:,} clinical predictor{'s' * (n_clinical != 1)}"
    taxa = f"{len(block.features):,} abundance features" + (f" at {block.rank} level" if block.rank else "")
    return taxa + (f" and {n_clinical:,} covariate{'s' * (n_clinical != 1)}" if n_clinical else "")


def _sample_size(content: ReportContent) -> str:
    cohort = content.cohort
    sentence = f"Subjects: {'; '.join(f'{n:,} in {name}' for name, n in needed_subjects(cohort).items())}."
    if cohort.kind == "clinical" and len(cohort.classes) == 2 and not content.external:
        parameters, needed = riley_size(cohort)
        sentence += (
            f" For {parameters:,} parameters, Riley's criteria ask for {needed:,} subjects in all, assuming "
            "15% of the highest possible Cox-Snell R²."
        )
    return sentence


def _missing(content: ReportContent) -> str:
    cohort = content.cohort
    gaps = int(cohort.clinical.isna().to_numpy().sum())
    gaps += int(np.isnan(cohort.abundance.values.data).sum()) if cohort.abundance else 0
    rule = "Rows without an outcome are left out."
    if not gaps:
        return f"No predictor value was missing. {rule}"
    share = gaps / (len(cohort) * cohort.n_features)
    return (
        f"{gaps:,} predictor values ({share:.1%}) were missing; the model handles them by rules learned "
        f"from training data only. {rule}"
    )


def _models(content: ReportContent) -> str:
    if len(content.methods) > 1:
        return " ".join(f"Recipe {label}: {sentences}" for label, sentences in content.methods.items())
    return " ".join(content.methods.values())


def _validation(content: ReportContent) -> str:
    assessment = content.assessment
    if content.external:
        return "The saved model was applied unchanged: nothing was fitted to this cohort."
    sentence = (
        f"Performance was estimated by {assessment.evaluation.folds.description}. No subject had samples on "
        "both sides of a split, and all preprocessing, selection and tuning were fitted on training data "
        "only."
    )
    if len(assessment.performances) > 1:
        sentence += (
            " Recipes shared the folds, and the best one's score was corrected for its selection by "
            "bootstrap bias correction."
        )
    return sentence


def _uncertainty(content: ReportContent) -> str:
    winner, view = content.assessment.winner, content.assessment.view
    folds = f"The {view.scoring.name} is {view.averaging}. " * (len(view.evaluation.folds) > 1)
    resamples = len(winner.replicates[view.scoring.primary]) - 1
    sentence = f"{folds}95% intervals use standard errors from {resamples:,} bootstrap resamples of subjects"
    if winner.inflation == 1:
        return f"{sentence}."
    return f"{sentence}, multiplied by {winner.inflation:.2f} to allow for the variability of training."


def _software(content: ReportContent) -> str:
    name = " ".join(filter(None, ("phenocast", versions().get("phenocast"))))
    return f"The analysis used {name} with seed {content.assessment.evaluation.protocol.seed}."
