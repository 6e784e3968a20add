"""What one cohort may borrow from an atlas."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phenocast._util.errors import InputError
from phenocast._util.keys import name_key
from phenocast.atlas.clades import paths_of
from phenocast.atlas.content import Atlas, Contrast
from phenocast.atlas.diseases import CONTROLS, disease_named
from phenocast.atlas.habitat import mismatch
from phenocast.atlas.overlap import overlapping
from phenocast.atlas.prior import Prior
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.forms.composition import Close
from phenocast.io.lineages import GENUS, SPECIES

_LEAST_IN_SPECIES = 0.4  # amplicons name the species of a minority, and not reliably


@dataclass(frozen=True, eq=False)
class Loan:
    disease: str
    contrasts: tuple[Contrast, ...]  # all that inform the prior, of any disease
    left_out: Mapping[str, str]  # studies, each with its reason
    prior: Prior

    @classmethod
    def of(cls, atlas: Atlas, disease: str, left_out: Mapping[str, str], finest: int) -> Self:
        contrasts = tuple(one for one in atlas.contrasts if one.study.name not in left_out)
        if not contrasts:
            raise InputError(
                "Every study of the atlas is left out, or may share people with this cohort, so there is "
                "nothing to borrow."
            )
        return cls(disease, contrasts, left_out, Prior.of(atlas.clades, contrasts, disease, finest))

    @classmethod
    def for_cohort(
        cls,
        atlas: Atlas,
        disease: str,
        cohort: Cohort,
        leave_out: Sequence[str] = (),
        hints: Iterable[str] = (),
    ) -> Self:
        """Refuses a cohort that the atlas cannot serve. Who is left out does not depend on the outcome."""
        disease = disease_named(disease, atlas.diseases)
        if not cohort.blocks:
            raise InputError("--disease borrows from gut microbiome studies, and this is a clinical table.")
        if problem := mismatch(atlas, cohort.blocks[0]):
            raise InputError(
                f"--disease borrows from studies of the human gut, and this table is not like them: "
                f"{problem}. Leave out --disease."
            )
        if cohort.observed.spec.kind != "binary":
            raise InputError(
                "--disease borrows contrasts of cases with controls, so it needs two classes. Form them with "
                "--positive and --negative, or leave out --disease."
            )
        control, case = cohort.classes
        if name_key(case) in CONTROLS:
            raise InputError(
                f"--disease takes the positive class to be the ill one, but it is {case!r}. "
                f"Give {control!r} as --positive."
            )
        left_out = overlapping(atlas, cohort, leave_out, hints)
        return cls.of(atlas, disease, left_out, finest_rank(cohort.blocks[0]))

    @property
    def used(self) -> list[str]:
        return sorted({one.study.name for one in self.contrasts})

    @property
    def summary(self) -> dict[str, Any]:
        return {"disease": self.disease, "used": self.used, "left_out": list(self.left_out)}

    @property
    def of_disease(self) -> list[Contrast]:
        return [one for one in self.contrasts if one.disease == self.disease]

    @property
    def notes(self) -> list[str]:
        borrowed = (
            f"Borrowed from {len(self.used):,} studies of the atlas, {len(self.of_disease):,} of them of "
            f"{self.disease}."
        )
        if not self.left_out:
            return [f"{borrowed} None seems to share people with this cohort; --leave-out names any that do."]
        return [
            borrowed,
            f"Left out of the atlas, as they may share people with this cohort: {', '.join(self.left_out)}. "
            "--leave-out names more.",
        ]


def finest_rank(block: Block) -> int:
    """Species if much of the table's abundance is named to the species, and else genus."""
    mass = np.asarray(Close().apply(block.values).mean(axis=0)).ravel()
    in_species = mass @ np.array([len(levels) > SPECIES for levels in paths_of(block)])
    return SPECIES if in_species >= _LEAST_IN_SPECIES else GENUS
