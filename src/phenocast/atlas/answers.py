"""What reviewers ask of a microbiome model, answered from other studies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.wording import shortened
from phenocast.atlas.consensus import Transfer, independent, measuring, pooled, standardised
from phenocast.atlas.content import Contrast
from phenocast.atlas.diseases import group_of
from phenocast.atlas.loan import Loan
from phenocast.data.exhibits import Exhibit
from phenocast.io.taxa.resolver import Taxon

# Mean AUROCs on the benchmark's tasks, as in benchmarks/results/transfer.json.
WITHIN, ELSEWHERE, PORTABLE = 0.79, 0.62, 0.69
_CLEAR = 0.05


def falling_scores() -> Exhibit:
    return Exhibit(
        "between_studies",
        "Scores fall between studies",
        "The score in this report holds for people like these, sampled and sequenced alike. In public case "
        f"and control studies of the human gut, the default model's mean AUROC was {WITHIN:.2f} within a "
        f"study, and {ELSEWHERE:.2f} in another study of the same disease. Validate on another site's "
        "samples before relying on this model there.",
        pd.DataFrame(
            {
                "Model": ["auto", "auto", "portable, with --disease"],
                "Tested in": ["the same study", "another study", "another study"],
                "Mean AUROC": [f"{value:.2f}" for value in (WITHIN, ELSEWHERE, PORTABLE)],
            }
        ),
    )


def top_taxa(loan: Loan, taxa: Sequence[tuple[str, Taxon, float]]) -> Exhibit:
    """For each feature, with its taxon and its direction in the model: what public studies found."""
    clades, group = loan.prior.clades, group_of(loan.disease)
    others = [one for one in loan.contrasts if group_of(one.disease) != group]
    rows = []
    for name, taxon, direction in taxa:
        row = {"Feature": shortened(taxon.given[-1].replace("_", " ") if taxon.is_whole else name)}
        row["Here"] = "higher" if direction > 0 else "lower"
        holders = [
            clade for clade in clades.holding(taxon.levels) if clades.ranks[clade] >= len(taxon.levels) - 2
        ]
        if not holders:
            rows.append(row | {"Reading": "not in the atlas"})
            continue
        same, in_disease = _agreement(loan.of_disease, holders[-1], direction)
        elsewhere, in_others = _agreement(others, holders[-1], direction)
        row |= {
            "In the atlas as": clades.names[holders[-1]],
            "This disease": same,
            "Other diseases": elsewhere,
        }
        rows.append(row | {"Reading": _reading(in_disease, in_others)})
    columns = ["Feature", "In the atlas as", "Here", "This disease", "Other diseases", "Reading"]
    return Exhibit(
        "atlas_taxa",
        "The leading taxa in public studies",
        f"In how many independent studies each taxon moves the same way in cases: those of {loan.disease}, "
        "and those of unrelated diseases. The reading rests on random-effects means with p under "
        f"{_CLEAR}. These studies also informed the model, so agreement is no independent confirmation.",
        pd.DataFrame(rows, columns=columns).fillna(""),
    )


def _agreement(contrasts: Sequence[Contrast], clade: int, direction: float) -> tuple[str, float]:
    """How many studies agree, and 1 or -1 if their mean clearly agrees or disagrees."""
    if not (studies := measuring(contrasts, clade)):
        return "not measured", 0
    effects, errors = standardised(studies, clade)
    mean = pooled(effects, errors)
    verdict = np.sign(mean.effect[0] * direction) * (mean.p[0] < _CLEAR)
    return f"{np.sum(effects * direction > 0)} of {len(studies)}", float(verdict)


def _reading(in_disease: float, in_others: float) -> str:
    if in_disease < 0:
        return "the opposite in other studies"
    if in_others > 0:
        return "a mark of illness in general"
    return "particular to this disease" if in_disease > 0 else "no consistent change"


def kept_elsewhere(loan: Loan) -> list[Exhibit]:
    """The AUROC that models of the disease keep in another study, if the atlas has two to tell by."""
    if (transfer := Transfer.of(loan.of_disease)) is None:
        return []
    studies = independent(one for one in loan.of_disease if one.alone is not None)[::-1]
    axis, models = "AUROC in that study", "Model made from"
    rows = [
        {"Study": f"{one.study.name} ({one.n_cases + one.n_controls:,})", models: source, axis: auroc}
        for one in studies
        for source, auroc in (("one other study", one.alone), ("all other studies", one.kept["genus"].auroc))
    ]
    return [
        Exhibit(
            "atlas_transfer",
            f"What models of {loan.disease} keep in another study",
            f"A linear model from one public study keeps a mean AUROC of {transfer.alone:.2f} in another. "
            f"One of genera from all the others keeps {transfer.auroc:.2f} (95% interval "
            f"{transfer.low:.2f} to {transfer.high:.2f}), and {transfer.lowest:.2f} to "
            f"{transfer.highest:.2f} in single studies. Expect such a figure at another site. Brackets give "
            "the number of people.",
            pd.DataFrame(rows),
            kind="bar",
            x=axis,
            y="Study",
            hue=models,
            reference=0.5,
        )
    ]


def studies_left_out(loan: Loan) -> Exhibit:
    return Exhibit(
        "atlas_left_out",
        "Public studies left out",
        "These may share people with this cohort, so they informed neither the model nor this section. The "
        "check errs towards leaving out, and --leave-out names more.",
        pd.DataFrame({"Study": list(loan.left_out), "Because": list(loan.left_out.values())}),
    )


def studies_used(loan: Loan) -> Exhibit:
    rows = [
        (one.study.name, one.study.assay, one.n_cases, one.n_controls, one.study.credit)
        for one in loan.of_disease
    ]
    return Exhibit(
        "atlas_studies",
        f"Public studies of {loan.disease} that were borrowed from",
        f"Studies of other diseases counted for less; summary.json lists all {len(loan.used):,}.",
        pd.DataFrame(rows, columns=["Study", "Assay", "Cases", "Controls", "Credit"]),
    )
