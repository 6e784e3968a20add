"""`atlas list`, `show`, `model` and `build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from phenocast import atlas as calls
from phenocast.cli import options as shared

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Statistics of public gut studies, and models made from them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
AtlasFile = Annotated[
    Path | None,
    Option("--atlas", metavar="FILE", help="An atlas from 'atlas build'. [default: the packaged one]"),
]
OutFile = Annotated[Path, Option(metavar="FILE", help="The file to write.")]


def _print(table: pd.DataFrame, legend: str) -> None:
    formats = {"p": "{:.1g}".format}
    text = table.to_string(index=False, na_rep="", float_format="{:.2f}".format, formatters=formats)
    typer.echo(f"{text}\n\n{legend}" if len(table) else "No study measured it.")


@app.command("list")
def list_(
    studies: Annotated[bool, Option("--studies", help="List the studies, with their credit.")] = False,
    atlas: AtlasFile = None,
) -> None:
    """List the diseases, and how well each one's studies predict each other."""
    table = calls.list(studies, atlas)
    if not studies:
        _print(
            table,
            "auroc: in a study whose people were left out, with its 95% interval.\n"
            "models: the ranks at which 'atlas model' gives one.",
        )
        return
    for credit, part in table.groupby("credit", sort=False):
        _print(part.drop(columns="credit"), f"Credit: {credit}\n" if credit else "")


@app.command()
def show(
    taxon: Annotated[str, Argument(metavar="TAXON", help="Any name or former name, at any rank.")],
    disease: Annotated[str | None, Option(metavar="NAME", help="Show each study of this disease.")] = None,
    atlas: AtlasFile = None,
) -> None:
    """Show how a taxon differs between cases and controls in each disease."""
    legend = "effect: cases less controls, in standard deviations of log abundance."
    if disease is None:
        legend += " higher: the studies in which it is above 0."
    _print(calls.show(taxon, disease, atlas), legend)


@app.command()
def model(
    disease: Annotated[str, Argument(metavar="DISEASE", help="A name from 'atlas list'.")],
    out: OutFile,
    rank: Annotated[
        str, Option(metavar="genus|species", help="Species are for shotgun profiles; genera for any table.")
    ] = "genus",
    leave_out: Annotated[str, Option(metavar="STUDY,STUDY", help="Studies that must not inform it.")] = "",
    atlas: AtlasFile = None,
    overwrite: shared.OverwriteFile = False,
) -> None:
    """Write a model that needs no training data."""
    path = calls.model(disease, out, rank=rank, leave_out=leave_out, atlas=atlas, overwrite=overwrite)
    typer.echo(f"Wrote {path}")


@app.command()
def build(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Studies, each with abundance.* and samples.*.")],
    out: OutFile,
    extend: Annotated[bool, Option("--extend", help="Add them to the packaged atlas's studies.")] = False,
    credits: Annotated[
        Path | None, Option(metavar="FILE", help="A 'collection' and a 'credit' for each subfolder.")
    ] = None,
    overwrite: shared.OverwriteFile = False,
) -> None:
    """Make an atlas from a folder of studies."""
    typer.echo(f"Wrote {calls.build(folder, out, extend=extend, credits=credits, overwrite=overwrite)}")
