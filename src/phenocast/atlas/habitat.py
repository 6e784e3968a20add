"""Whether a table's samples are like those of an atlas: for the packaged one, from the human gut."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenocast._util.errors import listed
from phenocast._util.keys import name_key
from phenocast.atlas.clades import FAMILY, paths_of
from phenocast.atlas.content import Atlas
from phenocast.data.blocks import Block
from phenocast.forms.composition import Close

_LEAST_SHARE = 1e-3
_LEAST_PLACED = 0.3
# Of 118 public gut studies, none is further than 0.80 from the nearest other, or has more than 0.18 foreign.
_LEAST_LIKENESS, _MOST_FOREIGN = 0.72, 0.2
_OF_RODENTS, _MOST_OF_RODENTS = ("muribaculaceae", "s247"), 0.1


def family_shares(block: Block, paths: Sequence[Sequence[str]]) -> dict[str, float]:
    """The mean share of each family that has a thousandth or more."""
    means = np.asarray(Close().apply(block.values).mean(axis=0)).ravel()
    shares: dict[str, float] = defaultdict(float)
    for levels, mean in zip(paths, means.tolist(), strict=False):
        if len(levels) > FAMILY and levels[FAMILY]:
            shares[levels[FAMILY]] += mean
    return {family: round(share, 3) for family, share in sorted(shares.items()) if share >= _LEAST_SHARE}


def mismatch(atlas: Atlas, block: Block) -> str:
    """Why the atlas's studies say nothing about this table, or "" if they may."""
    if block.kind != "composition":
        return "its values are not counts or proportions"
    ours = pd.Series(family_shares(block, paths_of(block)), dtype=float)
    if (placed := ours.sum()) < _LEAST_PLACED:
        return (
            f"only {placed:.0%} of its abundance is in taxa with a known family (--taxonomy gives lineages)"
        )
    ours /= placed
    rodents = [family for family in ours.index if any(mark in name_key(family) for mark in _OF_RODENTS)]
    if (share := ours[rodents].sum()) > _MOST_OF_RODENTS:
        return f"{share:.0%} of it is Muribaculaceae, as in a rodent's gut"
    theirs = pd.DataFrame([study.family_shares for study in atlas.studies]).fillna(0)
    theirs = theirs.div(theirs.sum(axis=1), axis=0).reindex(columns=ours.index).fillna(0)
    foreign = (ours - theirs.max()).clip(lower=0).sum()
    if (np.sqrt(theirs) @ np.sqrt(ours)).max() < _LEAST_LIKENESS or foreign > _MOST_FOREIGN:
        return (
            f"it has far more {listed((ours - theirs.median()).nlargest(3).index)} than the atlas's studies"
        )
    return ""
