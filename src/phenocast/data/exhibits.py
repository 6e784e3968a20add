"""A figure or table described by its numbers, for the report to draw."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class Exhibit:
    """Tidy numbers and how to show them. The table is saved beside the figure, so it holds no ids.

    `x`, `y`, `hue`, `low`, `high`, `value` and `panel` name columns, and those names label the axes.

    | kind | draws |
    |---|---|
    | `line` | `y` against `x`, a line per `hue`, with a band from `low` to `high` |
    | `scatter` | `y` against `x`, coloured by a text or numeric `hue` |
    | `bar` | a horizontal bar of length `x` for each text `y`, coloured by `hue` |
    | `interval` | a point at `x` with whiskers from `low` to `high` for each text `y`, by `hue` |
    | `heatmap` | `value` on a grid of text `x` and `y` |
    | `image` | `value` at integer pixel positions `x` and `y` |
    | `panels` | an `interval` plot for each `panel`, all with the same rows, and a line at "Reference" |
    | `tracks` | a heat map with a block of columns for each `panel`, and of rows for each `hue` |
    | `table` | the table itself |

    With `panel`, each of that column's values gets its own small plot.
    """

    name: str  # the file stem under figures/
    title: str
    caption: str
    table: pd.DataFrame
    kind: Literal["line", "scatter", "bar", "interval", "heatmap", "image", "panels", "tracks", "table"] = (
        "table"
    )
    x: str = ""
    y: str = ""
    hue: str = ""
    low: str = ""
    high: str = ""
    value: str = ""
    panel: str = ""
    log_x: bool = False
    diagonal: bool = False  # draw y = x for reference
    reference: float | None = None  # draw a line across the value axis here
    y_range: tuple[float, float] | None = None
    is_whole: bool = False  # a table that is no use in part, so the page shows more of its rows
