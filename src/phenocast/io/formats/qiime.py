"""QIIME 2 artifacts: a zip archive around a BIOM table or a taxonomy."""

import re

from phenocast._util.errors import InputError
from phenocast.io.tables import Source

_DESCRIPTION = re.compile(r"[^/]+/metadata\.yaml")
_PAYLOAD = re.compile(r"[^/]+/data/(feature-table\.biom|taxonomy\.tsv|metadata\.tsv)")


def is_artifact(source: Source) -> bool:
    return source.is_zip and any(map(_DESCRIPTION.fullmatch, source.listing()))


def payload(source: Source) -> Source:
    paths = source.listing()
    if wanted := list(filter(_PAYLOAD.fullmatch, paths)):
        return next(source.members(wanted))
    description = next(source.members(list(filter(_DESCRIPTION.fullmatch, paths))))
    kind = re.search(r"^type: *(.*)", description.data.decode(errors="replace"), re.M)
    raise InputError(
        f"{source.name} is a QIIME 2 artifact of type {kind[1] if kind else 'unknown'}. Give the "
        "FeatureTable[Frequency] as the table and the FeatureData[Taxonomy] as --taxonomy."
    )
