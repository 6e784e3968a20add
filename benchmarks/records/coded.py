"""Simulated records with thousands of codes, of which some raise the risk of an admission."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from phenocast.records import Task

TASK = Task.model_validate(
    {
        "horizon_days": 180,
        "cohort": {"visit_types": ["outpatient"]},
        "events": [{"kind": "encounter", "types": ["inpatient"]}],
        "predictors": "all",
    }
)
VISITS, CODES_A_VISIT, LABS = 3, 8, 10


def simulate(folder: Path, n_patients: int = 100_000, n_codes: int = 2000, seed: int = 0) -> np.ndarray:
    """Write three visits a patient, 200 days apart, and return each one's true risk.

    A code's frequency falls with the square root of its rank, so even the rarest becomes a predictor.
    """
    rng, shape = np.random.default_rng(seed), (n_patients, VISITS)
    after = rng.integers(1000, size=(n_patients, 1)) + 200 * np.arange(VISITS)
    days = np.datetime64("2015-01-01") + after.astype("m8[D]")
    visits = pd.DataFrame({"patient_id": np.repeat(np.arange(n_patients), VISITS), "date": days.ravel()})
    frequency = 1 / np.sqrt(np.arange(1, n_codes + 1))
    codes = rng.choice(n_codes, (*shape, CODES_A_VISIT), p=frequency / frequency.sum())
    effect = rng.normal(0, 0.8, n_codes) * (rng.random(n_codes) < 0.1)
    values, age = rng.normal(size=(*shape, LABS)), rng.integers(20, 90, n_patients)
    risk = expit(
        -2.8 + effect[codes].sum(axis=2).cumsum(axis=1) + 0.5 * values[..., 0] + (age[:, None] - 55) / 50
    )
    admitted = visits[rng.random(risk.size) < risk.ravel()]
    admitted = admitted.assign(
        date=admitted["date"] + pd.to_timedelta(rng.integers(1, 181, len(admitted)), "D")
    )

    def each(times: int, **columns: np.ndarray) -> pd.DataFrame:
        return visits.loc[visits.index.repeat(times)].assign(**columns)

    names = pd.Categorical.from_codes(codes.ravel(), [f"site-{code}" for code in range(n_codes)])
    tests = pd.Categorical.from_codes(np.tile(np.arange(LABS), risk.size), [f"test{i}" for i in range(LABS)])
    last_contact = days[:, -1] + np.timedelta64(180, "D")
    tables = {
        "patients": pd.DataFrame(
            {
                "patient_id": np.arange(n_patients),
                "birth_year": 2016 - age,
                "sex": "f",
                "last_contact_date": last_contact,
            }
        ),
        "encounters": pd.concat([visits.assign(type="outpatient"), admitted.assign(type="inpatient")]),
        "diagnoses": each(CODES_A_VISIT, code=names),
        "labs": each(LABS, test=tests, value=(100 + 10 * values).ravel().round(1)).sample(
            frac=0.5, random_state=seed
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    return risk.ravel()
