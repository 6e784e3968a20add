"""`train` and `validate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

import phenocast
from phenocast.cli import options as shared
from phenocast.cli.messages import progress_bar
from phenocast.cli.options import option, taking

COMPARING = {"compare": option("COLUMN", "An existing score or risk, to judge on the same rows.")}
TRAINING = {
    "recipe": option("NAME,NAME", "Compared on the same folds. See 'recipes'. [default: auto]"),
    "disease": option("NAME", "Borrow from public gut studies of this disease. See 'atlas list'."),
    "leave_out": option("STUDY,STUDY", "Further public studies that may share people with yours."),
    "atlas": option("FILE", "Borrow from this atlas, made by 'atlas build'.", Path),
    "effort": option("quick|standard|paper", "[default: standard]"),
    "settings": option("KEY=VALUE", "A recipe's setting. May be repeated.", list[str], "--set"),
    "config": option("FILE", "Options from a file, such as config.yaml.", Path),
    "folds": option("N", "[default: 5]", int),
    "repeats": option("N", "[default: 3; 1 for holdouts, large tables and costly recipes]", int),
    "holdout": option("FRACTION", "Test on this share of subjects, in place of folds.", float),
    "fold_columns": option("A,B", "Each column is a repeat, each of its values a test fold."),
    "threshold": option("RULE", "youden (default), sensitivity=0.9, specificity=0.9 or a number."),
    "jobs": shared.Jobs,
    "scheduler": option("ADDRESS", "Run on this Dask scheduler."),
}


@taking(shared.SAMPLES, shared.STUDIES, shared.COHORT, shared.PREDICTORS, COMPARING, TRAINING)
def train(
    out: shared.OutFolder,
    table: shared.Tables = None,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Validate a recipe on a cohort, and write its report and model."""
    from phenocast.recipes.choose import parse_settings

    options["settings"] = parse_settings(options["settings"]) if options["settings"] else None
    with progress_bar() as progress:
        study = phenocast.train(table, out=out, overwrite=overwrite, progress=progress, **options)
    typer.echo(f"{study}\nReport: {out / 'report.html'}\nModel:  {out / 'model.phenocast'}")


@taking(shared.SAMPLES, shared.COHORT, shared.UNUSED_PREDICTORS, COMPARING)
def validate(
    model: shared.ModelFile,
    table: Annotated[Path, Argument(metavar="TABLE", help="A cohort that the model has not seen.")],
    out: shared.OutFolder,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Report how a saved model does on another cohort."""
    study = phenocast.validate(model, table, out=out, overwrite=overwrite, **options)
    typer.echo(f"{study}\nReport: {out / 'report.html'}")
