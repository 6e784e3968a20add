"""An atlas as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError, suggestion
from phenocast.atlas.clades import RANKS_OF_MODELS
from phenocast.atlas.consensus import Transfer, independent, measuring, pooled, standardised
from phenocast.atlas.content import Atlas, Contrast
from phenocast.io.taxa.resolver import resolve


def diseases(atlas: Atlas) -> pd.DataFrame:
    rows = []
    for disease in atlas.diseases:
        studies = independent(atlas.of(disease))
        transfers = {rank: Transfer.of(atlas.of(disease), rank) for rank in RANKS_OF_MODELS}
        rows.append(
            {
                "disease": disease,
                "studies": len(studies),
                "cases": sum(one.n_cases for one in studies),
                "controls": sum(one.n_controls for one in studies),
                **{name: getattr(transfers["genus"], name, np.nan) for name in ("auroc", "low", "high")},
                "models": ", ".join(rank for rank, one in transfers.items() if one and one.holds),
            }
        )
    return pd.DataFrame(rows)


def studies(atlas: Atlas) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "study": study.name,
            "people": study.people,
            "assay": study.assay,
            "subjects": study.n_people,
            "diseases": ", ".join(one.disease for one in atlas.contrasts if one.study is study),
            "credit": study.credit,
        }
        for study in atlas.studies
    )


def clade_named(atlas: Atlas, name: str) -> int:
    clades, levels = atlas.clades, resolve(name).levels
    holders = clades.holding(levels)
    if holders and clades.ranks[holders[-1]] == len(levels) - 1:
        return holders[-1]
    wider = f" It has {clades.names[holders[-1]]!r}, which holds it." if holders else ""
    advice = suggestion(name, clades.names, "It holds the taxa that are common in several studies.")
    raise InputError(f"The atlas has no taxon {name!r}. {advice}{wider}")


def by_disease(atlas: Atlas, clade: int) -> pd.DataFrame:
    """Effects are in standard deviations, pooled by random effects. The surest come first."""
    rows = []
    for disease in atlas.diseases:
        if contrasts := measuring(atlas.of(disease), clade):
            effects, errors = standardised(contrasts, clade)
            found = pooled(effects, errors)
            controls, cases = np.mean([one.prevalence[:, clade] for one in contrasts], axis=0) / 100
            figures = (found.effect, *found.limits, found.p)
            rows.append(
                {
                    "disease": disease,
                    "studies": len(contrasts),
                    "higher": int((effects > 0).sum()),
                    **{
                        name: one[0]
                        for name, one in zip(("effect", "low", "high", "p"), figures, strict=True)
                    },
                    "prevalence_cases": cases,
                    "prevalence_controls": controls,
                }
            )
    return pd.DataFrame(rows).sort_values("p", ignore_index=True) if rows else pd.DataFrame()


def by_study(contrasts: Sequence[Contrast], clade: int) -> pd.DataFrame:
    seen = [one for one in contrasts if one.error[clade] > 0]
    effects, errors = standardised(seen, clade)
    return pd.DataFrame(
        {
            "study": [one.study.name for one in seen],
            "people": [one.study.people for one in seen],
            "assay": [one.study.assay for one in seen],
            "cases": [one.n_cases for one in seen],
            "controls": [one.n_controls for one in seen],
            "effect": effects,
            "error": errors,
            "prevalence_cases": [one.prevalence[1, clade] / 100 for one in seen],
            "prevalence_controls": [one.prevalence[0, clade] / 100 for one in seen],
        }
    )
