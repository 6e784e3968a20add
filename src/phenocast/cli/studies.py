"""`train` and `validate`. Their options pass by name to the Python calls, which hold the defaults."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import phenocast
from phenocast.cli import options as shared
from phenocast.cli.messages import progress_bar


def train(
    out: shared.OutFolder,
    table: Annotated[
        Path | None, Argument(metavar="TABLE", help="An abundance table or a clinical table.")
    ] = None,
    metadata: shared.Metadata = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    negative: shared.Negative = None,
    id: shared.Id = None,
    subject: shared.Subject = None,
    batch: shared.Batch = None,
    time: shared.Time = None,
    subgroups: shared.Subgroups = None,
    where: shared.Where = None,
    covariates: shared.Covariates = None,
    features: shared.Features = None,
    exclude: shared.Exclude = None,
    categorical: shared.Categorical = None,
    taxonomy: shared.Taxonomy = None,
    rank: shared.Rank = None,
    kind: shared.Kind = None,
    recipe: Annotated[
        str | None,
        Option(metavar="NAME,NAME", help="Compared on the same folds. See 'recipes'. [default: auto]"),
    ] = None,
    effort: Annotated[str | None, Option(metavar="quick|standard|paper", help="[default: standard]")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A recipe's setting. May be repeated.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Options from a file, such as config.yaml.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="[default: 5]")] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="[default: 3; 1 for holdouts, large tables and costly recipes]")
    ] = None,
    holdout: Annotated[
        float | None, Option(metavar="FRACTION", help="Test on this share of subjects, in place of folds.")
    ] = None,
    fold_columns: Annotated[
        str | None, Option(metavar="A,B", help="Each column is a repeat, each of its values a test fold.")
    ] = None,
    threshold: Annotated[
        str | None,
        Option(metavar="RULE", help="youden (default), sensitivity=0.9, specificity=0.9 or a number."),
    ] = None,
    seed: shared.Seed = None,
    jobs: shared.Jobs = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Validate a recipe on a cohort, and write its report and model."""
    arguments = dict(locals())
    from phenocast.recipes.choose import parse_settings

    arguments["settings"] = parse_settings(settings) if settings else None
    with progress_bar() as progress:
        study = phenocast.train(**arguments, progress=progress)
    typer.echo(f"{study}\nReport: {out / 'report.html'}\nModel:  {out / 'model.phenocast'}")


def validate(
    model: shared.ModelFile,
    table: Annotated[Path, Argument(metavar="TABLE", help="A cohort that the model has not seen.")],
    out: shared.OutFolder,
    metadata: shared.Metadata = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    negative: shared.Negative = None,
    id: shared.Id = None,
    subject: shared.Subject = None,
    batch: shared.Batch = None,
    subgroups: shared.Subgroups = None,
    where: shared.Where = None,
    taxonomy: shared.Taxonomy = None,
    seed: shared.Seed = None,
    overwrite: shared.Overwrite = False,
    # Accepted so that train's input options can be reused whole; the model already fixes its predictors.
    time: Annotated[str | None, Option(hidden=True)] = None,
    covariates: Annotated[str | None, Option(hidden=True)] = None,
    features: Annotated[str | None, Option(hidden=True)] = None,
    exclude: Annotated[str | None, Option(hidden=True)] = None,
    categorical: Annotated[str | None, Option(hidden=True)] = None,
    rank: Annotated[str | None, Option(hidden=True)] = None,
    kind: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Report how a saved model does on another cohort."""
    study = phenocast.validate(**locals())
    typer.echo(f"{study}\nReport: {out / 'report.html'}")
