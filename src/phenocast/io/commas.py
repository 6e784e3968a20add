"""Names that hold commas, such as "Colitis, ulcerative", in options whose values are split at commas."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from phenocast._util.keys import label_key
from phenocast.io.options import Options
from phenocast.io.sheet import Sheet
from phenocast.io.tables import as_text

_OF_COLUMNS = ("subgroups", "covariates", "features", "exclude", "categorical", "fold_columns")
_OF_THE_TARGET = ("positive", "negative", "competing")


def resolved(options: Options, sheet: Sheet, features: Sequence[str] = ()) -> Options:
    """The options with each name that the data holds whole again, and none twice."""

    def values_of(name: str | None) -> Iterator[str]:
        if column := name and sheet.lookup(name):
            yield from as_text(sheet.cells[column]).dropna().unique()

    lists = {name: rejoined(getattr(options, name), chain(sheet.names, features)) for name in _OF_COLUMNS}
    lists |= {
        name: rejoined(getattr(options, name, ()), values_of(options.target)) for name in _OF_THE_TARGET
    }
    where = {name: rejoined(pieces, values_of(name)) for name, pieces in options.where.items()}
    return options.model_copy(update={**lists, "where": where})


def rejoined(pieces: Sequence[str], known: Iterable[str]) -> tuple[str, ...]:
    """Runs of pieces that spell a known name become that name, unless each is a known name itself."""
    if len(pieces) < 2:
        return tuple(pieces)
    by_parts = {tuple(map(label_key, name.split(","))): name for name in known}
    keys, names, start = list(map(label_key, pieces)), [], 0
    longest = max(map(len, by_parts), default=1)
    while start < len(pieces):
        runs = (tuple(keys[start : start + size]) for size in range(longest, 1, -1))
        whole = (run for run in runs if run in by_parts and not all((key,) in by_parts for key in run))
        run = next(whole, None)
        names.append(by_parts[run] if run else pieces[start])
        start += len(run) if run else 1
    return tuple(dict.fromkeys(names))
