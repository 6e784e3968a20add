"""The flat layout: a few tables with plain column names."""

from phenocast.records.cells import Batches
from phenocast.records.folder import Folder
from phenocast.records.task import Task

# For each table, its required and its optional columns.
TABLES = {
    "patients": (("patient_id", "birth_date|birth_year", "sex"), ("race", "death_date", "last_contact_date")),
    "encounters": (("patient_id", "date", "type"), ("encounter_id", "sample_id")),
    "diagnoses": (("patient_id", "date", "code"), ("system", "encounter_id")),
    "medications": (("patient_id", "date", "name"), ("route", "days_supply")),
    "labs": (("patient_id", "date", "test", "value"), ("unit",)),
}


def read(folder: Folder, task: Task) -> Batches:
    for table, (required, optional) in TABLES.items():
        for batch in folder.batches(table, required, optional):
            yield table, batch
    if task.predictors.all:
        for batch in folder.batches("procedures", ("patient_id", "date", "code")):
            yield "other", batch.holding(**batch.columns, test=batch["code"])
