"""`associate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

import phenocast
from phenocast.cli import options as shared
from phenocast.cli.options import option, taking

TESTING = {
    "covariates": option("A,B", "Columns to adjust every test for."),
    "time": option("COLUMN", "When each of a subject's samples was taken, for a figure."),
    "batch": option("COLUMN|none", "Studies are pooled, and other batches adjusted for. Found by default."),
    "prevalence": option("SHARE", "Test what is in over this share of the samples. [default: 0.1]", float),
    "method": option("standard|maaslin2", "maaslin2 fits MaAsLin 2's default model. [default: standard]"),
    "config": option("FILE", "Options from a file, such as config.yaml.", Path),
    "jobs": option("", "", int, hidden=True),  # accepted, so that train's options can be reused whole
}


@taking(shared.SAMPLES, shared.COHORT, shared.PREDICTORS, TESTING)
def associate(
    out: shared.OutFolder,
    tables: Annotated[
        list[Path] | None, Argument(metavar="TABLE...", help="A table, or one for each study.")
    ] = None,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Test which features differ with the outcome, and write their report."""
    found = phenocast.associate(tables or None, out=out, overwrite=overwrite, **options)
    typer.echo(f"{found}\nReport: {out / 'report.html'}\nTable:  {out / 'associations.csv'}")
