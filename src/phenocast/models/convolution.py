"""A convolutional network on flattened square images. Needs the `deep` extra."""

from math import isqrt
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, require_extra
from phenocast._util.parameters import Count, Natural, NonNegative, Positive, parameters
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.image import Convolutional
from phenocast.forms.linear import Link
from phenocast.stats import splits
from phenocast.stats.losses import LogLoss

PRETRAINED = "timm/resnet50.a1_in1k"


def pretrained_file(source: str) -> str:
    """The safetensors file of a folder or of a model on the Hugging Face hub."""
    if (path := Path(source) / "model.safetensors").is_file():
        return str(path)
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(source, "model.safetensors")
    except (OSError, ValueError) as error:
        raise InputError(
            f"The weights {source!r} are neither a folder with model.safetensors nor a model that could be "
            "downloaded. Fetch the file on a connected machine, and name its folder with --set "
            "weights=FOLDER."
        ) from error


@parameters
class ConvolutionalClassifier(Classifier):
    """Two classes, trained with AdamW: on a GPU with mixed precision where there is one.

    After fitting, `epochs_` is the epoch that was kept, and `network_` offers activation maps.

    Parameters
    ----------
    architecture, weights
        A small network from scratch, or ResNet-50 from the weights in a folder or on the Hugging Face hub.
    learning_rate, weight_decay, epochs, batch_size
        As for AdamW.
    patience
        Epochs without a better loss on a fifth of the subjects (or on `validation`) before the best is kept.
        0 runs them all.
    """

    architecture: Literal["small", "resnet50"] = "small"
    weights: str = PRETRAINED
    learning_rate: Positive = 0.001
    weight_decay: NonNegative = 0.01
    epochs: Count = 30
    patience: Natural = 5
    batch_size: Count = 32
    random_state: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, validation: tuple[Matrix, Array] | None = None
    ) -> Self:
        require_extra("torch", "deep", "A convolutional network")
        from phenocast.forms import networks

        X, y = self._training_data(X, y)
        size = isqrt(X.shape[1])
        if len(self.classes_) != 2 or size**2 != X.shape[1]:
            raise InputError("ConvolutionalClassifier takes two classes and flattened square images.")
        if validation is not None:
            validation = validation[0], np.searchsorted(self.classes_, validation[1])
        elif self.patience and (folds := splits.inner_folds(y, groups, 5, self.random_state)):
            train, test = folds[0]
            X, y, validation = X[train], y[train], (X[test], y[test])
        network = networks.build(self.architecture, size)
        self._train(network, X, y, validation)
        self.network_ = Convolutional(self.architecture, size, networks.weights_of(network))
        self.form_ = chain(self.network_, Link())
        return self

    def _train(self, network: Any, X: Matrix, y: Array, validation: tuple[Matrix, Array] | None) -> None:
        import torch

        from phenocast.forms.networks import Images, scores

        rng = np.random.default_rng(self.random_state)
        images = Images(X, network)
        if self.architecture == "small":
            network.initialise(torch.Generator().manual_seed(int(rng.integers(2**31))), iter(images))
        else:
            network.initialise(pretrained_file(self.weights))
        network.fc.bias.data.fill_(np.log(y.mean() / (1 - y.mean())))
        device = network.fc.weight.device
        on_gpu = device.type == "cuda"
        targets = torch.as_tensor(y, dtype=torch.float32, device=device)
        optimiser = torch.optim.AdamW(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        scaler = torch.amp.GradScaler(device.type, enabled=on_gpu)
        watched = validation and Images(validation[0], network)
        least, best = np.inf, None
        self.epochs_ = self.epochs
        for epoch in range(1, self.epochs + 1):
            network.train()
            # Batches of even size, since batch normalisation cannot take a last batch of one.
            for rows in np.array_split(rng.permutation(len(y)), -(-len(y) // self.batch_size)):
                with torch.autocast(device.type, enabled=on_gpu):
                    logits = network.head(network.maps(images.render(rows)))
                    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[rows])
                optimiser.zero_grad()
                scaler.scale(loss).backward()
                scaler.step(optimiser)
                scaler.update()
            if validation is None:
                continue
            logits = scores(network.eval(), watched)
            if (loss := LogLoss.of(validation[1]).value(logits[:, None])) < least:
                least, self.epochs_ = loss, epoch
                best = {name: part.clone() for name, part in network.state_dict().items()}
            elif self.patience and epoch - self.epochs_ >= self.patience:
                break
        if best is not None:
            network.load_state_dict(best)
