"""The convolutional networks, in torch. Import this module only when one is used."""

from collections.abc import Iterator
from math import isqrt
from typing import Any

import numpy as np
import safetensors.torch
import torch
from scipy import sparse
from torch import nn

from phenocast._util.arrays import Array, Matrix

_BATCH_PIXELS = 1 << 18
_PATH_STEPS = 8


class SmallNetwork(nn.Module):
    """One convolution that saturates, as a logarithm does, under a head that knows where each pixel is.

    A taxon is identified by its position alone, which pooling would discard.
    """

    channels = 4

    def __init__(self, size: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, self.channels, 3, padding=1)
        self.fc = nn.Linear(self.channels * size**2, 1)
        self.register_buffer("center", torch.zeros(self.channels, size, size))

    def initialise(self, generator: torch.Generator, images: Iterator[torch.Tensor]) -> None:
        """Start each channel as its own pixel at a different gain, and centre the maps on the images."""
        gains = torch.logspace(0.3, 1.5, self.channels)
        with torch.no_grad():
            self.conv.weight.copy_(torch.randn(self.conv.weight.shape, generator=generator) * 0.02)
            self.conv.weight[:, 0, 1, 1] = gains
            for zeroed in (self.conv.bias, self.fc.weight, self.fc.bias, self.center):
                zeroed.zero_()
            sums = [(self.maps(batch).sum(0), len(batch)) for batch in images]
            self.center += sum(total for total, _ in sums) / sum(count for _, count in sums)

    def maps(self, images: torch.Tensor) -> torch.Tensor:
        return torch.tanh(self.conv(images)) - self.center

    def head(self, maps: torch.Tensor) -> torch.Tensor:
        return self.fc(maps.flatten(1))[:, 0]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(inputs, width, 1)
        self.conv2, self.bn2 = _convolution(width, width, 3, stride)
        self.conv3, self.bn3 = _convolution(width, 4 * width, 1)
        reshapes = stride > 1 or inputs != 4 * width
        self.downsample = nn.Sequential(*(_convolution(inputs, 4 * width, 1, stride) if reshapes else ()))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        change = self.bn1(self.conv1(maps)).relu()
        change = self.bn2(self.conv2(change)).relu()
        return (self.downsample(maps) + self.bn3(self.conv3(change))).relu()


class ResNet50(nn.Module):
    """ResNet-50 with one output. Its parts are named as in the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(3, 64, 7, 2)
        inputs = 64
        for stage, (width, blocks) in enumerate(((64, 3), (128, 4), (256, 6), (512, 3)), 1):
            first = _Bottleneck(inputs, width, 1 if stage == 1 else 2)
            inputs = 4 * width
            rest = (_Bottleneck(inputs, width, 1) for _ in range(blocks - 1))
            self.add_module(f"layer{stage}", nn.Sequential(first, *rest))
        self.fc = nn.Linear(inputs, 1)

    def initialise(self, pretrained: str) -> None:
        """Take all but the 1,000-class head from a safetensors file."""
        head = {"fc.weight": torch.zeros_like(self.fc.weight), "fc.bias": torch.zeros_like(self.fc.bias)}
        self.load_state_dict(safetensors.torch.load_file(pretrained) | head)

    def maps(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.bn1(self.conv1(images.expand(-1, 3, -1, -1))).relu()
        return self.layer4(self.layer3(self.layer2(self.layer1(nn.functional.max_pool2d(maps, 3, 2, 1)))))

    def head(self, maps: torch.Tensor) -> torch.Tensor:
        return self.fc(maps.mean((2, 3)))[:, 0]


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs)


def build(architecture: str, size: int) -> Any:
    """A network with unset weights, on the GPU if there is one."""
    torch.set_num_threads(1)
    with torch.device("meta"):
        network = SmallNetwork(size) if architecture == "small" else ResNet50()
    return network.to_empty(device="cuda" if torch.cuda.is_available() else "cpu")


def restore(architecture: str, size: int, weights: bytes) -> Any:
    network = build(architecture, size)
    network.load_state_dict(safetensors.torch.load(weights))
    return network.double().eval().requires_grad_(False)


def weights_of(network: Any) -> bytes:
    return safetensors.torch.save(
        {name: part.cpu().contiguous() for name, part in network.state_dict().items()}
    )


class Images:
    """Flattened images, of which only the occupied pixels are kept on the network's device."""

    def __init__(self, X: Matrix, network: Any) -> None:
        X = sparse.csr_array(X)
        like = network.fc.weight
        occupied = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]))
        self.size = isqrt(X.shape[1])
        self.occupied = torch.as_tensor(occupied, device=like.device)
        self.values = torch.as_tensor(X[:, occupied].toarray(), dtype=like.dtype, device=like.device)

    def render(self, rows: Any) -> torch.Tensor:
        values = self.values[rows]
        images = values.new_zeros((len(values), self.size**2))
        images[:, self.occupied] = values
        return images.view(-1, 1, self.size, self.size)

    def __iter__(self) -> Iterator[torch.Tensor]:
        step = max(_BATCH_PIXELS // self.size**2, 1)
        return (self.render(slice(start, start + step)) for start in range(0, len(self.values), step))


def scores(network: Any, X: Matrix | Images) -> Array:
    images = X if isinstance(X, Images) else Images(X, network)
    with torch.no_grad():
        return torch.cat([network.head(network.maps(batch)) for batch in images]).double().cpu().numpy()


def activation_maps(network: Any, X: Matrix) -> Array:
    """Samples x size x size: how much each place of the last feature maps raises the score.

    Gradient times activation, summed over channels. Under ResNet's pooled head this is Grad-CAM.
    """
    found = []
    for batch in Images(X, network):
        maps = network.maps(batch).detach().requires_grad_()
        (gradient,) = torch.autograd.grad(network.head(maps).sum(), maps)
        evidence = (gradient * maps.detach()).sum(1, keepdim=True)
        found.append(nn.functional.interpolate(evidence, batch.shape[2:], mode="bilinear")[:, 0])
    return torch.cat(found).cpu().numpy()


def integrated_gradients(network: Any, X: Array, start: Array) -> tuple[Array, float]:
    """Each pixel's change from `start` times its mean gradient along the way, and the score of `start`."""
    steps = (np.arange(_PATH_STEPS)[:, None] + 0.5) / _PATH_STEPS
    values = np.zeros_like(X)
    for row, change in enumerate(X - start):
        for batch in Images(start + steps * change, network):
            score = network.head(network.maps(batch.requires_grad_())).sum()
            (gradient,) = torch.autograd.grad(score, batch)
            values[row] += change * gradient.sum(0).flatten().cpu().numpy() / _PATH_STEPS
    base = scores(network, start[None])[0]
    # Share out the error of so few steps, so that the contributions add up.
    shortfall, sizes = scores(network, X) - base - values.sum(axis=1), np.abs(values)
    return values + sizes * (shortfall / np.maximum(sizes.sum(axis=1), 1e-300))[:, None], base
