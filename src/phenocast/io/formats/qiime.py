"""QIIME 2: artifacts, which are zip archives around a BIOM table or a taxonomy, and metadata files."""

import csv
import re
from dataclasses import replace

from phenocast._util.errors import InputError
from phenocast._util.wording import counted
from phenocast.io.tables import Source, Table, read_table
from phenocast.io.tables.delimited import decode

_DESCRIPTION = re.compile(r"[^/]+/metadata\.yaml")
_PAYLOAD = re.compile(r"[^/]+/data/(feature-table\.biom|taxonomy\.tsv|metadata\.tsv)")
_ID_HEADER = re.compile(
    rb'^[" ]*(?P<id>(?i:id|(sample|feature)[ -]?id)|#Sample ?ID|sample_name)[" ]*(?P<separator>[\t,;])', re.M
)
_COMMENT = re.compile(rb' *"?#')
_HEADER_BYTES = 5000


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


def read_metadata(source: Source) -> Table | None:
    """A file with one of QIIME's id headers, in which any other line that starts with # is a comment."""
    start = (
        source.data[:_HEADER_BYTES].replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xef\xbb\xbf\xff\xfe")
    )
    if source.is_zip or start.startswith(b"PAR1"):
        return None
    if re.search(rb'[\t,;][" ]*#q2:types', start):
        raise InputError(
            f"{source.name} has #q2:types outside its first column. Put the ids first, for QIIME 2."
        )
    if not _ID_HEADER.search(start) or b"#" not in source.data:
        return None
    data = decode(source)
    if (header := _ID_HEADER.search(data)) is None:
        return None
    above = data[: header.start()].split(b"\n")
    first, *lines = data[header.start() :].split(b"\n")
    rows, comments, is_quoted = [], [], False
    for line in lines:
        if not is_quoted and _COMMENT.match(line):
            comments.append(line)
        else:
            rows.append(line)
            is_quoted ^= line.count(b'"') % 2 == 1
    types = next((line for line in comments if b"#q2:types" in line[:12]), None)
    # Clinics call a column "id" too, and may write their ids as #12.
    is_sure = types or (header["id"].lower() != b"id" and len(comments) < sum(map(bool, rows)))
    if not is_sure or (not types and any(_is_full(line, first, header["separator"]) for line in above)):
        return None
    table = read_table(replace(source, data=b"\n".join([first, *rows])))
    if skipped := len(comments) - bool(types):
        table.notes.append(f"Skipped {counted(skipped, 'row')} that QIIME 2 takes for comments.")
    kinds = next(csv.reader([(types or b"").decode()[:100_000]], delimiter=header["separator"].decode()), [])
    declared = [
        i for i, kind in enumerate(kinds[: len(table.names)]) if kind.strip().lower() == "categorical"
    ]
    return replace(table, load=lambda: table.grid.astype(dict.fromkeys(declared, "category")))


def _is_full(line: bytes, header: bytes, separator: bytes) -> bool:
    """Whether a line above the header could be a row of the table."""
    return not _COMMENT.match(line) and line.rstrip(separator).count(separator) >= header.count(separator)
