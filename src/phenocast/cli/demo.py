"""`demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import phenocast
from phenocast.cli import options as shared
from phenocast.cli.messages import progress_bar


def demo(
    kind: Annotated[Literal["microbiome", "clinical", "survival", "records"], Argument()] = "microbiome",
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: phenocast-demo/KIND]")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Run a whole study on simulated or bundled data."""
    out = out or Path("phenocast-demo", kind)
    with progress_bar() as progress:
        study = phenocast.demo(kind, out, overwrite=overwrite, progress=progress)
    typer.echo(f"{study}\nReport: {out / 'report.html'}\nData:   {out / 'data'}")
