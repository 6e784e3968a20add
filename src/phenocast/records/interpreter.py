"""What each row of the flat tables means to a task."""

from collections.abc import Callable
from functools import cache
from operator import not_

import numpy as np
import pyarrow as pa

from phenocast._util.arrays import Array
from phenocast.records import catalogue, vocabulary
from phenocast.records.catalogue import Catalogue, Item
from phenocast.records.cells import Batch, distinct, id_hashes, meanings, numbers
from phenocast.records.store import Columns
from phenocast.records.tally import NO_SUPPLY, NOT_NEEDED, Sieve
from phenocast.records.vocabulary import UNUSED, Vocabulary

_LARGEST = 1e9  # no test has larger results, and running sums would lose the small ones


class Interpreter:
    """Gives a batch's columns in the store and, for `predictors: all`, its items.

    Beside the flat layout's columns, a layout may give `code_sets` that it has matched itself, a `label`
    that names a drug more briefly than its `name`, and the `text` of a result with no number.
    """

    def __init__(self, words: Vocabulary) -> None:
        self._words, self._task = words, words.task
        self._is_oral = cache(vocabulary.is_oral)
        self.catalogue = Catalogue() if self._task.predictors.all else None
        self.results = np.zeros(len(self._task.predictors.labs), dtype=np.int64)  # usable ones of each lab
        self.prescriptions = 0  # those that would be events with enough supply
        self.code_sets = 0  # the bits of those that any row is in
        self.overruled = 0  # rows whose source value is in a set, but whose standard concept is not
        self._items: Columns = {}

    def read(self, table: str, batch: Batch, sieve: Sieve) -> tuple[Columns, Columns]:
        self._items = {}
        columns = getattr(self, f"_{table}")(batch, sieve)
        return columns, self._items

    def _note(
        self, rows: Array, item_of: Callable[..., Item | None], *cells: pa.Array, value: Array | None = None
    ) -> None:
        """Make these rows items."""
        if not self.catalogue:
            return
        self._items = self._items or {"item": np.full(len(rows), -1, np.int32), "value": np.zeros(len(rows))}
        chosen = np.flatnonzero(rows)
        number = self.catalogue.numbering(item_of)
        self._items["item"][chosen] = meanings(number, np.int32, *(column.take(chosen) for column in cells))
        if value is not None:
            self._items["value"][chosen] = value[chosen]

    def _encounter_ids(self, batch: Batch) -> Array:
        return id_hashes(batch["encounter_id"] if self._task.encounter_codes else pa.nulls(len(batch)))

    def _encounters(self, batch: Batch, sieve: Sieve) -> Columns:
        types = meanings(vocabulary.encounter_type, np.int8, batch["type"])
        sieve.drop(types == 0, "unknown encounter type", batch["type"])
        self._note(sieve.kept, catalogue.visit, batch["type"])
        return {"type": types, "encounter": self._encounter_ids(batch)}

    def _diagnoses(self, batch: Batch, sieve: Sieve) -> Columns:
        if "code_sets" in batch.columns:
            codes = batch["code_sets"].to_numpy()
            self.overruled += batch["overruled"].true_count if "overruled" in batch.columns else 0
        else:
            codes = meanings(self._words.code_sets, np.int64, batch["code"], batch["system"])
        sieve.drop(_is_blank(batch["code"]), "no code")
        self._note(sieve.kept, catalogue.diagnosis, batch["code"], batch["system"])
        sieve.drop(codes == 0, NOT_NEEDED, batch["code"])
        self.code_sets |= int(np.bitwise_or.reduce(codes[sieve.kept]))
        return {"codes": codes, "encounter": self._encounter_ids(batch)}

    def _medications(self, batch: Batch, sieve: Sieve) -> Columns:
        task = self._task
        drugs = meanings(self._words.drug_sets, np.int64, batch["name"])
        oral = meanings(self._is_oral, bool, batch["name"], batch["route"])
        supply = numbers(batch, "days_supply")
        supply = np.where(supply > 0, supply, 0.0)
        self._note(sieve.kept, catalogue.drug, batch["label" if "label" in batch.columns else "name"])
        if task.drugs:
            sieve.drop(
                (drugs == 0) & meanings(vocabulary.is_nameless, bool, batch["name"]), "no name", batch["name"]
            )
        sieve.drop(drugs == 0, NOT_NEEDED, batch["name"])

        # A row is lost only when no predictor or rule can use it as it is.
        usable = drugs & task.drug_bits([*task.predictors.drugs, *task.cohort.exclude_drugs]) != 0
        needs_route, needs_supply = np.zeros((2, len(batch)), dtype=bool)
        for event in task.events_of("prescription"):
            named = drugs & task.drug_bits(event.drugs) != 0
            needs_route |= named & event.oral
            (needs_supply if event.min_days_supply else usable)[named & (oral | (not event.oral))] = True
        known_route = meanings(vocabulary.is_known_route, bool, batch["route"])
        sieve.drop(needs_route & ~(known_route | needs_supply | usable), "unknown route", batch["route"])
        self.prescriptions += int(np.count_nonzero(needs_supply & ~usable & sieve.kept))
        sieve.drop(needs_supply & ~usable & (supply == 0), NO_SUPPLY)
        return {"drugs": drugs, "oral": oral, "supply": supply}

    def _labs(self, batch: Batch, sieve: Sieve) -> Columns:
        positions, (tests, units) = distinct(batch["test"], batch["unit"])
        labs = np.array(list(map(self._words.lab, tests)), dtype=np.int16)
        factors = np.array(list(map(self._words.factor, tests, units, strict=True)))
        ranges = np.array([*(lab.range for lab in self._task.predictors.labs.values()), (0, 0)])
        low, high = ranges.clip(-_LARGEST, _LARGEST)[labs].T
        lab, stated = labs.take(positions), numbers(batch, "value")
        value = stated * factors.take(positions)
        sieve.drop(np.array([not test for test in tests]).take(positions), "no test")
        if self.catalogue:
            self._note_results(batch, sieve.kept & (lab == UNUSED), stated, catalogue.answer)
        sieve.drop(lab == UNUSED, NOT_NEEDED, batch["test"])
        sieve.drop(~np.isfinite(stated), "no numeric value", batch["value"])
        sieve.drop(np.isnan(value), "unknown unit", batch["test"], batch["unit"])
        is_outside = (value < low.take(positions)) | (value > high.take(positions))
        sieve.drop(is_outside, "impossible value", batch["test"], batch["unit"])
        self._note(sieve.kept, self._listed_result, batch["test"], value=value)
        self.results += np.bincount(lab[sieve.kept], minlength=len(self.results))
        return {"lab": lab, "value": value}

    def _listed_result(self, test: str | None) -> Item | None:
        name = self._words.lab_name(test)
        return catalogue.result(name, self._task.predictors.labs[name].unit) if name else None

    def _other(self, batch: Batch, sieve: Sieve) -> Columns:
        """Procedures, observations and the like, with the columns of labs. Only `all` uses them."""
        if self.catalogue:
            self._note_results(batch, sieve.kept, numbers(batch, "value"), catalogue.other)
        sieve.drop(sieve.kept, NOT_NEEDED, batch["test"])
        return {}

    def _note_results(
        self, batch: Batch, rows: Array, values: Array, worded: Callable[..., Item | None]
    ) -> None:
        self._note(
            rows & (np.abs(values) < _LARGEST), catalogue.result, batch["test"], batch["unit"], value=values
        )
        self._note(
            rows & np.isnan(values),
            worded,
            batch["test"],
            batch["text" if "text" in batch.columns else "value"],
        )


def _is_blank(column: pa.Array) -> Array:
    return meanings(not_, bool, column)
