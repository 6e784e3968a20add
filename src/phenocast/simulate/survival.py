"""Simulated follow-up, and a simulated clinical cohort whose true risks are known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.files import outputs

HORIZON = 60  # months
_MOST_PATIENTS = 10_000_000
_SHAPE = 1.2  # of the Weibull times: hazards rise slowly
_STUDY_MONTHS = 120


@dataclass(frozen=True)
class SimulatedSurvival:
    table: pd.DataFrame  # patient_id, predictors, followup_months, status
    truth: pd.DataFrame  # each patient's true risk of relapse by HORIZON

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write patients.csv and truth.csv."""
        with outputs([Path(out, "patients.csv"), Path(out, "truth.csv")], "simulate", overwrite) as drafts:
            for frame, draft in zip((self.table, self.truth), drafts, strict=True):
                frame.to_csv(draft, index=False)


def simulate_survival(patients: int = 1200, effect: float = 1.0, seed: int = 0) -> SimulatedSurvival:
    """Patients after cancer surgery, who may relapse, die first, or be censored.

    `effect` scales every predictor's log hazard ratio for relapse. The old die first more often.
    """
    if patients > _MOST_PATIENTS:
        raise InputError(f"A simulated cohort holds at most {_MOST_PATIENTS:,} patients. Ask for fewer.")
    rng = np.random.default_rng(seed)
    age, stage = rng.normal(64, 10, patients).round(), rng.choice(3, patients, p=[0.35, 0.4, 0.25])
    nodes, marker = rng.poisson(0.5 + 1.5 * stage), rng.lognormal(1, 0.9, patients).round(1) + 0.1
    treated = rng.random(patients) < 0.3 + 0.15 * stage
    relapse = 0.4 * (stage - 1) + 0.45 * (np.log1p(nodes) - 1) + 0.5 * (np.log(marker) - 1) - 0.4 * treated
    rates = np.exp([effect * relapse - 0.9, 0.07 * (age - 64) - 2.2])
    ids = [f"simpatient{number:04d}" for number in range(1, patients + 1)]
    table = {
        "patient_id": ids,
        "age": age,
        "sex": rng.choice(["female", "male"], patients),
        "stage": np.array(["I", "II", "III"])[stage],
        "positive_nodes": nodes,
        "marker": marker.round(1),
        "albumin": np.where(rng.random(patients) < 0.1, np.nan, rng.normal(40, 4, patients).round()),
        "chemotherapy": np.where(treated, "yes", "no"),
        **follow_up(rates, ("relapse", "death"), rng),
    }
    risk = rates[0] / rates.sum(axis=0) * -np.expm1(-rates.sum(axis=0))
    return SimulatedSurvival(pd.DataFrame(table), pd.DataFrame({"patient_id": ids, f"risk_{HORIZON}": risk}))


def follow_up(rates: Array, causes: tuple[str, ...], rng: np.random.Generator) -> dict[str, Array]:
    """Months and status, from causes x people cumulative hazards by HORIZON. Censoring is uniform."""
    times = HORIZON * (rng.exponential(size=rates.shape) / rates) ** (1 / _SHAPE)
    times = np.vstack([rng.uniform(6, _STUDY_MONTHS, rates.shape[1]), times])
    status = np.array(["censored", *causes])[times.argmin(axis=0)]
    return {"followup_months": times.min(axis=0).round(1), "status": status}
