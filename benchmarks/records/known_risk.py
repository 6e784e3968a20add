"""Predicted against true risk, on simulated records in which 40% are lost to follow-up and death competes."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.records.scores import trained
from phenocast.records import Task, build_visits

HORIZON, LOST = 730, 0.4
TASK = Task.model_validate(
    {
        "horizon_days": HORIZON,
        "codes": {"stroke": {"icd10": ["I63*"]}},
        "events": [{"kind": "diagnosis", "codes": ["stroke"]}],
        "predictors": {"demographics": ["age"], "labs": {"sbp": {}}},
    }
)


def simulate(folder: Path, n: int, seed: int, frailty_of_the_lost: float = 0.0) -> np.ndarray:
    """Write one visit a patient, and return each one's true risk of a stroke within the horizon."""
    rng, start = np.random.default_rng(seed), np.datetime64("2015-01-01")
    age, pressure = rng.integers(40, 90, n), rng.normal(size=n)
    stroke_rate = np.exp(-8.3 + 0.7 * pressure + 0.03 * (age - 65))
    death_rate = np.exp(-8.7 + 0.06 * (age - 65))
    stroke, death = (np.ceil(rng.exponential(1 / rate)) for rate in (stroke_rate, death_rate))
    # The rate of loss is set so that this share leaves before any event, and before the horizon.
    loss = rng.exponential(np.exp(-frailty_of_the_lost * pressure))
    loss = np.floor(loss / np.quantile(loss / np.minimum(np.minimum(stroke, death), HORIZON), LOST))
    end = np.minimum(np.minimum(loss, death), 2 * HORIZON)

    def on(days: np.ndarray) -> np.ndarray:
        return start + np.minimum(days, end).astype("m8[D]")

    everyone = pd.DataFrame({"patient_id": np.arange(n), "date": on(np.zeros(n))})
    died = pd.Series(on(death)).where(death <= end)
    tables = {
        "patients": everyone.assign(
            birth_year=2015 - age, sex="f", death_date=died, last_contact_date=on(end)
        ),
        "encounters": everyone.assign(type="outpatient"),
        "labs": everyone.assign(test="sbp", value=130 + 15 * pressure),
        "diagnoses": everyone.assign(date=on(stroke), code="I63.9")[stroke <= end],
    }
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    either = stroke_rate + death_rate
    return stroke_rate / either * -np.expm1(-either * HORIZON)


def scores(recipe: str, n: int = 30_000, seed: int = 0, frailty_of_the_lost: float = 0.0) -> dict:
    with TemporaryDirectory() as scratch:
        truth = simulate(Path(scratch), n, seed, frailty_of_the_lost)
        table = build_visits(scratch, TASK, jobs=1).table
    facts = {
        "true risk": truth.mean(),
        "lost": table["outcome"].isna().mean(),
        "of the known": table["outcome"].mean(),
    }
    return {name: round(float(value), 4) for name, value in facts.items()} | trained(table, recipe)


def measurements(data: Path) -> dict:
    return {
        "auto": partial(scores, "auto"),
        "flare-lasso": partial(scores, "flare-lasso"),
        "auto, the sicker lost sooner": partial(scores, "auto", frailty_of_the_lost=0.7),
    }
