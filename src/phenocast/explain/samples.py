"""The main reasons for each sample's score, in words."""

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.data.schema import Schema
from phenocast.explain.attribution import explainer, raw_score
from phenocast.explain.features import feature_labels, in_proportions, value_text
from phenocast.forms.base import Form

_BLOCK_CELLS = 1 << 22


def reasons(form: Form, X: Matrix, background: Array, schema: Schema, top: int = 3) -> list[str]:
    """For each row, the features that moved its score most. `background` comes from `typical_row`.

    The score is the model's own or, with three or more classes, that of the row's likeliest.
    """
    ready = explainer(raw_score(form)[0], X.shape[1], seed=0)
    kept = schema.is_users[ready.columns]
    columns = ready.columns[kept]
    labels = feature_labels(schema, columns)
    step = max(_BLOCK_CELLS // X.shape[1], 1)

    def phrase(place: int, value: float, contribution: float) -> str:
        own, typical = (value_text(schema, columns[place], x) for x in (value, background[0, columns[place]]))
        verb = "raised" if contribution > 0 else "lowered"
        return f"{verb} by {labels[place]}: {own} ({'typical' if own == typical else f'typically {typical}'})"

    sentences = []
    for first in range(0, X.shape[0], step):
        rows = in_proportions(X[first : first + step], schema)
        contributions = ready.contributions(rows, background)[0][:, kept]
        outputs = form.apply(rows)[:, : contributions.shape[2]].argmax(axis=1)
        for values, by_output, output in zip(dense(rows[:, columns]), contributions, outputs, strict=True):
            moves = by_output[:, output]
            # Rounding keeps the last bits of a sum from deciding between equal contributions.
            sizes = np.abs(moves).round(12)
            places = [place for place in np.argsort(-sizes, kind="stable")[:top] if sizes[place]]
            sentences.append("; ".join(phrase(place, values[place], moves[place]) for place in places))
    return sentences
