"""Readers that put each layout of records into the columns of the flat one."""

from phenocast._util.errors import InputError
from phenocast.records.cells import Batches
from phenocast.records.database import Connection
from phenocast.records.folder import Folder
from phenocast.records.layouts import flat, meds, omop
from phenocast.records.task import Task


def read_layout(folder: Folder, task: Task, connection: Connection) -> tuple[str, Batches]:
    """The layout's name, and its batches by flat table, with all the patients first."""
    if "patients" in folder:
        return "flat", flat.read(folder)
    if "person" in folder:
        return "OMOP", omop.read(folder, task, connection)
    if "data" in folder:
        return "MEDS", meds.read(folder, task)
    raise InputError(
        f"{folder.name} holds no records: it needs patients.csv (the flat layout), person.csv (OMOP) "
        "or data/*.parquet (MEDS). Parquet files may stand for CSV."
    )
