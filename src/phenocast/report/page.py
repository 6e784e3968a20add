"""report.html and the figures/ folder."""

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
from phenocast.report.conclusion import verdict
from phenocast.report.content import ReportContent
from phenocast.report.methods import AUTHORS_ITEMS, methods_paragraph, tripod_items

# The assessment's exhibits by the start of their names; the rest go under Performance.
_SECTION_OF = {"operating": "threshold", "subgroup": "subgroups", "batches": "subgroups", "cohort": "cohort"}
_NOT_SETTINGS = ("table", "metadata", "taxonomy", "where")  # paths and row filters could hold ids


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


def write_report(content: ReportContent, folder: str | Path) -> None:
    """Write report.html, and under figures/ each exhibit's numbers as CSV and each figure as SVG."""
    figures = Path(folder, "figures")
    figures.mkdir(parents=True, exist_ok=True)
    exhibits: dict[str, list[Exhibit]] = {
        "performance": [],
        "threshold": [],
        "audit": list(content.audit_exhibits),
        "subgroups": [],
        "features": list(content.explanations),
        "recipe": list(content.recipe_exhibits),
        "cohort": [],
    }
    for exhibit in content.assessment.exhibits:
        starts = (section for start, section in _SECTION_OF.items() if exhibit.name.startswith(start))
        exhibits[next(starts, "performance")].append(exhibit)
    sections: dict[str, list[list[Shown]]] = {section: [] for section in exhibits}  # rows of one or two
    for section, shown in _save(exhibits, figures):
        rows = sections[section]
        if rows and len(rows[-1]) == 1 and rows[-1][0].narrow and shown.narrow:
            rows[-1].append(shown)
        else:
            rows.append([shown])

    script = _asset("slider.js")
    page = _template("report.html").render(
        **_overview(content),
        sections=sections,
        slider=_slider(content, exhibits["threshold"]),
        methods=methods_paragraph(content),
        tripod=tripod_items(content),
        authors_items=AUTHORS_ITEMS,
        settings=list(_settings(content.config)),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    Path(folder, "report.html").write_text(page, encoding="utf-8", newline="\n")


def notebook_summary(content: ReportContent) -> str:
    """The verdict, main metrics and findings as an HTML fragment with no script or style sheet."""
    return _template("notebook.html").render(**_overview(content))


def _overview(content: ReportContent) -> dict[str, Any]:
    assessment = content.assessment
    scoring, metrics = assessment.winner.scoring, assessment.winner.metrics
    headline = {scoring.name: assessment.corrected}
    if (basis := assessment.headline.basis) != "pooled":
        batch = content.cohort.roles.batch or "batch"
        where = f"within each {batch}" if basis == "within" else f"in a new {batch}"
        headline = {
            f"{scoring.name} {where}": assessment.headline.score,
            f"Pooled {scoring.name}": assessment.corrected,
        }
    headline |= {scoring.metrics[name].title: metrics[name] for name in assessment.view.headline}
    return {  # leaks and a lack of signal are told by the verdict
        "content": content,
        "cohort": content.cohort,
        "summary": assessment.summary,
        "verdict": verdict(content),
        "headline": headline,
        "findings": [f for f in content.ranked_findings if f.severity != "leak" and f.code != "no-signal"],
    }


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
            yield section, Shown(exhibit, stem, n_tables, cells(exhibit.table))
        else:
            n_figures += 1
            svg, width = draw(exhibit)
            (folder / f"{stem}.svg").write_bytes(svg)
            yield section, Shown(exhibit, stem, n_figures, image=base64.b64encode(svg).decode(), width=width)


def _slider(content: ReportContent, operating_points: list[Exhibit]) -> dict[str, Any] | None:
    if not operating_points:
        return None
    points = operating_points[0].table
    return {
        "points": points.round(6).to_numpy().tolist(),
        "start": int((points["Threshold"] - content.assessment.threshold).abs().argmin()),
        "prevalence": content.assessment.view.called.prevalence,
    }


def _settings(config: Any, prefix: str = "") -> Iterable[tuple[str, str]]:
    """The settings that are set, as flat names and values."""
    for name, value in config.items():
        if not prefix and name in _NOT_SETTINGS:
            continue
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple):
            yield from [(f"{prefix}{name}", ", ".join(map(str, value)))] if value else []
        elif value is not None:
            yield f"{prefix}{name}", str(value)


def _flags_as_code(text: str) -> Markup:
    """Escaped text in which options such as --exclude are set as code, and never broken at a hyphen."""
    return Markup(re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"<code>\g<0></code>", str(escape(text))))


def _asset(name: str) -> str:
    return files("phenocast.report").joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["flags"] = _flags_as_code
    return environment.from_string(_asset(name))
