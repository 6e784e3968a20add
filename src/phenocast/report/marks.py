"""How each kind of exhibit is drawn on one set of axes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from phenocast._util.arrays import Array
from phenocast.data.exhibits import Exhibit

# Okabe and Ito's colours, which stay distinct in colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
_DASHES = ("-", "--", ":", "-.")
_GREY = "#999999"
# Some names mean the same in every figure, so they always get the same colour.
_FIXED = {"Treat all": _GREY, "Treat none": "#222222", "No single direction": _GREY, "Absent": _GREY}
_FIXED["No finding"] = _GREY
_BY_PREFIX = {"Higher points": _COLOURS[1], "Lower points": _COLOURS[0]}
_SHADES = 7
_LONGEST_LABEL = 52


def shortened(label: object) -> str:
    text, most = str(label), _LONGEST_LABEL
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def has_rows(exhibit: Exhibit) -> bool:
    """Whether `y` names rows, so that values run from left to right."""
    if exhibit.kind == "scatter":
        return exhibit.table[exhibit.y].dtype.kind not in "biuf"
    return exhibit.kind in ("bar", "interval", "heatmap")


class Palette:
    """A style for each value of `hue`. Numbers get only a few shades, which keeps files small."""

    def __init__(self, exhibit: Exhibit) -> None:
        self.hue, self.as_lines = exhibit.hue, exhibit.kind == "line"
        self.styles: dict[Any, dict[str, Any]] = {}
        self.span: tuple[float, float] | None = None
        if not self.hue:
            return
        values = exhibit.table[self.hue]
        if exhibit.kind == "scatter" and values.dtype.kind in "iuf":
            self.span = values.min(), values.max()
            shades = colormaps["plasma"](np.linspace(0.05, 0.8, _SHADES))
            self.styles = {-1: {"color": _GREY}} | {i: {"color": tuple(c)} for i, c in enumerate(shades)}
            return
        free = 0
        for name in values.map(str).unique():
            colour = _FIXED.get(name) or _BY_PREFIX.get(" ".join(name.split()[:2]))
            self.styles[name] = {"color": colour or _COLOURS[free % len(_COLOURS)]}
            if self.as_lines:
                dashes = _DASHES[free // len(_COLOURS) % len(_DASHES)]
                self.styles[name] |= {"linewidth": 0.9} if colour else {"linestyle": dashes}
            free += colour is None

    def split(self, table: pd.DataFrame) -> Iterator[tuple[Array, dict[str, Any]]]:
        """Each style, with which rows have it."""
        if not self.hue:
            yield np.ones(len(table), dtype=bool), {"color": _COLOURS[0]}
            return
        if self.span:
            low, high = self.span
            keys = ((table[self.hue] - low) / ((high - low) or 1) * (_SHADES - 1)).round().fillna(-1)
        else:
            keys = table[self.hue].map(str)
        for key, style in self.styles.items():
            if (rows := (keys == key).to_numpy()).any():
                yield rows, style

    def legend(self) -> tuple[list[Any], list[str]]:
        named = self.styles
        if self.span:
            if not np.isfinite(self.span[0]):
                return [], []
            low, high = ("low", "high") if self.span == (0, 1) else (f"{end:.3g}" for end in self.span)
            name = self.hue.partition(" (")[0]
            named = {f"{name}: {low}": named[0], f"{name}: {high}": named[_SHADES - 1]}
        marker = {} if self.as_lines else {"marker": "o", "markersize": 5, "linestyle": ""}
        return [Line2D([], [], **style, **marker) for style in named.values()], [shortened(n) for n in named]


def _line(axes: Any, exhibit: Exhibit, table: pd.DataFrame, palette: Palette) -> None:
    for rows, style in palette.split(table):
        part = table[rows]
        x = part[exhibit.x].to_numpy()
        axes.plot(x, part[exhibit.y].to_numpy(), marker="o" * (len(part) <= 12), markersize=3, **style)
        if exhibit.low:
            band = part[exhibit.low].to_numpy(), part[exhibit.high].to_numpy()
            axes.fill_between(x, *band, color=style["color"], alpha=0.13, linewidth=0)


def _scatter(axes: Any, exhibit: Exhibit, table: pd.DataFrame, palette: Palette) -> None:
    if has_rows(exhibit):
        y = _rows(axes, table[exhibit.y]) + np.random.default_rng(0).triangular(-0.42, 0, 0.42, len(table))
    else:
        y = table[exhibit.y].to_numpy()
    dots = {"markersize": 2.4 if len(table) > 100 else 3.5, "markeredgewidth": 0, "alpha": 0.75}
    for rows, style in palette.split(table):
        axes.plot(table[exhibit.x].to_numpy()[rows], y[rows], "o", **dots, **style)


def _bar(axes: Any, exhibit: Exhibit, table: pd.DataFrame, palette: Palette) -> None:
    y, thickness = _dodged(axes, table[exhibit.y])
    x = np.nan_to_num(table[exhibit.x].to_numpy(dtype=float))
    corners = np.stack(
        [np.outer(x, [0, 1, 1, 0]), y[:, None] + np.outer(thickness, [-1, -1, 1, 1]) / 2], axis=2
    )
    for rows, style in palette.split(table):
        bars = PolyCollection(corners[rows], linewidth=0, **style)
        bars.sticky_edges.x.append(0)
        axes.add_collection(bars)
    axes.autoscale_view(scaley=False)
    if exhibit.low:
        axes.hlines(y, table[exhibit.low], table[exhibit.high], color="#222222", linewidth=0.7)


def _interval(axes: Any, exhibit: Exhibit, table: pd.DataFrame, palette: Palette) -> None:
    y, _ = _dodged(axes, table[exhibit.y])
    for rows, style in palette.split(table):
        part = table[rows]
        if exhibit.low:
            axes.hlines(y[rows], part[exhibit.low], part[exhibit.high], linewidth=1.1, **style)
        axes.plot(part[exhibit.x].to_numpy(), y[rows], "o", markersize=4.5, **style)


def _heatmap(axes: Any, exhibit: Exhibit, table: pd.DataFrame, palette: Palette) -> Any:
    y, (x, names) = _rows(axes, table[exhibit.y]), pd.factorize(table[exhibit.x])
    values = table[exhibit.value].to_numpy(dtype=float)
    grid = np.full((y.max() + 1, len(names)), np.nan)
    grid[y, x] = values
    known = np.isfinite(values)
    low, high = (
        (0.5, 1)
        if exhibit.value == "AUROC"
        else (values[known].min(initial=0), values[known].max(initial=1e-9))
    )
    edges = (np.arange(size + 1) - 0.5 for size in grid.shape[::-1])
    mesh = axes.pcolormesh(*edges, grid, cmap="Blues", vmin=low, vmax=high, edgecolors="white", linewidth=0.5)
    labels = [shortened(name) for name in names]
    inches = axes.get_position().width * axes.figure.get_figwidth()
    crowded = max(map(len, labels)) * 0.058 + 0.05 > inches / len(labels)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(labels)), labels, **slant)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(labels) <= 15:
        for column, row, value in zip(x[known], y[known], values[known], strict=True):
            text = f"{value:,.0f}" if high > 5 else f"{value:.3f}" if 0 < value < 0.01 else f"{value:.2f}"
            colour = "white" if value - low > 0.55 * (high - low) else "#222222"
            axes.text(column, row, text, ha="center", va="center", color=colour)
    return mesh


def _image(axes: Any, exhibit: Exhibit, table: pd.DataFrame, palette: Palette) -> Any:
    x, y = (table[name].to_numpy(dtype=int) for name in (exhibit.x, exhibit.y))
    pixels = np.full([max(exhibit.table[exhibit.x].max(), exhibit.table[exhibit.y].max()) + 1] * 2, np.nan)
    pixels[y, x] = table[exhibit.value]
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    values = exhibit.table[exhibit.value]
    return axes.imshow(pixels, vmin=values.min(), vmax=values.max(), interpolation="none")


def _rows(axes: Any, labels: pd.Series) -> Array:
    """Label the rows from the top, in the table's order, and return each entry's row."""
    rows, names = pd.factorize(labels, use_na_sentinel=False)
    axes.set_yticks(range(len(names)), [shortened(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return rows


def _dodged(axes: Any, labels: pd.Series) -> tuple[Array, Array]:
    """Positions and thicknesses that set a row's entries side by side."""
    rows = _rows(axes, labels)
    sharing, place = np.bincount(rows)[rows], pd.Series(rows).groupby(rows).cumcount().to_numpy()
    return rows + 0.75 * ((place + 0.5) / sharing - 0.5), 0.75 / sharing


MARKS: dict[str, Callable[[Any, Exhibit, pd.DataFrame, Palette], Any]] = {
    "line": _line,
    "scatter": _scatter,
    "bar": _bar,
    "interval": _interval,
    "heatmap": _heatmap,
    "image": _image,
}
