"""Figures of several parts that share their rows. Sizes are in inches."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from phenocast.data.exhibits import Exhibit
from phenocast.report.marks import Palette, shortened

_PAGE, _CHARACTER, _LINE, _GAP = 7.4, 0.056, 0.135, 0.16
_INK, _STRIPE = "#222222", "#f1f3f5"
_LARGEST_Z = 1.5


def _panels(exhibit: Exhibit) -> Figure:
    table = exhibit.table
    rows = pd.Index(table[exhibit.y].unique())
    panels = list(table.groupby(exhibit.panel, sort=False))
    groups = [name for name in table[exhibit.hue].unique() if name]
    styles = Palette(Exhibit("", "", "", pd.DataFrame({"hue": groups}), hue="hue")).styles
    n_across = len(panels) if len(panels) < 6 else -(-len(panels) // 2)
    left = _label_room(rows)
    width = min((_PAGE - left) / n_across - _GAP, 2.6)
    titles = [
        textwrap.fill(str(name), int((width + 0.1) / _CHARACTER), max_lines=4, placeholder="…")
        for name, _ in panels
    ]
    above = 0.1 + _LINE * max(title.count("\n") + 1 for title in titles)
    crowding = table.groupby([exhibit.panel, exhibit.y]).size().max()
    height = len(rows) * max(0.19, 0.07 * crowding)
    cell = above + height + 0.3
    n_lines = -(-len(groups) // 4) * (groups != ["Pooled"])
    size = left + n_across * (width + _GAP), -(-len(panels) // n_across) * cell + 0.2 * n_lines
    figure = Figure(size)
    for position, (_, part) in enumerate(panels):
        down, across = divmod(position, n_across)
        axes = _add(figure, left + across * (width + _GAP), down * cell + above, width, height)
        axes.set_title(titles[position], pad=4)
        axes.set(ylim=(len(rows) - 0.5, -0.5))
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(3 if width < 1.5 else 5, steps=[1, 2, 5, 10]))
        _name_rows(axes, rows if across == 0 else [])
        stripes = np.arange(0, len(rows), 2)
        thickness = 72 * height / len(rows)
        axes.hlines(
            stripes, 0, 1, _STRIPE, linewidth=thickness, transform=axes.get_yaxis_transform(), zorder=0
        )
        _intervals(axes, exhibit, part, rows, styles)
    if n_lines:
        handles = [Line2D([], [], marker="o", markersize=5, linestyle="", **styles[name]) for name in groups]
        figure.legend(handles, map(shortened, groups), loc="lower center", ncols=4, borderaxespad=0)
    return figure


def _intervals(
    axes: Any, exhibit: Exhibit, part: pd.DataFrame, rows: pd.Index, styles: dict[Any, Any]
) -> None:
    part = part.sort_values(exhibit.hue, key=pd.Index(list(styles)).get_indexer, kind="stable")
    sharing = part.groupby(exhibit.y)[exhibit.x]
    y = rows.get_indexer(part[exhibit.y]) + 0.7 * (
        (sharing.cumcount() + 0.5) / sharing.transform("size") - 0.5
    )
    for name, marks in part.groupby(exhibit.hue, sort=False):
        colour = styles[name]["color"] if name else _INK
        axes.hlines(y[marks.index], marks[exhibit.low], marks[exhibit.high], colour, linewidth=1.1)
        axes.plot(
            marks[exhibit.x], y[marks.index], "D" if name == "Pooled" else "o", markersize=3.6, color=colour
        )
    if np.isfinite(reference := part["Reference"].iloc[0]):
        axes.axvline(reference, color="#777777", linewidth=0.7, linestyle=(0, (4, 3)), zorder=1)
        axes.update_datalim([(reference, 0)])
    axes.margins(x=0.1)


def _tracks(exhibit: Exhibit) -> Figure:
    table = exhibit.table
    left, right, top, row = _label_room(table[exhibit.y].unique()), 0.95, 0.25, 0.15
    width = _PAGE - left - right
    sizes = table.groupby(exhibit.panel, sort=False)[exhibit.x].nunique()
    gap = 0.012 * sizes.sum()
    starts = (sizes + gap).cumsum() - sizes - gap
    kinds = list(table.groupby(exhibit.hue, sort=False))
    heights = [row * part[exhibit.y].nunique() for _, part in kinds]
    figure = Figure((_PAGE, top + sum(heights) + 0.08 * len(kinds) + 0.05))
    for (kind, part), height in zip(kinds, heights, strict=True):
        axes = _add(figure, left, top, width, height)
        rows = pd.Index(part[exhibit.y].unique())
        ends = part.groupby(exhibit.y, sort=False)[exhibit.value].agg(["min", "max"])
        low, high = (-_LARGEST_Z, _LARGEST_Z) if kind == "Feature" else ends.to_numpy().T[:, :, None]
        colours = colormaps[{"Feature": "RdBu_r", "Score": "Purples"}.get(str(kind), "Greys")]
        for group, cells in part.groupby(exhibit.panel, sort=False):
            grid = (
                cells.pivot(index=exhibit.y, columns=exhibit.x, values=exhibit.value).reindex(rows).to_numpy()
            )
            shades = (grid - low) / np.maximum(high - low, 1e-9)
            box = (starts[group], starts[group] + sizes[group], len(rows) - 0.5, -0.5)
            span = {"vmin": 0, "vmax": 1} if kind == "Feature" else {"vmin": -0.1, "vmax": 1.15}
            axes.imshow(shades, colours, extent=box, aspect="auto", interpolation="none", **span)
            if kind == kinds[0][0]:
                room = max(int(width * sizes[group] / sizes.sum() / _CHARACTER), 4)
                name = group if len(group) <= room else f"{group[: room - 1]}…"
                axes.text(sum(box[:2]) / 2, -0.8, name, ha="center", va="bottom", weight="bold")
        axes.set(xlim=(0, starts.iloc[-1] + sizes.iloc[-1]), xticks=[])
        axes.spines[:].set_visible(False)
        _name_rows(axes, rows)
        if kind == "Feature":
            _colour_key(_add(figure, left + width + 0.12, top + 0.05, 0.1, min(height - 0.1, 0.9)), colours)
        for position, (least, most) in enumerate(ends.to_numpy() if kind != "Feature" else ()):
            text = f"{least:.3g} to {most:.3g}" if most >= 10 or least < 0 else f"{least:.2f} to {most:.2f}"
            axes.text(
                1.02, position, text, va="center", color="#586272", transform=axes.get_yaxis_transform()
            )
        top += height + 0.08
    return figure


def _colour_key(axes: Any, colours: Any) -> None:
    box = (0, 1, -_LARGEST_Z, _LARGEST_Z)
    axes.imshow(np.linspace(1, 0, 64)[:, None], colours, extent=box, aspect="auto", interpolation="none")
    axes.set_xticks([])
    axes.set_yticks([-1, 0, 1], ["−1 SD", "0", "+1 SD"])
    axes.tick_params(left=False, labelleft=False, labelright=True, pad=0)
    axes.spines[:].set_visible(False)


def _label_room(labels: Any) -> float:
    return max(len(shortened(label)) for label in labels) * _CHARACTER * 1.05 + 0.2


def _name_rows(axes: Any, rows: Any) -> None:
    """As plain text, which matplotlib draws several times as fast as ticks."""
    axes.set_yticks([])
    for position, name in enumerate(rows):
        axes.text(
            -0.05 / axes.bbox.width * axes.figure.dpi,
            position,
            shortened(name),
            ha="right",
            va="center",
            transform=axes.get_yaxis_transform(),
        )


def _add(figure: Figure, left: float, top: float, width: float, height: float) -> Any:
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


PLATES: dict[str, Callable[[Exhibit], Figure]] = {"panels": _panels, "tracks": _tracks}
