"""What is dropped as an identifier, grouped as a subject or taken as a batch in each real table.

Each table is read as `train` would with no option but its outcome. Those with a column of subjects are read
again with that column renamed, and without it, to see what the values alone show.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import Store, parser
from phenocast.data.cohort import Cohort
from phenocast.data.columns import as_classes, screening_sample
from phenocast.data.tracking import filled_for_one_class
from phenocast.io import read_cohort

CLINICAL = {
    "asah.csv": {"target": "outcome", "positive": "Poor"},
    "cardio.csv": {"target": "cardio"},
    "diabetes130.csv.gz": {"target": "readmitted", "positive": "<30", "negative": ">30,NO"},
    "heart.csv": {"target": "num", "negative": "0"},
    "support2.csv": {"target": "hospdead", "outcome": "classes"},
    "wdbc.csv": {"target": "diagnosis", "positive": "M"},
}


def tables(data: Path) -> Iterator[tuple[str, Path, Path | None, dict[str, Any]]]:
    """A name, the table, any metadata, and the options."""
    for name, options in CLINICAL.items():
        yield name, data / "clinical" / name, None, options
    for folder in sorted(path for path in (data / "cohorts").iterdir() if path.is_dir()):
        yield folder.name, folder / "table.tsv.gz", folder / "metadata.tsv", {"target": "label"}
    for path in sorted((data / "outcomes" / "survival").iterdir()):
        yield (
            path.name,
            path,
            None,
            {"target": "event", "duration": "time", "positive": "1", "kind": "clinical"},
        )
    for path in sorted((data / "outcomes" / "continuous").iterdir()):
        files = (path / "table.tsv.gz", path / "metadata.tsv.gz") if path.is_dir() else (path, None)
        yield path.name, *files, {"target": "target", "outcome": "continuous"}
    for folder in sorted((data / "outcomes" / "blocks").iterdir()):
        yield folder.name, folder / "microbes.tsv.gz", folder / "metadata.tsv.gz", {"target": "label"}


def grouping(cohort: Cohort) -> str:
    how = "look-alikes" if cohort.roles.clustered else cohort.roles.subject
    n_subjects = len(set(cohort.subjects))
    return f"{how}: {n_subjects}" if n_subjects < len(cohort) else ""


def detected(table: Path, metadata: Path | None, options: dict[str, Any]) -> dict[str, Any]:
    cohort = read_cohort(table, metadata, **options)
    sample = screening_sample(as_classes(cohort))
    follows = [
        n for n, values in sample.clinical.items() if filled_for_one_class(values, sample.y, sample.groups)
    ]
    found = {
        "rows": len(cohort),
        "dropped": ", ".join(cohort.roles.identifiers),
        "grouped": grouping(cohort),
        "batch": cohort.roles.batch or "",
        "one class only": ", ".join(follows),
    }
    if metadata and found["grouped"] and (subject := cohort.roles.subject):
        sheet = pd.read_csv(metadata, sep="\t", dtype=str)
        found["renamed"] = grouping(read_cohort(table, sheet.rename(columns={subject: "x"}), **options))
        found["removed"] = grouping(read_cohort(table, sheet.drop(columns=subject), **options))
    return found


def main() -> None:
    arguments = parser(__doc__).parse_args()
    store = Store("detection", arguments.fresh)
    rows = {
        name: store.get(name, lambda given=given: detected(*given)) for name, *given in tables(arguments.data)
    }
    print(pd.DataFrame(rows).T.fillna("").to_string())


if __name__ == "__main__":
    main()
