"""Readers that put each layout of records into the columns of the flat one."""

from phenocast._util.errors import InputError
from phenocast.records.cells import Batches
from phenocast.records.folder import Folder
from phenocast.records.layouts import flat, long, meds, omop
from phenocast.records.vocabulary import Vocabulary


def read_layout(folder: Folder, words: Vocabulary) -> tuple[str, Batches]:
    """The layout's name, and its batches by flat table, with all the patients first."""
    if "patients" in folder:
        return "flat", flat.read(folder, words.task)
    if "person" in folder:
        return "OMOP", omop.read(folder, words)
    if "data" in folder:
        return "MEDS", meds.read(folder, words)
    if "events" in folder:
        return "long", long.read(folder, words)
    raise InputError(
        f"{folder.name} holds no records: it needs patients.csv (the flat layout), person.csv (OMOP), "
        "data/*.parquet (MEDS) or events.csv (the long layout). Parquet files may stand for CSV."
    )
