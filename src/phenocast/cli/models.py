"""`predict`, `inspect` and `recipes`."""

import textwrap
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer import Argument, Option

import phenocast
from phenocast._util.errors import InputError
from phenocast._util.files import outputs
from phenocast.cli import options as shared


@shared.taking(shared.SAMPLES)
def predict(
    model: shared.ModelFile,
    tables: Annotated[list[Path], Argument(metavar="TABLE...", help="The samples to score.")],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: CSV, or else .tsv or .parquet.")],
    explain: Annotated[bool, Option("--explain", help="Add each sample's main reasons.")] = False,
    prevalence: Annotated[
        float | None,
        Option(metavar="P", help="Undo case-control sampling: the population's share of cases."),
    ] = None,
    overwrite: shared.OverwriteFile = False,
    **options: Any,
) -> None:
    """Score new samples with a saved model."""
    from phenocast.io.tables.writing import write_table

    blocks = [Path(text.partition("=")[2]) for text in options["block"] or ()]
    inputs = [path for path in (model, *tables, *blocks, *options.values()) if isinstance(path, Path)]
    beside = out.with_name(f"{out.stem}.matches.csv")
    for path in (out, beside):
        _check_out(path, inputs)
    loaded = phenocast.load(model)
    scored, matches = loaded.predict_and_match(tables, explain=explain, prevalence=prevalence, **options)
    is_file = out.is_file() and not out.is_symlink() if out.exists() else True  # /dev/stdout has no neighbour
    written = {out: scored, beside: matches} if matches is not None and is_file else {out: scored}
    with outputs(list(written), "predict", overwrite) as drafts:
        for table, draft in zip(written.values(), drafts, strict=True):
            write_table(table, draft)
    typer.echo(f"Scored {len(scored):,} sample{'s' * (len(scored) != 1)}: {out}")
    if beside in written:
        typer.echo(f"Match table: {beside}")


def _check_out(out: Path, inputs: list[Path]) -> None:
    from phenocast.api.out_file import check_out_file

    check_out_file(out, inputs)
    if out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"predict writes no workbooks. Use --out {out.with_suffix('.csv')}.")


@shared.taking(shared.CELLS)
def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A table or a model file.")], **options: Any
) -> None:
    """Show how a table is understood, or what a model file holds."""
    typer.echo(phenocast.inspect(file, **options))


def recipes(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show only this recipe.")] = None,
) -> None:
    """List the recipes and what --set accepts for each."""
    from phenocast.recipes import RECIPES, recipe_class

    for recipe in map(recipe_class, [name] if name else RECIPES):
        takes = f"{recipe.reads()} tables; {recipe.predicts()}"
        typer.echo(f"{typer.style(recipe.name, bold=True)} ({takes})")
        lines = [recipe.summary]
        for key, field in recipe.model_fields.items():
            by_effort = [
                f"{effort}: {budget[key]}" for effort, budget in recipe.budgets.items() if key in budget
            ]
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            default = "automatic" if field.default is None else field.default
            accepted = f" One of {', '.join(map(str, choices))}." if choices else ""
            defaults = "; ".join([f"default: {default}", *by_effort])
            lines.append(f"  {key}: {(field.description or '').rstrip('.')}.{accepted} [{defaults}]")
        for line in lines:
            typer.echo(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent=" " * 8))
        typer.echo()
