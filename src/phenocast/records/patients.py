"""The patients of the event model: one row each, numbered in the order of their ids."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast.io.tables.dates import BAD_DAY, NO_DAY
from phenocast.records import vocabulary
from phenocast.records.cells import Batch, Calendar, as_text, clock_seconds, meanings, numbers
from phenocast.records.tally import Sieve, Tally

DATES = ("birth", "death", "last_contact")


def read_patients(batches: Sequence[Batch], calendar: Calendar, tally: Tally, where: str) -> pd.DataFrame:
    """`patient_id`, `sex`, `race`, the DATES as days or NO_DAY, and the last two's times of day."""
    frames = [_patients(batch, calendar, Sieve(tally, "patients", batch)) for batch in batches]
    tally.refuse_if_misread("patients")
    if not sum(map(len, frames)):
        raise InputError(f"{where} lists no patients with an id and readable dates. Export them again.")
    patients = pd.concat(frames, ignore_index=True)
    if not patients["patient_id"].is_unique:
        repeats = patients.duplicated()
        tally.dropped["patients", "repeated row"] += int(repeats.sum())
        patients = patients[~repeats]
        if len(twice := patients["patient_id"][patients["patient_id"].duplicated()]):
            raise InputError(
                f"{tally.files['patients']} has rows that disagree for patient {twice.iloc[0]!r}. "
                "Keep one of them."
            )
    # Shorter ids first, so that numbers come in their own order.
    patients = patients.assign(length=patients["patient_id"].str.len()).sort_values(["length", "patient_id"])
    return patients.drop(columns="length").reset_index(drop=True)


def _patients(batch: Batch, calendar: Calendar, sieve: Sieve) -> pd.DataFrame:
    ids = pd.Series(as_text(batch["patient_id"]).fill_null(""), dtype="str")
    birth, death, last_contact = calendar.days(batch, *(f"{name}_date" for name in DATES))
    birth = np.where(birth == NO_DAY, _new_year(numbers(batch, "birth_year")), birth)
    sieve.drop((ids == "").to_numpy(), "no patient id")
    for name, days in zip(DATES, (birth, death, last_contact), strict=True):
        column = "birth_year" if name == "birth" and "birth_date" not in batch.columns else f"{name}_date"
        sieve.drop(days == BAD_DAY, "bad date", batch[column])
    columns = {
        "patient_id": ids,
        "sex": _words(vocabulary.sex, batch["sex"]),
        "race": _words(vocabulary.race, batch["race"]),
        **dict(zip(DATES, (birth, death, last_contact), strict=True)),
        **{f"{name}_clock": clock_seconds(batch[f"{name}_date"]) for name in DATES[1:]},
    }
    return pd.DataFrame(columns)[sieve.kept]


def _words(standard: Callable[[str | None], str | None], column: pa.Array) -> pd.Series:
    return pd.Series(meanings(standard, object, column), dtype="str")


def _new_year(years: Array) -> Array:
    valid = (years >= 1850) & (years < 2300)
    days = (np.where(valid, years, 1970).astype(int) - 1970).astype("M8[Y]").astype("M8[D]").astype(np.int32)
    return np.where(valid, days, np.where(np.isnan(years), NO_DAY, BAD_DAY))
