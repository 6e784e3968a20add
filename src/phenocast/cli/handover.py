"""`update` and `export`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import phenocast
from phenocast.cli import options as shared

WORDING = {
    "labels": shared.option(
        "FILE", "A table of column, and any of label, unit, low, high and choices.", Path
    ),
    "title": shared.option("TEXT", "The page's heading."),
    "population": shared.option("TEXT", "Whom the model is for."),
}


@shared.taking(shared.SAMPLES, shared.COHORT, shared.UNUSED_PREDICTORS)
def update(
    model: shared.ModelFile,
    table: Annotated[Path, Argument(metavar="TABLE", help="The new site's samples, with their outcomes.")],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    overwrite: shared.OverwriteFile = False,
    **options: Any,
) -> None:
    """Recalibrate a saved model to a new site."""
    updated = phenocast.update(model, table, out=out, overwrite=overwrite, **options)
    typer.echo(f"{updated.saved.updates[-1]['description']}\nModel: {out}")


@shared.taking(WORDING)
def export(
    model: shared.ModelFile,
    calculator: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")],
    overwrite: shared.OverwriteFile = False,
    **options: Any,
) -> None:
    """Write an additive model as an offline calculator."""
    typer.echo(f"Calculator: {phenocast.export(model, calculator, overwrite=overwrite, **options)}")
