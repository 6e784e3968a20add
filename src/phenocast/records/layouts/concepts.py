"""The OMOP vocabulary: the few concepts that are built in, and the tables that an export may bring."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenocast._util.arrays import Array
from phenocast.records.cells import as_text, encoded, plain_ids
from phenocast.records.database import Connection
from phenocast.records.folder import Folder
from phenocast.records.vocabulary import Vocabulary, words

SEXES = {8507: "male", 8532: "female"}
RACES = {
    8657: "american indian or alaska native",
    8515: "asian",
    8516: "black",
    8557: "native hawaiian or other pacific islander",
    8527: "white",
}  # in the order of their codes, 1 to 5
# In order of precedence, for a concept with several of these among its ancestors.
VISITS = {
    581385: "observation",
    **dict.fromkeys((9201, 262, 8717, 32037), "inpatient"),
    **dict.fromkeys((9203, 8870), "emergency"),
    **dict.fromkeys((9202, 5083, 8756, 8782, 8883, 581477, 38004207), "outpatient"),
}
ROUTES = {4132161: "oral", 4167540: "enteral", 4171047: "intravenous"}
UNITS = {
    8554: "%",
    8582: "cm",
    8583: "fL",
    8636: "g/L",
    8645: "U/L",
    8647: "/uL",
    8713: "g/dL",
    8720: "ug/g",
    8749: "umol/L",
    8751: "mg/L",
    8753: "mmol/L",
    8784: "/uL",
    8840: "mg/dL",
    8842: "ng/mL",
    8848: "10*3/uL",
    8876: "mmHg",
    8923: "IU/L",
    8961: "10*3/uL",
    9444: "10*9/L",
    9529: "kg",
    9557: "mEq/L",
}


class Concept(NamedTuple):
    name: str = ""
    vocabulary: str = ""
    code: str = ""


def concept_ids(column: pa.Array) -> Array:
    """0, which means "no matching concept", also stands for a cell that is no id."""
    if pa.types.is_integer(column.type):
        return column.fill_null(0).to_numpy().astype(np.int64)
    positions, cells = encoded(column)
    cells = plain_ids(cells)
    is_id = pc.match_substring_regex(cells, r"^-?\d{1,18}$").fill_null(False)
    return pc.if_else(is_id, cells, "0").cast(pa.int64()).to_numpy().take(positions)


class Concepts:
    """The concept table may have millions of rows, and so stays in the database until asked.

    Of the hierarchy, only the descendants of concepts that the task names are kept.
    """

    def __init__(self, folder: Folder, vocabulary: Vocabulary, connection: Connection) -> None:
        self._connection = connection
        self._known: dict[int, Concept] = {0: Concept()}
        connection.execute("CREATE TABLE concept (id BIGINT, name TEXT, vocabulary TEXT, code TEXT)")
        texts = ("concept_name", "vocabulary_id", "concept_code")
        for batch in folder.batches("concept", ("concept_id", *texts)):
            columns = [
                concept_ids(batch["concept_id"]),
                *(as_text(batch[name]).fill_null("") for name in texts),
            ]
            connection.from_arrow(pa.table(columns, list("abcd"))).insert_into("concept")

        self.has_hierarchy = False
        self._ancestors: dict[int, set[int]] = defaultdict(set)
        named = np.array([*VISITS, *RACES, *ROUTES, *self._named_by(vocabulary)])
        for batch in folder.batches("concept_ancestor", ("ancestor_concept_id", "descendant_concept_id")):
            self.has_hierarchy |= len(batch) > 0
            ancestors = concept_ids(batch["ancestor_concept_id"])
            rows = np.flatnonzero(np.isin(ancestors, named))
            children = concept_ids(batch["descendant_concept_id"].take(rows))
            for ancestor, child in zip(ancestors[rows].tolist(), children.tolist(), strict=True):
                self._ancestors[child].add(ancestor)
        self.fetch(named)

    def _named_by(self, vocabulary: Vocabulary) -> list[int]:
        task = vocabulary.task
        sets, labs = task.codes.values(), task.predictors.labs.values()
        drugs = [drug for drugs in task.drugs.values() for drug in drugs]
        codes = [code for one in sets for code in (*one.snomed, *one.other)]
        codes += [name for lab in labs for name in lab.names]
        codes += [drug.rpartition("/")[2] for drug in drugs]
        query = """
            SELECT id FROM concept
            WHERE code IN (SELECT unnest(?::TEXT[]))
            OR vocabulary SIMILAR TO 'RxNorm.*|ATC' AND lower(name) IN (SELECT unnest(?::TEXT[]))"""
        found = self._connection.execute(
            query, [codes, [*map(words, drugs), *map(str.lower, drugs)]]
        ).fetchall()
        listed = chain(*(one.omop for one in sets), *(lab.omop for lab in labs))
        return [*(id for (id,) in found), *listed]

    def fetch(self, *ids: Array) -> None:
        if new := set(np.unique(np.concatenate(ids)).tolist()) - self._known.keys():
            query = "FROM concept WHERE id IN (SELECT unnest(?::BIGINT[]))"
            found = {
                id: Concept(*rest) for id, *rest in self._connection.execute(query, [list(new)]).fetchall()
            }
            self._known |= {id: found.get(id, Concept()) for id in new}

    def __getitem__(self, id: int) -> Concept:
        return self._known[id]

    def lineage(self, id: int) -> list[int]:
        """A concept, then those of its ancestors that the task names."""
        return [id, *sorted(self._ancestors.get(id, set()) - {id})]

    def inherited(self, id: int, names: dict[int, str]) -> str | None:
        lineage: Iterable[int] = [id] if id in names else self.lineage(id)
        return next((name for ancestor, name in names.items() if ancestor in lineage), None)
