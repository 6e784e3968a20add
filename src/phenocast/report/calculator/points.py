"""A points score: the calculator's tables, coarse enough to print and add up by hand."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from phenocast._util.arrays import Array
from phenocast.report.calculator.tables import Input, Tables

_WIDEST = 100  # points, for the strongest predictor
_SLACK = 2  # points, by which a straight line between two rows may miss
_MOST_ROWS = 14


class Card(NamedTuple):
    title: str
    rows: list[tuple[str, list[int]]]  # a value, and its points for each score


class Points(NamedTuple):
    cards: list[Card]
    totals: list[Array]  # for each score
    predictions: Array  # totals x outputs


def points_score(tables: Tables) -> Points:
    widest = np.max([np.ptp(_rows(each, np.inf)[1], axis=0) for each in tables.inputs], axis=0)
    shown = [_rows(each, widest * _SLACK / _WIDEST) for each in tables.inputs]
    floors = [adds.min(axis=0) for _, adds in shown]
    per_point = np.maximum(np.max([np.ptp(adds, axis=0) for _, adds in shown], axis=0), 1e-12) / _WIDEST
    cards, most = [], np.zeros(len(per_point))
    for each, (texts, adds), floor in zip(tables.inputs, shown, floors, strict=True):
        points = np.round((adds - floor) / per_point).astype(int)
        most += points.max(axis=0)
        title = each.label + f" ({each.unit})" * bool(each.unit)
        cards.append(Card(title, list(zip(texts, points.tolist(), strict=True))))
    locator = MaxNLocator(30 if len(most) == 1 else 12, steps=[1, 2, 2.5, 5, 10], integer=True)
    totals = [locator.tick_values(0, max(top, 1)) for top in most]
    grid = np.stack(np.meshgrid(*totals, indexing="ij"), axis=-1)
    scores = tables.start + sum(floors) + grid * per_point
    return Points(cards, totals, tables.predict(scores.reshape(-1, len(most))).reshape(*grid.shape[:-1], -1))


def shown_value(value: float, is_date: bool, digits: int = 6) -> str:
    return (
        str(np.datetime64(round(value), "D"))
        if is_date
        else np.format_float_positional(value, digits, fractional=False, trim="-")
    )


def _rows(each: Input, slack: Array | float) -> tuple[list[str], Array]:
    def at(values: Array) -> Array:
        return np.column_stack([np.interp(values, each.values, column) for column in each.adds.T])

    texts, adds = list(each.choices.values()), each.adds
    if not each.choices:
        low, high = np.clip(each.usual, each.values[0], each.values[-1])
        low, high = (low, high) if low < high else each.values[[0, -1]]
        whole = bool(low.is_integer() and high.is_integer())
        locator = MaxNLocator(8, steps=[1, 2, 5, 10], integer=whole)
        ticks = np.asarray(locator.tick_values(low, high))
        ticks = np.unique(np.clip(ticks.round(12), each.values[0], each.values[-1]))
        while 1 < len(ticks) < _MOST_ROWS:  # a sharp bend gets a further row
            between = np.concatenate([locator.tick_values(a, b) for a, b in pairwise(ticks)]).round(12)
            between = between[(between > ticks[0]) & (between < ticks[-1])]
            lines = np.column_stack([np.interp(between, ticks, column) for column in at(ticks).T])
            misses = (np.abs(lines - at(between)) / np.maximum(slack, 1e-12)).max(axis=1)
            if misses.max(initial=0) <= 1:
                break
            ticks = np.union1d(ticks, between[misses.argmax()])
        texts = [shown_value(tick, each.type == "date") for tick in ticks]
        adds = at(ticks)
    return (texts, adds) if each.unknown is None else ([*texts, "not known"], np.vstack([adds, each.unknown]))
