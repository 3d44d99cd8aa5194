"""The network of src/scene/score/network.rs, with batch normalisation, which `export` folds into its weights."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from loop import FEATURES, PIXEL_FEATURES

OUTPUTS = 2 + PIXEL_FEATURES


def matrix(convolution: nn.Conv2d, norm: nn.BatchNorm2d | None = None) -> Tensor:
    """A row for each tap and input channel, then the bias; a column for each output."""
    weights = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
    if norm is None:
        return weights if convolution.bias is None else torch.cat([weights, convolution.bias[None]])
    scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
    return torch.cat([weights * scale, (norm.bias - norm.running_mean * scale)[None]])


class Down(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(inputs, outputs, 2, 2, bias=False), nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2] % 2 or x.shape[3] % 2:
            x = functional.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2))
        return self.norm(self.convolution(x)).relu_()


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.convolution, self.norm = nn.Conv2d(channels, channels, 1, bias=False), nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.convolution(self.depthwise(x))).add_(x).relu_()


def like(x: Tensor, other: Tensor) -> Tensor:
    return x[:, :, : other.shape[2], : other.shape[3]]


def add_enlarged(fine: Tensor, coarse: Tensor) -> Tensor:
    return fine + like(functional.interpolate(coarse, scale_factor=2), fine)


def unfolded(x: Tensor, side: int) -> Tensor:
    """Spreads channels, ordered by row, column and then channel, over side × side cells."""
    count, _, height, width = x.shape
    cells = x.permute(0, 2, 3, 1).reshape(count, height, width, side, -1).transpose(2, 3)
    return cells.reshape(count, side * height, side * width, -1).permute(0, 3, 1, 2)


class Network(nn.Module):
    """The layers are declared in the order of the file of weights."""

    def __init__(self) -> None:
        super().__init__()
        self.encode_1 = nn.Sequential(Down(FEATURES, 16), Residual(16))
        self.encode_2 = nn.Sequential(Down(16, 32), Residual(32))
        self.encode_3 = nn.Sequential(Down(32, 48), Residual(48), Residual(48))
        self.encode_4 = nn.Sequential(Down(48, 64), Residual(64), Residual(64), Residual(64))
        self.up_3, self.decode_3 = nn.Conv2d(64, 48, 1), Residual(48)
        self.up_2, self.decode_2 = nn.Conv2d(48, 32, 1), Residual(32)
        self.covered = nn.Conv2d(32, 16, 1)
        self.up_1, self.decode_1 = nn.Conv2d(32, 16, 1), Residual(16)
        self.unfold = nn.Conv2d(16, 64, 1)
        self.skip = nn.Conv2d(FEATURES, 16, 1, bias=False)
        self.head = nn.Conv2d(16, OUTPUTS, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For each cell, the logit that it is covered; and its own logit, followed by its pixels' classifier."""
        one = self.encode_1(features)
        two = self.encode_2(one)
        three = self.encode_3(two)
        three = self.decode_3(add_enlarged(three, self.up_3(self.encode_4(three))))
        two = self.decode_2(add_enlarged(two, self.up_2(three)))
        one = self.decode_1(add_enlarged(one, self.up_1(two)))
        cells = self.skip(features).add_(like(unfolded(self.unfold(one), 2), features)).relu_()
        return like(unfolded(self.covered(two), 4), features)[:, 0], self.head(cells)

    def matrices(self) -> Iterator[Tensor]:
        for child in self.children():
            for layer in child if isinstance(child, nn.Sequential) else [child]:
                if isinstance(layer, Residual):
                    yield matrix(layer.depthwise)
                if layer is self.unfold:
                    yield from matrix(layer).chunk(2, 1)
                elif layer is self.head:
                    yield functional.pad(matrix(layer), (0, 16 - OUTPUTS))
                else:
                    yield matrix(layer) if isinstance(layer, nn.Conv2d) else matrix(layer.convolution, layer.norm)

    def packed(self) -> Tensor:
        return torch.cat([part.flatten() for part in self.matrices()])

    def export(self, path: Path) -> None:
        path.write_bytes(self.packed().detach().numpy().astype("<f4").tobytes())

    @staticmethod
    def load(path: Path) -> "Network":
        network = Network()
        network.eval()
        # A new network's packing only moves numbers about, so its gradient moves them back.
        network.packed().backward(torch.from_numpy(np.fromfile(path, "<f4")))
        for name, parameter in network.named_parameters():
            if not name.endswith("norm.weight"):
                parameter.data.copy_(parameter.grad)
        return network

    @torch.no_grad()
    def calibrate(self, features: Tensor) -> None:
        """Gives a loaded network's normalisations the statistics of their inputs, and leaves its outputs the same."""

        def measure(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
            norm.running_var, norm.running_mean = torch.var_mean(inputs[0], (0, 2, 3))
            norm.weight.copy_(torch.sqrt(norm.running_var + norm.eps))
            norm.bias += norm.running_mean

        hooks = [it.register_forward_pre_hook(measure) for it in self.modules() if isinstance(it, nn.BatchNorm2d)]
        self(features)
        for hook in hooks:
            hook.remove()

    def write_reference(self, path: Path) -> None:
        """The outputs for a fixed input, which a test of the Rust code must reproduce."""
        features = (torch.arange(FEATURES * 19 * 21) ** 2 % 1009 / 1009 - 0.3).reshape(1, FEATURES, 19, 21)
        covered, scores = self.eval()(features)
        path.write_bytes(torch.cat([covered, scores[0]]).detach().numpy().astype("<f4").tobytes())
