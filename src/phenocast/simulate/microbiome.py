"""A simulated microbiome cohort with a known signal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from phenocast._util.errors import InputError
from phenocast._util.files import outputs
from phenocast.simulate.survival import follow_up

_MOST_CELLS = 200_000_000
_MARKERS = 12


@dataclass(frozen=True)
class SimulatedMicrobiome:
    table: pd.DataFrame  # read counts, with lineages in rows and samples in columns
    metadata: pd.DataFrame  # sample_id, subject, the outcome, age, sex
    truth: pd.DataFrame  # the taxa that differ, with their log fold change in cases

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write table.tsv, metadata.tsv and truth.tsv."""
        files = {
            "table.tsv": self.table.reset_index(),
            "metadata.tsv": self.metadata,
            "truth.tsv": self.truth,
        }
        with outputs([Path(out, name) for name in files], "simulate", overwrite) as drafts:
            for frame, draft in zip(files.values(), drafts, strict=True):
                frame.to_csv(draft, sep="\t", index=False)


def simulate_microbiome(
    subjects: int = 120,
    samples_per_subject: int = 2,
    taxa: int = 150,
    effect: float = 1.0,
    seed: int = 0,
    outcome: Literal["classes", "continuous", "time"] = "classes",
) -> SimulatedMicrobiome:
    """Sparse, long-tailed counts in which a subject's samples resemble each other.

    Half of the subjects are cases. In them, a few common taxa differ by `effect` on the natural log scale.
    With another `outcome`, they differ by that much for two standard deviations of the `score`, or of the
    log hazard behind `followup_months` and `status`.
    """
    if subjects * samples_per_subject * taxa > _MOST_CELLS:
        raise InputError(
            f"A simulated table holds at most {_MOST_CELLS:,} cells. Ask for fewer subjects or taxa."
        )
    rng = np.random.default_rng(seed)
    is_case = rng.permutation(subjects) % 2 == 0
    illness, outcomes = is_case * 1.0, {"diagnosis": np.where(is_case, "case", "control")}
    if outcome != "classes":
        illness = rng.normal(0, 0.5, subjects)
        outcomes = {"score": (50 + 20 * illness).round(1)}
        if outcome == "time":
            outcomes = follow_up(np.exp(2 * illness[None]), ("event",), rng)
    typical = np.sort(rng.normal(0, 2, taxa))[::-1]
    markers = np.sort(rng.choice(max(taxa // 2, 1), min(_MARKERS, taxa // 2), replace=False))
    change = np.zeros(taxa)
    change[markers] = effect * rng.choice([-1, 1], len(markers))
    logs = typical + rng.normal(0, 1.2, (subjects, taxa)) + np.outer(illness, change)
    carried = rng.uniform(size=(subjects, taxa)) < np.linspace(1, 0.25, taxa)

    subject = np.repeat(np.arange(subjects), samples_per_subject)
    abundance = np.exp(logs[subject] + rng.normal(0, 0.5, (len(subject), taxa))) * carried[subject]
    depth = rng.lognormal(np.log(20_000), 0.4, len(subject)).astype(int)
    counts = rng.multinomial(depth, abundance / abundance.sum(axis=1, keepdims=True))

    lineages = [_lineage(number) for number in rng.permutation(taxa)]
    sample_ids = [f"sim{number:05d}" for number in range(1, len(subject) + 1)]
    metadata = {
        "sample_id": sample_ids,
        "subject": [f"simsubject{number + 1:04d}" for number in subject],
        **{name: values[subject] for name, values in outcomes.items()},
        "age": rng.integers(18, 80, subjects)[subject],
        "sex": rng.choice(["female", "male"], subjects)[subject],
    }
    return SimulatedMicrobiome(
        pd.DataFrame(counts.T, pd.Index(lineages, name="feature_id"), sample_ids),
        pd.DataFrame(metadata),
        pd.DataFrame({"feature": np.array(lineages)[markers], "log_fold_change": change[markers]}),
    )


def _lineage(number: int) -> str:
    genus = f"Simulata{number // 3 + 1}"
    return (
        f"k__Bacteria;p__Simulatota{number // 72 + 1};c__Simulatia{number // 36 + 1};"
        f"o__Simulatales{number // 18 + 1};f__Simulataceae{number // 9 + 1};g__{genus};"
        f"s__{genus}_sp{number + 1}"
    )
