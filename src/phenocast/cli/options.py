"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A model.phenocast file, or the run folder with it.")
]
Metadata = Annotated[
    Path | None, Option(metavar="FILE", help="The outcome and covariates of an abundance table's samples.")
]
Taxonomy = Annotated[Path | None, Option(metavar="FILE", help="A lineage for each feature id.")]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The outcome.")]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a finished run in --out.")]
OverwriteFile = Annotated[
    bool, Option("--overwrite", help="Replace files at --out that this command did not write.")
]
Positive = Annotated[str | None, Option(metavar="V,V", help="The target's values that count as cases.")]
Negative = Annotated[
    str | None,
    Option(metavar="V,V", help="The values that count as controls. With both, others are left out."),
]
Id = Annotated[str | None, Option(metavar="COLUMN", help="Sample ids. Found by default.")]
Subject = Annotated[
    str | None, Option(metavar="COLUMN|none", help="Who each row comes from. Found by its name by default.")
]
Batch = Annotated[str | None, Option(metavar="COLUMN", help="Study, site or run. Adds results per batch.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="Dates. Adds forward-in-time validation.")]
Subgroups = Annotated[str | None, Option(metavar="A,B", help="Columns to report results by.")]
Where = Annotated[
    list[str] | None, Option(metavar="COLUMN=V,V", help="Keep only these rows. May be repeated.")
]
Covariates = Annotated[str | None, Option(metavar="A,B", help="Metadata columns to use as predictors.")]
Features = Annotated[str | None, Option(metavar="A,B", help="Use only these predictors.")]
Exclude = Annotated[str | None, Option(metavar="A,B", help="Never use these predictors.")]
Categorical = Annotated[str | None, Option(metavar="A,B", help="Columns whose numbers are codes.")]
Rank = Annotated[str | None, Option(metavar="genus", help="Sum the features to this taxonomic rank.")]
Kind = Annotated[
    str | None, Option(metavar="abundance|clinical", help="The kind of table. Found by default.")
]
Seed = Annotated[int | None, Option(metavar="N", min=0, help="Seeds every random choice. [default: 0]")]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Cores to use. [default: all that are granted]")]
