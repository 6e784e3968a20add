"""`export`: an additive model as a page for clinicians."""

from pathlib import Path
from typing import Any

import numpy as np

from phenocast._util.errors import InputError, listed, suggestion
from phenocast._util.files import outputs
from phenocast._util.keys import name_key
from phenocast.api.model import Model, Source, load
from phenocast.api.out_file import check_out_file
from phenocast.data.schema import Schema
from phenocast.io.inputs import open_sheet
from phenocast.io.tables import to_numbers
from phenocast.report.calculator.page import calculator_page
from phenocast.report.calculator.tables import Wording

_HEADINGS = ("column", "label", "unit", "low", "high", "choices")


def export(
    model: Model | str | Path,
    calculator: str | Path,
    *,
    labels: Source | None = None,
    title: str | None = None,
    population: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write an additive model of a clinical table as one offline page: a calculator and a points score.

    Parameters
    ----------
    calculator
        The HTML file to write.
    labels
        A table with the heading `column`, and any of `label`, `unit`, `low` and `high` (the values that the
        page takes) and `choices` (as in "0=female; 1=male").
    title, population
        The page's heading, and a sentence on whom the model is for.
    """
    path = Path(calculator).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"A calculator is a web page. Use --calculator {path.with_name(f'{path.name}.html')}."
        )
    check_out_file(path, [model, labels], flag="--calculator")
    saved = (model if isinstance(model, Model) else load(model)).saved
    wording = {} if labels is None else _wording(labels, saved.schema)
    page = calculator_page(saved, wording, title or "", population or "")
    with outputs([path], "export", overwrite) as (draft,):
        draft.write_text(page, encoding="utf-8", newline="\n")
    return path


def _wording(labels: Source, schema: Schema) -> dict[str, Wording]:
    sheet = open_sheet(labels)[0]
    for name in sheet.names:
        if name_key(name) not in _HEADINGS:
            raise InputError(f"{sheet.name} has a column {name!r}. {suggestion(name, _HEADINGS)}")
    names = sheet.text(sheet.find("column", "--labels")).fillna("")
    said: dict[str, Any] = {}
    for heading in _HEADINGS[1:]:
        if found := sheet.lookup(heading):
            text = sheet.text(found)
            said[heading] = text.fillna("")
            if heading in ("low", "high"):
                numbers = to_numbers(text, sheet.decimal, f"Column {found!r} of {sheet.name}")[0]
                if (wrong := text[text.notna() & np.isnan(numbers)]).size:
                    raise InputError(
                        f"Column {found!r} of {sheet.name} holds {listed(wrong)}. Give plain numbers."
                    )
                said[heading] = [None if np.isnan(number) else float(number) for number in numbers]
    known = {name_key(name): name for name in schema.names} | {name: name for name in schema.names}
    wording = {}
    for name, *values in zip(names, *said.values(), strict=True):
        if (own := known.get(name) or known.get(name_key(name))) is None:
            raise InputError(
                f"{sheet.name} names {name!r}, which is no predictor. {suggestion(name, schema.names)}"
            )
        if own in wording:
            raise InputError(f"{sheet.name} names {name!r} twice. Keep one of the rows.")
        wording[own] = Wording(**dict(zip(said, values, strict=True)))
    return wording
