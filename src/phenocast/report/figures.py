"""Exhibits as SVG figures, one journal column wide where they fit. Text stays text, so it can be edited.

Margins are worked out from the labels' lengths, as matplotlib's layout passes would double the time.
"""

import io
import re
import textwrap
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from phenocast.data.exhibits import Exhibit
from phenocast.report.marks import MARKS, Palette, has_rows, shortened
from phenocast.report.plates import PLATES

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "phenocast",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
}
# All in inches.
_COLUMN, _CHARACTER, _LINE, _AXIS = 3.5, 0.058, 0.17, 0.62
_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


class Drawing(NamedTuple):
    svg: bytes
    width: float  # inches


def draw(exhibit: Exhibit) -> Drawing:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's fonts draw the text, not matplotlib's
        figure = PLATES.get(exhibit.kind, _figure)(_printable(exhibit))
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Drawing(svg.getvalue(), float(figure.get_figwidth()))


def _printable(exhibit: Exhibit) -> Exhibit:
    def clean(value: Any) -> Any:
        return _NOT_XML.sub(" ", value) if isinstance(value, str) else value

    table = exhibit.table.rename(columns=clean)
    text = {name: values.map(clean) for name, values in table.items() if values.dtype.kind == "O"}
    names: dict[str, Any] = {
        role: clean(getattr(exhibit, role)) for role in ("x", "y", "hue", "value", "panel")
    }
    return replace(exhibit, table=table.assign(**text), **names)


def _figure(exhibit: Exhibit) -> Figure:
    table, palette = exhibit.table, Palette(exhibit)
    panels = list(table.groupby(exhibit.panel, sort=False)) if exhibit.panel else [("", table)]
    n_across = min(len(panels), 2 if has_rows(exhibit) or len(panels) == 4 else 3)
    n_down = -(-len(panels) // n_across)

    left, below, width, height = _frame(exhibit, [part for _, part in panels])
    if len(panels) > 1 and not has_rows(exhibit):
        width, height = (1.65, 1.4) if n_across == 3 else (2.4, 1.9)
    per_line = int((width + 0.3) / _CHARACTER)
    titles = [textwrap.fill(shortened(title), per_line, max_lines=2, placeholder="…") for title, _ in panels]
    above = 0.12 + _LINE * max(len(title.splitlines()) for title in titles)
    right = 0.75 if exhibit.kind == "image" or _needs_colour_bar(exhibit) else 0.15
    cell_width, cell_height = left + width + right, below + height + above
    total_width = n_across * cell_width

    handles, labels = palette.legend()
    longest = max(map(len, labels), default=0) * _CHARACTER + 0.45
    per_row = int(np.clip((total_width - 0.2) // longest, 1, max(len(labels), 1)))
    n_lines = -(-len(labels) // per_row)
    footer = n_lines * _LINE + 0.05
    total_height = n_down * cell_height + footer

    figure = Figure((total_width, total_height))
    for position, (_, part) in enumerate(panels):
        down, across = divmod(position, n_across)
        x, y = across * cell_width + left, total_height - down * cell_height - above - height
        axes = figure.add_axes(
            (x / total_width, y / total_height, width / total_width, height / total_height)
        )
        axes.xaxis.set_major_locator(MaxNLocator(4 if width < 2 else 6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4 if height < 2 else 6, steps=[1, 2, 5, 10]))
        if exhibit.kind == "line" and part[exhibit.x].dtype.kind in "iu":
            axes.xaxis.get_major_locator().set_params(integer=True)
        coloured = MARKS[exhibit.kind](axes, exhibit, part, palette)
        _finish(axes, exhibit, titles[position], first=across == 0)
        # Fixed positions spare matplotlib from measuring every tick label.
        axes.xaxis.set_label_coords(0.5, (0.17 - below) / height)
        axes.yaxis.set_label_coords((0.15 - left) / width, 0.5)
        if right > 0.5:
            box = (
                (x + width + 0.08) / total_width,
                y / total_height,
                0.1 / total_width,
                height / total_height,
            )
            figure.colorbar(coloured, figure.add_axes(box), label=exhibit.value)
    if labels:
        figure.legend(
            handles,
            labels,
            loc="lower center",
            ncols=-(-len(labels) // n_lines),
            borderaxespad=0.1,
            handlelength=1.4,
        )
    return figure


def _frame(exhibit: Exhibit, parts: list[pd.DataFrame]) -> tuple[float, float, float, float]:
    """One plot's left and lower margins, width and height."""

    def room(name: str) -> float:
        return max(len(shortened(value)) for value in exhibit.table[name].unique()) * _CHARACTER + 0.2

    if exhibit.kind == "image":
        return 0.15, 0.15, 2.6, 2.6
    if not has_rows(exhibit):
        return _AXIS, 0.45, _COLUMN - _AXIS - 0.15, 2.45
    n_rows = max(part[exhibit.y].nunique() for part in parts)
    if exhibit.kind == "heatmap":
        n_columns = exhibit.table[exhibit.x].nunique()
        left = room(exhibit.y) + 0.2
        width = (
            float(np.clip(0.36 * n_columns, _COLUMN - left - 0.15, 5.5))
            if left < 1.8
            else 0.36 * max(n_columns, 4)
        )
        slanted = room(exhibit.x) - 0.15 > width / n_columns
        below = 0.3 + 0.72 * room(exhibit.x) if slanted else 0.45
        return left, below, min(width, 5.5), float(np.clip(0.24 * n_rows, min(0.6 * n_rows, 2.2), 8))
    crowding = (
        max(part.groupby(exhibit.y).size().max() for part in parts) if exhibit.kind != "scatter" else 1.4
    )
    row = _LINE * max(1, 0.6 * crowding, 1.4 * (exhibit.kind != "bar"))
    left = room(exhibit.y)
    return (
        left,
        0.45,
        max(_COLUMN - left - 0.15, 2.0, 0.92 * len(exhibit.x) * _CHARACTER),
        max(n_rows, 3) * row,
    )


def _needs_colour_bar(exhibit: Exhibit) -> bool:
    """A heatmap prints its values, unless there are too many."""
    return exhibit.kind == "heatmap" and exhibit.table[exhibit.x].nunique() > 15


def _finish(axes: Any, exhibit: Exhibit, title: str, first: bool) -> None:
    if title:
        axes.set_title(title)
    if exhibit.kind == "image":
        return
    axes.set_xlabel(exhibit.x, va="top")
    if first and (exhibit.kind == "heatmap" or not has_rows(exhibit)):
        axes.set_ylabel(exhibit.y)
    guide = {"color": "#777777", "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1}
    if exhibit.reference is not None and np.isfinite(exhibit.reference):
        (axes.axvline if has_rows(exhibit) else axes.axhline)(exhibit.reference, **guide)
    if exhibit.y_range:
        low, high = exhibit.y_range
        limits = (low - 0.01 * (high - low), high + 0.01 * (high - low))
        (axes.set_xlim if has_rows(exhibit) else axes.set_ylim)(limits)
        if exhibit.diagonal:
            axes.set_xlim(limits)
    if exhibit.diagonal:
        axes.axline((0, 0), slope=1, **guide)
    if exhibit.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
