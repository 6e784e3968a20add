"""What reviewers ask of a microbiome model, answered from other studies."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import norm

from phenocast._util.wording import shortened
from phenocast.atlas.consensus import Transfer, independent, measuring, pooled, standardised
from phenocast.atlas.content import Contrast
from phenocast.atlas.diseases import group_of
from phenocast.atlas.loan import Loan
from phenocast.data.exhibits import Exhibit
from phenocast.io.lineages import GENUS
from phenocast.io.taxa.resolver import Taxon, taxon_key

# Mean AUROCs on the benchmark's tasks, as in benchmarks/results/transfer.json.
WITHIN, ELSEWHERE, PORTABLE = 0.79, 0.62, 0.67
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
    others = [one for one in loan.contrasts if group_of(one.disease) != group_of(loan.disease)]
    clades, rows = loan.prior.clades, []
    for name, taxon, direction in taxa:
        shown = shortened(taxon.given[-1].replace("_", " ") if taxon.is_whole else name)
        moves = "higher" if direction > 0 else "lower"
        clade = next(reversed(clades.holding(taxon.levels)), None)
        if clade is None or clades.ranks[clade] < min(len(taxon.levels) - 1, GENUS):
            rows.append((shown, moves, "", "", "not in the atlas"))
            continue
        if taxon_key(clades.names[clade]) != taxon_key(shown):
            shown += f" (as {clades.names[clade]})"
        ours, theirs = (_Agreement.of(some, clade, direction) for some in (loan.of_disease, others))
        rows.append((shown, moves, ours.text, theirs.text, _reading(ours, theirs)))
    return Exhibit(
        "atlas_taxa",
        "The leading taxa in public studies",
        f"In how many independent studies each taxon moves the same way in cases: those of {loan.disease}, "
        f"and those of unrelated diseases. Readings rest on random-effects means with p under {_CLEAR}; "
        "'strongest' means over twice the effect in other diseases. These studies also informed the model, "
        "so agreement is no independent confirmation.",
        pd.DataFrame(rows, columns=["Feature", "In cases", "This disease", "Other diseases", "Reading"]),
    )


@dataclass(frozen=True)
class _Agreement:
    """How many studies agree with a direction, and their mean effect along it."""

    text: str = "not measured"
    effect: float = 0.0
    error: float = np.inf

    @classmethod
    def of(cls, contrasts: Sequence[Contrast], clade: int, direction: float) -> Self:
        if not (studies := measuring(contrasts, clade)):
            return cls()
        effects, errors = standardised(studies, clade)
        mean = pooled(effects * np.sign(direction), errors)
        return cls(f"{np.sum(effects * direction > 0)} of {len(studies)}", mean.effect[0], mean.se[0])


def _reading(ours: _Agreement, others: _Agreement) -> str:
    clear = norm.isf(_CLEAR / 2)
    if ours.effect < -clear * ours.error:
        return "the opposite in other studies"
    is_larger = ours.effect - others.effect > max(clear * np.hypot(ours.error, others.error), others.effect)
    if others.effect > clear * others.error:
        return "strongest in this disease" if is_larger else "a mark of illness in general"
    return "particular to this disease" if ours.effect > clear * ours.error else "no consistent change"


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
        "These may share people with this cohort, so they did not inform the model. The "
        "check errs towards leaving out, and --leave-out names more.",
        pd.DataFrame({"Study": list(loan.left_out), "Because": list(loan.left_out.values())}),
    )


def studies_used(loan: Loan) -> Exhibit:
    by_credit = defaultdict(list)
    for one in loan.of_disease:
        by_credit[one.study.credit].append(one.study.name)
    return Exhibit(
        "atlas_studies",
        f"Public studies of {loan.disease} that were borrowed from",
        f"Studies of other diseases counted for less. summary.json lists all {len(loan.used):,}, and "
        "'phenocast atlas list --studies' credits each.",
        pd.DataFrame({"Studies": map(", ".join, by_credit.values()), "Credit": list(by_credit)}),
    )
