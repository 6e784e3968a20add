"""Options that several commands share. The Python calls hold their defaults."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, help: str, kind: Any = str, *flags: str, **more: Any) -> Any:
    """The annotation of an option that may be left out."""
    return Annotated[kind | None, Option(*flags, metavar=metavar, help=help, **more)]


ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A model.phenocast file, or the run folder with it.")
]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a finished run in --out.")]
OverwriteFile = Annotated[
    bool, Option("--overwrite", help="Replace files at --out that this command did not write.")
]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Cores to use. [default: all that are granted]")]

# For every command that reads a table.
CELLS = {
    "sheet": option("NAME,NAME", "The sheets of a workbook to read, stacked. Found by default."),
    "missing": option("V,COLUMN=V", "Further codes for a missing value, in every column or in one."),
}
# For those that read samples.
SAMPLES = {
    "metadata": option("FILE", "The outcome and covariates of an abundance table's samples.", Path),
    "taxonomy": option("FILE", "A lineage for each feature id.", Path),
    "taxon_map": option("FILE", "Your own renamings: a column of old names, and one of new.", Path),
    "block": option("NAME=FILE", "A further table of the same samples. May be repeated.", list[str]),
    "id": option("COLUMN", "Sample ids. Found by default."),
    **CELLS,
}
# For those that take several studies.
Tables = Annotated[
    list[Path] | None,
    Argument(metavar="TABLE...", help="An abundance table or a clinical table; several are several studies."),
]
STUDIES = {
    "metadata": option(
        "FILE", "The samples' outcomes and covariates. One for all, or one a table.", list[Path]
    )
}
# For those that also read an outcome.
COHORT = {
    "target": option("COLUMN", "The outcome."),
    "positive": option("V,V", "The target's values that count as cases."),
    "negative": option("V,V", "The values that count as controls. With both, others are left out."),
    "outcome": option("classes|continuous|time", "The kind of outcome, where the target leaves doubt."),
    "duration": option("COLUMN", "Time to event. --target is then the status, and --positive the event."),
    "competing": option("V,V", "Statuses that rule the event out. The others are censored."),
    "horizon": option("T,T", "Times to give risks for, in the duration's unit. The first is the headline."),
    "subject": option("COLUMN|none", "Who each row comes from. Found by default."),
    "batch": option("COLUMN", "Study, site or run. Adds results per batch."),
    "subgroups": option("A,B", "Columns to report results by."),
    "where": option("COLUMN=V,V", "Keep only these rows. May be repeated.", list[str]),
    "seed": option("N", "Seeds every random choice. [default: 0]", int, min=0),
}
# For those that choose their predictors, where no model has fixed them.
PREDICTORS = {
    "time": option("COLUMN", "Dates. Adds forward-in-time validation."),
    "covariates": option("A,B", "Metadata columns to use as predictors."),
    "features": option("A,B", "Use only these predictors."),
    "exclude": option("A,B", "Never use these predictors."),
    "categorical": option("A,B", "Columns whose numbers are codes."),
    "rank": option("genus", "Sum the features to this taxonomic rank."),
    "keep_names": option("", "Keep apart features that are names of one taxon.", bool, "--keep-names"),
    "kind": option("abundance|clinical", "The kind of table. Found by default."),
}
# Accepted beside a model, so that train's options can be reused whole.
UNUSED_PREDICTORS = dict.fromkeys(PREDICTORS, option("", "", hidden=True))


def taking[Command: Callable[..., None]](*groups: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Spell out a command's `**options` as these groups of options, for typer to read."""
    options = {name: annotation for group in groups for name, annotation in group.items()}

    def spelt_out(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, keyword, default=None, annotation=a) for name, a in options.items()]
        command.__signature__ = inspect.Signature([*own, *added])
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        return command

    return spelt_out
