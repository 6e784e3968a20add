"""YAML from users, read within limits."""

from pathlib import Path
from typing import Any

import yaml

from phenocast._util.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000  # counting an alias as all that it stands for


def load_yaml(source: Path | str | bytes, what: str, loader: Any = yaml.BaseLoader) -> Any:
    """A file's or a text's content. The default loader keeps every value as text, such as the code 010."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    if len(source) > MAX_BYTES:
        raise InputError(
            f"{what} is larger than the limit of {MAX_BYTES >> 20} MiB. Check that it is the right file."
        )
    try:
        _check_size(source, what)
        return yaml.load(source, loader)
    except InputError:
        raise
    except (
        yaml.YAMLError,
        ValueError,
        LookupError,
        AttributeError,
        TypeError,
    ) as error:  # from tags and dates
        raise InputError(f"{what} is not valid YAML: {' '.join(str(error).split())}") from error


def _check_size(source: str | bytes, what: str) -> None:
    """The loader recurses, and a few aliases of aliases can stand for billions of values."""
    n_values = 0
    opened: list[tuple[str | None, int, list[int]]] = [(None, 0, [0])]  # anchor, values before, depths inside
    anchored: dict[str | None, tuple[int, int]] = {}  # values and depth
    for event in yaml.parse(source, yaml.CBaseLoader):
        size, depth = 1, 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, n_values, [0]))
            anchored[event.anchor] = MAX_VALUES + 1, 0  # an alias inside what it names has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, depths = opened.pop()
            depth = max(depths) + 1
            anchored[anchor] = n_values - before, depth
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchored.get(event.anchor, (1, 0))
        opened[-1][2].append(depth)
        n_values += size
        if len(opened) - 1 + depth > MAX_DEPTH or n_values > MAX_VALUES:
            raise InputError(
                f"{what} is nested more than {MAX_DEPTH} deep or holds more than {MAX_VALUES:,} values, the "
                "limits. Check that it is the right file."
            )
