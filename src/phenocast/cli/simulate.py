"""`simulate microbiome`, `simulate survival` and `simulate records`."""

from typing import Annotated, Literal

import typer
from typer import Option

from phenocast.cli import options as shared

app = typer.Typer(
    help="Write simulated data with a known signal.", no_args_is_help=True, rich_markup_mode=None
)
Seed = Annotated[int, Option(min=0)]


@app.command()
def microbiome(
    out: shared.OutFolder,
    subjects: Annotated[int, Option(min=4)] = 120,
    samples_per_subject: Annotated[int, Option(min=1)] = 2,
    taxa: Annotated[int, Option(min=2)] = 150,
    effect: Annotated[
        float, Option(min=0, max=20, help="Log fold change of the marker taxa; 0 for none.")
    ] = 1.0,
    outcome: Literal["classes", "continuous", "time"] = "classes",
    seed: Seed = 0,
    overwrite: shared.OverwriteFile = False,
) -> None:
    """A table of read counts, its metadata, and the taxa that truly differ."""
    from phenocast.simulate.microbiome import simulate_microbiome

    simulate_microbiome(subjects, samples_per_subject, taxa, effect, seed, outcome).save(out, overwrite)
    typer.echo(f"Wrote simulated table.tsv, metadata.tsv and truth.tsv to {out}")


@app.command()
def survival(
    out: shared.OutFolder,
    patients: Annotated[int, Option(min=1)] = 1200,
    effect: Annotated[float, Option(min=0, max=20, help="Scales the log hazard ratios; 0 for none.")] = 1.0,
    seed: Seed = 0,
    overwrite: shared.OverwriteFile = False,
) -> None:
    """A clinical table with times to relapse, competing deaths and censoring, and the true risks."""
    from phenocast.simulate.survival import simulate_survival

    simulate_survival(patients, effect, seed).save(out, overwrite)
    typer.echo(f"Wrote simulated patients.csv and truth.csv to {out}")


@app.command()
def records(
    out: shared.OutFolder,
    patients: Annotated[int, Option(min=1)] = 2000,
    seed: Seed = 0,
    overwrite: shared.OverwriteFile = False,
) -> None:
    """Flat records of patients with inflammatory bowel disease."""
    from phenocast.simulate.records import simulate_records

    simulate_records(out, patients, seed, overwrite=overwrite)
    typer.echo(f"Wrote simulated records of {patients:,} patients to {out}")
