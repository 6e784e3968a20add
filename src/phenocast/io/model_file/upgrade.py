"""A manifest of an earlier format as one of today's. Only the JSON changes; the arrays keep their order."""

from typing import Any

import numpy as np
from scipy import sparse

from phenocast.data.blocks import TAXA

_OF_TAXA = "prevalence mean_share centre usual_known low_known low_likeness low_depth"
_OF_COLUMNS = "low median high mean spread missing level_shares"


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        _from_format_1(manifest["content"]["mapping"]["model"]["fields"])
    return manifest


def _from_format_1(model: dict[str, Any]) -> None:
    """Format 1 knew only classes, and at most one composition before the clinical columns."""
    classes, values = model.pop("classes"), model.pop("class_values")
    # It had no checksum either, but it names the classes twice.
    if classes != list(model["summary"]["mapping"]["cohort"]["mapping"]["classes"]["mapping"]):
        raise ValueError("its classes were changed")
    kind = "binary" if len(classes) == 2 else "multiclass"
    model["outcome"] = _object("outcome", kind=kind, classes=classes, values=values)

    taxa, profile = model["schema"]["fields"], model["profile"]["fields"]
    columns, blocks, summaries = taxa.pop("columns"), [], {}
    if taxa["features"]:
        no_rows = sparse.csr_array(np.empty((0, len(taxa["features"]))))
        blocks.append(_object("block", values=no_rows, **taxa))
        summaries[TAXA] = _object("profile/composition", **{key: profile[key] for key in _OF_TAXA.split()})
    model["schema"] = _object("schema", blocks=blocks, columns=columns)
    model["profile"] = _object(
        "profile",
        n_samples=profile["n_samples"],
        blocks={"mapping": summaries},
        columns=_object("profile/columns", **{key: profile[key] for key in _OF_COLUMNS.split()}),
    )


def _object(name: str, /, **fields: Any) -> dict[str, Any]:
    return {"object": name, "fields": fields}
