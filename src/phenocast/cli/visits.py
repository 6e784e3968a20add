"""`visits`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from phenocast._util.errors import InputError
from phenocast.cli import options as shared


def visits(
    records: Annotated[Path, Argument(help="A folder or zip archive of flat, OMOP or MEDS records.")],
    out: Annotated[Path, Option(metavar="FILE", help="The table to write: .csv or .parquet.")],
    task: Annotated[str, Option(metavar="NAME|FILE", help="A built-in task or a YAML file.")] = "ibd-flare",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the task. May be repeated.")
    ] = None,
    data_end: Annotated[
        str | None,
        Option(metavar="DATE", help="The day up to which records are complete. [default: the latest]"),
    ] = None,
    latest: Annotated[
        bool,
        Option("--latest", help="Only each living patient's newest visit, with no outcome, for scoring."),
    ] = False,
    jobs: shared.Jobs = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Split the patients across a Dask cluster's workers.")
    ] = None,
    overwrite: shared.OverwriteFile = False,
) -> None:
    """Turn patient records into a table of visits with an outcome and predictors."""
    from phenocast.records import build_visits

    changes = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write KEY=VALUE, such as horizon_days=90.")
        changes[key.strip()] = value
    result = build_visits(
        records,
        task,
        settings=changes,
        data_end=data_end,
        latest=latest,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
    )
    typer.echo(f"{result}\nWrote {out}")
