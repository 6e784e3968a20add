"""Modified DeepInsight (Lee and Kim 2025): compositions as images for a convolutional network."""

from typing import Any, Literal

from pydantic import Field

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, require_extra
from phenocast.data.exhibits import Exhibit
from phenocast.models.convolution import PRETRAINED, ConvolutionalClassifier, pretrained_file
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Fitted, Plan, Recipe
from phenocast.recipes.deepinsight.exhibits import image_exhibits
from phenocast.search import Categorical, Dimension, Real, Search
from phenocast.search.candidates import configured
from phenocast.steps.image import FeatureImage, Layout

_NORMALISATION = "FeatureImage.normalisation"


class DeepInsight(Recipe):
    name = "deepinsight"
    summary = "Compositions drawn as images from their geometry on a sphere, for a convolutional network."
    kinds = ("composition",)
    costly = True
    budgets = {
        "quick": {"size": 24, "trials": 0, "epochs": 12},
        "paper": {
            "network": "resnet50",
            "size": 224,
            "collisions": "average",
            "constant": 1e-8,
            "min_prevalence": 0.0,
            "trials": 1000,
            "epochs": 100,
        },
    }

    network: Literal["small", "resnet50"] = Field("small", description="the convolutional network")
    weights: str = Field(PRETRAINED, description="ResNet-50's starting weights: a hub model or a folder")
    size: int = Field(48, ge=8, le=512, description="the side of the image, in pixels")
    layout: Layout = Field("geodesic", description="how features are placed")
    collisions: Literal["average", "spread"] = Field("spread", description="for features that share a pixel")
    values: Literal["root", "tangent"] = Field("root", description="what a pixel shows")
    constant: float = Field(0.01, ge=0, le=1, description="added to occupied pixels; 0 is plain DeepInsight")
    min_prevalence: float = Field(0.02, ge=0, le=1, description="share of samples that must hold a taxon")
    trials: int = Field(
        6, ge=0, description="Optuna trials; 0 keeps the default rates and trains every epoch"
    )
    epochs: int = Field(40, ge=1, description="the most passes over the training rows")

    def build(self, plan: Plan) -> Any:
        most = self.size**2 if self.collisions == "spread" else None
        image = FeatureImage(
            self.size, self.layout, self.collisions, self.values, "independent", self.constant
        ).set_params(min_prevalence=self.min_prevalence, max_features=most, random_state=plan.seed)
        small = self.network == "small"
        # AdamW moves every weight by about the rate, and the small network has several for each pixel.
        rate = 1 / self.size**2 if small else 3e-5
        network = ConvolutionalClassifier(
            self.network, self.weights, rate, epochs=self.epochs, patience=0, random_state=plan.seed
        )
        if not self.trials:
            return Pipeline([image, network])
        space: dict[str, Dimension] = {
            "learning_rate": Real(rate / 3, rate * 3, log=True) if small else Real(1e-6, 1e-2, log=True),
            "weight_decay": Real(1e-2, 10, log=True) if small else Real(1e-6, 1e-2, log=True),
            _NORMALISATION: Categorical(("independent", "shared")),
        }
        pipeline = Pipeline([image, network])
        return Search(
            pipeline, space, "tpe", self.trials, 3, evaluator=_EarlyStopping, random_state=plan.seed
        )

    def check(self, plan: Plan) -> list[str]:
        require_extra("torch", "deep", "Recipe 'deepinsight'")
        if plan.schema.columns:
            raise InputError("Recipe 'deepinsight' draws taxa alone. Leave out --covariates, or use 'auto'.")
        warnings = []
        if self.layout in ("kernel-pca", "tsne") and len(plan.schema.features) > 10_000:
            warnings.append(f"The {self.layout} layout slows with the square of the number of features.")
        if self.network == "resnet50":
            import torch

            if self.size < 64:
                raise InputError(
                    "ResNet-50 needs images of at least 64 pixels a side. Raise the setting 'size'."
                )
            pretrained_file(self.weights)
            if not torch.cuda.is_available() and max(self.trials, 1) * self.epochs > 10:
                warnings.append("No GPU was found, and ResNet-50 at this budget can take weeks on a CPU.")
        return warnings

    def describe(self, plan: Plan) -> str:
        network = "A one-layer convolutional network" if self.network == "small" else "A pretrained ResNet-50"
        tuning = (
            "Learning rate, weight decay, normalisation and the number of epochs were chosen by "
            f"{self.trials} "
            "Optuna trials with early stopping on three inner folds."
            if self.trials
            else f"It was trained for {self.epochs} epochs, untuned."
        )
        return (
            "Square roots of proportions were mapped to the tangent space at their Fréchet mean, "
            "which placed "
            f"the taxa on a {self.size} x {self.size} image ({self.layout} layout). Occupied pixels "
            "were raised by "
            f"{self.constant:g}. {network} was fitted to the images with AdamW. {tuning}"
        )

    def exhibits(self, fitted: Fitted) -> list[Exhibit]:
        image, network = getattr(fitted.estimator, "best_estimator_", fitted.estimator).steps_
        return image_exhibits(image, network, fitted)


class _EarlyStopping:
    """Scores one inner fold: images are drawn once per normalisation, and the fold itself stops training."""

    def __init__(
        self, model: Pipeline, X_train: Matrix, y_train: Array, X_test: Matrix, y_test: Array
    ) -> None:
        self.model, self.X, self.y = model, (X_train, X_test), (y_train, y_test)
        self.images: dict[str, list[Matrix]] = {}
        self.epochs: dict[str, int] = {}

    def __call__(self, params: dict[str, Any]) -> Array:
        image, network = configured(self.model, params).steps
        if image.normalisation not in self.images:
            image.fit(self.X[0])
            self.images[image.normalisation] = [image.transform(X) for X in self.X]
        train, test = self.images[image.normalisation]
        network.set_params(patience=max(network.epochs // 8, 2))
        self.epochs[repr(params)] = network.fit(train, self.y[0], validation=(test, self.y[1])).epochs_
        return network.predict_proba(test)

    def learned(self, params: dict[str, Any]) -> dict[str, int]:
        return {"epochs": self.epochs[repr(params)]}
