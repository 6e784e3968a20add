"""Do the taxa add anything to the covariates?"""

from dataclasses import replace

from phenocast._util.errors import listed
from phenocast.audit.probe import Audit, Probe
from phenocast.data.blocks import CLINICAL
from phenocast.data.findings import Finding
from phenocast.data.schema import Schema
from phenocast.evaluation.assessment.performance import as_json
from phenocast.recipes.baselines import Ridge


def added_value(probe: Probe) -> Audit:
    cohort = probe.cohort
    is_one_table = cohort.abundance and not Schema.of(cohort).has_named_blocks
    if not is_one_table or cohort.clinical.columns.empty or not (both := probe.safe):
        return Audit()
    recipe = probe.recipe if "table" in probe.recipe.kinds else Ridge()
    covariates = probe.performance(replace(cohort, blocks=()), probe.folds, "covariates only", recipe)
    taxa = probe.performance(replace(cohort, clinical=cohort.clinical[[]]), probe.folds, "taxa only")
    if not covariates or not taxa:
        return Audit()
    gain = both.gain_over(covariates)
    answer = "The taxa add to" if gain.low > 0 else "There is no evidence that the taxa add to"
    advice = (
        "Report the gain beside the score." if gain.low > 0 else "Do not credit the score to the microbiome."
    )
    message = (
        f"{answer} {listed(cohort.clinical.columns)}. The {probe.metric} is {covariates.score.estimate:.2f} "
        f"with covariates only, {taxa.score.estimate:.2f} with taxa only and {both.score.estimate:.2f} with "
        f"both, a paired gain of {gain.text(3, signed=True)} over the covariates ({probe.scope}). {advice}"
    )
    scores = {"Covariates only": covariates.score, "Taxa only": taxa.score, "Both": both.score}
    caption = (
        f"The same folds with each set of predictors, from {probe.scope}. Adding taxa to covariates gains "
        f"{gain.text(3, signed=True)}."
    )
    if recipe is not probe.recipe:
        caption += " Covariates alone were fitted by ridge."
    numbers = {"covariates_only": covariates.score, "taxa_only": taxa.score, "both": both.score, "gain": gain}
    return Audit(
        [Finding("added-value", message, "note" if gain.low > 0 else "warning")],
        [probe.figure("added-value", "Do the taxa add anything?", caption, "Predictors", scores)],
        {
            "added_value": {name: as_json(score) for name, score in numbers.items()},
            "blocks": {cohort.blocks[0].name: taxa.score.estimate, CLINICAL: covariates.score.estimate},
        },
    )
