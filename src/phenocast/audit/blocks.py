"""What does each block score alone, and what does it add to the others?"""

from dataclasses import replace

import pandas as pd

from phenocast._util.arrays import Array, has_values
from phenocast._util.errors import listed
from phenocast.audit.probe import Audit, Probe, can_train
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.data.schema import Schema
from phenocast.evaluation.assessment.performance import Performance, as_json, columns
from phenocast.recipes.baselines import Ridge

_FEWEST_SUBJECTS = 3


def by_block(probe: Probe) -> Audit:
    cohort = probe.cohort
    schema = Schema.of(cohort)
    if not schema.has_named_blocks or not (every := probe.safe):
        return Audit()
    X, names = schema.matrix(cohort), list(schema.kinds)
    present = {name: has_values(X[:, schema.span(name)]) for name in names}
    alone = {name: _performance(probe, [name], present[name]) for name in names}
    rows, numbers = [], {}
    for name in names:
        others = [other for other in names if other != name]
        is_known = len(others) == 1 and present[others[0]].all()
        rest = alone[others[0]] if is_known else _performance(probe, others)
        if (own := alone[name]) and rest:
            numbers[name] = {"alone": own.score, "gain": every.gain_over(rest)}
            sizes = {
                "Features": int(schema.is_users[schema.span(name)].sum()),
                "Samples": int(present[name].sum()),
            }
            scores = columns(f"{probe.metric} alone", own.score) | columns("Adds", numbers[name]["gain"])
            rows.append({"Block": name, **sizes, **scores})
    if not numbers:
        return Audit()

    caption = (
        f"From {probe.scope}, on the same folds. A block alone is scored on the samples that have it. What "
        "it adds is the paired gain of all blocks over all but this one, so two blocks that say the same "
        "each add nothing."
    )
    drawn = {f"{name} alone": own["alone"] for name, own in numbers.items()} | {"All blocks": every.score}
    adding = [name for name, own in numbers.items() if own["gain"].low > 0]
    scored = ", ".join(f"{name} {own['alone'].estimate:.2f}" for name, own in numbers.items())
    message = (
        f"The {probe.metric} is {every.score.estimate:.2f} with all blocks, and for each alone: {scored}. "
        + (
            f"There is evidence that {listed(adding)} add{'s' * (len(adding) == 1)} to the others."
            if adding
            else "No one block is shown to add to the others."
        )
    )
    return Audit(
        [Finding("block-value", message, "note")],
        [
            probe.figure("blocks", "Each block alone, and all together", caption, "Predictors", drawn),
            Exhibit("block-gains", "What each block adds", caption, pd.DataFrame(rows)),
        ],
        {
            "blocks": {name: as_json(own["alone"])["estimate"] for name, own in numbers.items()},
            "block_intervals": {
                name: {k: as_json(v) for k, v in own.items()} for name, own in numbers.items()
            },
        },
    )


def _performance(probe: Probe, names: list[str], rows: Array | None = None) -> Performance | None:
    """With only these blocks, and only these rows if they are given."""
    cohort, folds = only_blocks(probe.cohort, names), probe.folds
    if rows is not None:
        folds = [replace(f, train=f.train[rows[f.train]], test=f.test[rows[f.test]]) for f in folds]
        folds = [f for f in folds if len(f.test) and can_train(cohort, f.train, _FEWEST_SUBJECTS)]
    suits = next(iter(Schema.of(cohort).kinds.values())) in probe.recipe.kinds
    return probe.performance(cohort, folds, f"only {', '.join(names)}", None if suits else Ridge())


def only_blocks(cohort: Cohort, names: list[str]) -> Cohort:
    """As named blocks, so that they are still modelled one by one, and samples may lack them."""
    blocks = tuple(replace(block, named=True) for block in cohort.blocks if block.name in names)
    kept = [column.name for column in Schema.of(cohort).columns if column.block in names]
    return replace(cohort, blocks=blocks, clinical=cohort.clinical[kept])
