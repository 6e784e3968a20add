"""Whether a numeric table holds one composition, or measurements that each stand alone."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, listed
from phenocast._util.wording import shortened
from phenocast.data.blocks import Block
from phenocast.io.lineages import is_taxon, share_of_taxa
from phenocast.io.scales import are_whole

_FEWEST_OF_A_KIND = 3
_SEEN_FEATURES = 20_000


def with_kind(block: Block) -> Block:
    """Fractions with no lineages, no names of taxa and no common total are intensities."""
    if block.transform or block.units != "other" or block.database or block.rank:
        return block
    if share_of_taxa(block.features) > 0.3 or block.lineages.count("") < len(block.lineages) / 2:
        return block
    is_mostly_zeros = block.values.nnz < 0.3 * np.prod(block.values.shape)
    return block if is_mostly_zeros or _is_constant(block.totals) else replace(block, kind="measurements")


def refuse_mixtures(block: Block, file: str) -> None:
    """Stop at taxa beside other features whose values show that they belong to another total."""
    if share_of_taxa(block.features) == 1:
        return
    step = len(block.features) // _SEEN_FEATURES + 1
    names = np.array(block.features[::step], dtype=object)
    is_one = np.array(
        [bool(ln) or is_taxon(name) for name, ln in zip(names, block.lineages[::step], strict=True)]
    )
    if min(is_one.sum(), (~is_one).sum()) < _FEWEST_OF_A_KIND:
        return
    values = block.values[:, ::step]
    values.data = np.nan_to_num(values.data)
    if _are_apart(values[:, np.flatnonzero(is_one)], values[:, np.flatnonzero(~is_one)]):
        taxa, others = (listed(map(shortened, part), 2) for part in (names[is_one], names[~is_one]))
        raise InputError(
            f"{file} mixes taxa ({taxa}) with features of another kind ({others}), and shares of their joint "
            "total would mean nothing. Put those in a file of their own, and add it with --block NAME=FILE."
        )


def _are_apart(taxa: sparse.csr_array, others: sparse.csr_array) -> bool:
    if not taxa.nnz or not others.nnz or taxa.data.min() < 0:
        return False
    if others.data.min() < 0 or (are_whole(taxa.data) and np.mean(others.data % 1 > 0) > 0.5):
        return True
    ours, theirs = taxa.sum(axis=1), others.sum(axis=1)
    if _is_constant(ours + theirs) and not _is_constant(ours):
        return False
    if _is_constant(ours) and np.median(theirs) > 0.05 * np.median(ours):
        return True
    # An unnamed remainder may be large, but not each of several features, nor beyond the largest taxon.
    sizes = [np.sort(part.sum(axis=0))[::-1] for part in (taxa, others)]
    return bool(
        sizes[1][_FEWEST_OF_A_KIND - 1] > 5 * sizes[0][0] and others.nnz > 0.7 * np.prod(others.shape)
    )


def _is_constant(totals: Array) -> bool:
    totals = totals[totals > 0]
    return len(totals) > 2 and bool(np.quantile(totals, 0.05) > 0.97 * np.quantile(totals, 0.95))
