"""Death within two years in the real NAFLD records: five folds, run once."""

from functools import partial
from pathlib import Path

from benchmarks.records.scores import trained
from phenocast.records import build_visits


def scores(data: Path, recipe: str, task: dict | None = None, by_visit: bool = False, **options) -> dict:
    visits = build_visits(data / "records" / "flat-nafld", "nafld-mortality", settings=task, jobs=1)
    table = visits.table
    if by_visit:
        table, options["subject"] = table.assign(patient_id=table.index), "none"
    counts = {"visits": len(table), "patients": int(visits.attrition["patients"].iloc[-1])}
    return counts | {"risk": round(visits.risk, 4)} | trained(table, recipe, **options)


def measurements(data: Path) -> dict:
    run = partial(scores, data)
    return {
        "auto": partial(run, "auto"),
        "auto, all predictors": partial(run, "auto", {"predictors": "all"}),
        "flare-demographic": partial(run, "flare-demographic"),
        "flare-lasso": partial(run, "flare-lasso"),
        "flare-forest": partial(run, "flare-forest"),
        "flare-forest, split by visit": partial(run, "flare-forest", by_visit=True),
        "flare-forest, chained imputation": partial(run, "flare-forest", settings={"imputer": "chained"}),
    }
