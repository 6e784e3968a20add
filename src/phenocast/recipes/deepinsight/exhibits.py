"""DeepInsight's figures: the ordination, sample images, and class activation maps traced back to taxa."""

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.exhibits import Exhibit
from phenocast.models.convolution import ConvolutionalClassifier
from phenocast.recipes.base import Fitted
from phenocast.steps.image import FeatureImage
from phenocast.steps.sphere import PrincipalGeodesics

_MOST_POINTS = 2000
_MAPPED_PIXELS = 1 << 20  # over the samples whose activation maps are averaged
_MOST_SIDE = 56  # larger images are shown in blocks


def image_exhibits(image: FeatureImage, network: ConvolutionalClassifier, fitted: Fitted) -> list[Exhibit]:
    classes, y = fitted.cohort.classes, fitted.cohort.y
    shuffled = np.random.default_rng(fitted.plan.seed).permutation(len(y))
    by_class = [shuffled[y[shuffled] == code][: _MAPPED_PIXELS // image.size**2] for code in range(2)]
    samples = {
        f"One {name} sample": image.images(fitted.X[rows[:1]])[0]
        for name, rows in zip(classes, by_class, strict=True)
    }
    evidence = [
        network.network_.activation_maps(image.transform(fitted.X[rows])).mean(axis=0) for rows in by_class
    ]
    maps = {classes[0]: _unit(-evidence[0]), classes[1]: _unit(evidence[1])}
    return [
        _ordination(fitted, shuffled[:_MOST_POINTS]),
        _pictures(
            "sample-images",
            "Samples as the network sees them",
            "Each pixel shows the scaled abundance of the taxa placed on it.",
            samples,
        ),
        _pictures(
            "activation-maps",
            "Class activation maps",
            "Where the final network finds evidence for each class, averaged over training samples "
            "of that class.",
            maps,
        ),
        _activated_taxa(image, fitted, maps),
    ]


def _unit(evidence: Array) -> Array:
    return np.maximum(evidence, 0) / max(evidence.max(), 1e-12)


def _ordination(fitted: Fitted, rows: Array) -> Exhibit:
    geodesics = PrincipalGeodesics().fit(fitted.X)
    shares = geodesics.explained_variance_ratio_
    x, y = (f"Principal geodesic {number} ({share:.0%})" for number, share in enumerate(shares, 1))
    table = pd.DataFrame(geodesics.transform(fitted.X[rows]), columns=[x, y])
    table["Class"] = np.array(fitted.cohort.classes)[fitted.cohort.y[rows]]
    caption = "Samples in the tangent space at their Fréchet mean. The outcome plays no part in the axes."
    return Exhibit("ordination", "Principal geodesic analysis", caption, table, "scatter", x, y, "Class")


def _pictures(name: str, title: str, caption: str, pictures: dict[str, Array]) -> Exhibit:
    panels = []
    for label, picture in pictures.items():
        row, column = np.indices(picture.shape) // -(-len(picture) // _MOST_SIDE)
        cells = pd.DataFrame({"Column": column.ravel(), "Row": row.ravel(), "Value": picture.ravel()})
        panels.append(cells.groupby(["Column", "Row"], as_index=False).max().assign(Image=label))
    table = pd.concat(panels, ignore_index=True)
    return Exhibit(name, title, caption, table, "image", "Column", "Row", value="Value", panel="Image")


def _activated_taxa(image: FeatureImage, fitted: Fitted, maps: dict[str, Array]) -> Exhibit:
    names = np.array(fitted.plan.schema.names)[image.drawn_]
    sharing = np.bincount(image.pixel_)[image.pixel_]
    tables = (
        pd.DataFrame(
            {
                "Class": label,
                "Taxon": names,
                "Activation": activation.ravel()[image.pixel_],
                "Taxa on its pixel": sharing,
            }
        ).nlargest(10, "Activation")
        for label, activation in maps.items()
    )
    caption = "The taxa under the brightest pixels of each map. Taxa that share a pixel cannot be told apart."
    return Exhibit(
        "activated-taxa", "Taxa behind the activation maps", caption, pd.concat(tables, ignore_index=True)
    )
