"""`phenocast.atlas.list`, `show`, `model` and `build`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from phenocast._util.errors import InputError, suggestion
from phenocast._util.files import outputs, require_replaceable
from phenocast.atlas import browsing
from phenocast.atlas.clades import RANKS_OF_MODELS
from phenocast.atlas.content import open_atlas
from phenocast.atlas.diseases import disease_named
from phenocast.atlas.overlap import studies_named, with_their_people

log = logging.getLogger("phenocast")
type File = str | Path


def list(studies: bool = False, atlas: File | None = None) -> pd.DataFrame:
    """A row for each disease, with how well its studies predict each other; or a row for each study."""
    return (browsing.studies if studies else browsing.diseases)(open_atlas(atlas))


def show(taxon: str, disease: str | None = None, atlas: File | None = None) -> pd.DataFrame:
    """A taxon's pooled effect in each disease; or, given a disease, its effect in each study."""
    opened = open_atlas(atlas)
    clade = browsing.clade_named(opened, taxon)
    log.info("%s", opened.clades.lineages[clade].replace(";", "; "))
    if disease is None:
        return browsing.by_disease(opened, clade)
    return browsing.by_study(opened.of(disease_named(disease, opened.diseases)), clade)


def model(
    disease: str,
    out: File,
    *,
    rank: str = "genus",
    leave_out: str | Sequence[str] = (),
    atlas: File | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a model file that needs no training data, and return its path for `phenocast.load`.

    At the `rank` of genus it scores any table of taxa; at that of species, shotgun profiles only.
    """
    from phenocast.atlas.ready_model import ready_model
    from phenocast.io.model_file import save_model

    if (rank := rank.lower()) not in RANKS_OF_MODELS:
        raise InputError(f"--rank cannot be {rank!r}. {suggestion(rank, RANKS_OF_MODELS)}")
    opened, path = open_atlas(atlas), Path(out).expanduser()
    names = [name.strip() for name in leave_out.split(",")] if isinstance(leave_out, str) else leave_out
    named = dict.fromkeys(studies_named(opened, [name for name in names if name]), "--leave-out names it")
    saved = ready_model(
        opened, disease_named(disease, opened.diseases), rank, with_their_people(opened, named)
    )
    with outputs([path], "atlas model", overwrite) as (draft,):
        save_model(saved, draft)
    log.info(
        "AUROC in a study left out: {estimate:.3f} (95% interval {low:.3f} to {high:.3f}).".format(
            **saved.summary["auroc"]
        )
    )
    log.info(saved.findings[0].message)
    return path


def build(
    folder: File, out: File, *, extend: bool = False, credits: File | None = None, overwrite: bool = False
) -> Path:
    """Write an atlas of the studies in `folder`. With `extend`, it also holds the packaged studies."""
    from phenocast.atlas.building import build_atlas
    from phenocast.atlas.sources import read_sources

    path = Path(out).expanduser()
    require_replaceable([path], "atlas build", overwrite)
    sources = read_sources(Path(folder).expanduser(), Path(credits).expanduser() if credits else None)
    made = build_atlas(sources, open_atlas() if extend else None)
    with outputs([path], "atlas build", overwrite) as (draft,):
        made.save(draft)
    log.info(
        f"The atlas holds {len(made.studies):,} studies, {len(made.diseases):,} diseases and "
        f"{len(made.clades):,} clades."
    )
    return path
