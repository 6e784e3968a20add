"""What every page is made of: its templates, its exhibits and its settings."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from phenocast.data.exhibits import Exhibit
from phenocast.io.tables.writing import write_table
from phenocast.report.cells import Cells, cells

# Paths and row filters could hold ids.
_NOT_SETTINGS = ("table", "metadata", "taxonomy", "taxon_map", "block", "atlas", "where")


@dataclass(frozen=True)
class Shown:
    """An exhibit on the page: a figure, or else a table."""

    exhibit: Exhibit
    stem: str
    number: int
    table: Cells | None = None
    image: str = ""  # base64 SVG
    width: float = 0.0  # inches

    @property
    def narrow(self) -> bool:
        """Whether it fits half of the page."""
        if self.table is None:
            return self.width < 4.1
        columns = zip(self.table.headings, *self.table.rows, strict=True)
        return sum(3 + max(len(cell.text + cell.interval) for cell in column) for column in columns) < 64


def laid_out(exhibits: dict[str, list[Exhibit]], folder: str | Path) -> dict[str, list[list[Shown]]]:
    """Each section's exhibits in rows of one or two. Their numbers and drawings are saved under figures/."""
    figures = Path(folder, "figures")
    figures.mkdir(parents=True, exist_ok=True)
    sections: dict[str, list[list[Shown]]] = {section: [] for section in exhibits}
    for section, shown in _save(exhibits, figures):
        rows = sections[section]
        if rows and len(rows[-1]) == 1 and rows[-1][0].narrow and shown.narrow:
            rows[-1].append(shown)
        else:
            rows.append([shown])
    return sections


def _save(exhibits: dict[str, list[Exhibit]], folder: Path) -> Iterator[tuple[str, Shown]]:
    from phenocast.report.figures import draw  # matplotlib is slow to import, and notebooks do without it

    stems: set[str] = set()
    n_tables = n_figures = 0
    for section, exhibit in ((section, one) for section, some in exhibits.items() for one in some):
        if exhibit.table.empty:
            continue
        stem = re.sub(r"[^a-z0-9]+", "-", exhibit.name.lower()).strip("-")
        stem += f"-{len(stems)}" * (stem in stems)
        stems.add(stem)
        write_table(exhibit.table, folder / f"{stem}.csv")
        if exhibit.kind == "table":
            n_tables += section != "threshold"
            yield section, Shown(exhibit, stem, n_tables, cells(exhibit.table, exhibit.is_whole))
        else:
            n_figures += 1
            svg, width = draw(exhibit)
            (folder / f"{stem}.svg").write_bytes(svg)
            yield section, Shown(exhibit, stem, n_figures, image=base64.b64encode(svg).decode(), width=width)


def settings_of(config: Any, prefix: str = "") -> Iterable[tuple[str, str]]:
    """The settings that are set, as flat names and values."""
    for name, value in config.items():
        if not prefix and name in _NOT_SETTINGS:
            continue
        if isinstance(value, dict):
            yield from settings_of(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple):
            yield from [(f"{prefix}{name}", ", ".join(map(str, value)))] if value else []
        elif value is not None:
            yield f"{prefix}{name}", str(value)


def _flags_as_code(text: str) -> Markup:
    """Escaped text in which options such as --exclude are set as code, and never broken at a hyphen."""
    return Markup(re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"<code>\g<0></code>", str(escape(text))))


def asset(name: str) -> str:
    return files("phenocast.report").joinpath("templates", name).read_text(encoding="utf-8")


def script_hash(script: str) -> str:
    """For a page's content security policy, under which no other script runs."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["flags"] = _flags_as_code
    return environment.get_template(name)
