"""Fitting the network to shards of examples."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from examples import Examples
from footage import GRID
from network import Network
from textures import Rng

# The cells in a batch, and the sizes of its crops: most of them leave some level with an odd side, as real frames do.
CELLS = 100_000
CROPS = [(96, 128), (90, 100), (84, 120), (72, 108), (68, 86), (60, 80), (80, 74), (88, 116), (76, 96)]
PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def batch(rng: Rng, shards: list[Examples], shares: list[float], is_real: list[bool]) -> tuple[Tensor, Tensor, Tensor]:
    """Random crops, perhaps mirrored, with their hues turned."""
    cells, targets, points, crop = [], [], [], CROPS[rng.integers(len(CROPS))]
    for index in rng.choice(len(shards), CELLS // (crop[0] * crop[1]), p=np.divide(shares, sum(shares))):
        example = shards[index][rng.integers(len(shards[index]))]
        top, left = rng.integers(np.subtract(GRID, crop) + 1)
        window, mirror = np.s_[top : top + crop[0], left : left + crop[1]], int(rng.choice([-1, 1]))
        cells.append(torch.from_numpy(np.array(example["cells"][window])).flip([1] if mirror < 0 else []))
        targets.append(torch.from_numpy(np.array(example["targets"][window])).flip([1] if mirror < 0 else []))
        if rng.random() < 0.3:
            cells[-1][..., 2:4] = cells[-1][..., rng.permutation([2, 3])] * torch.tensor(
                rng.choice([-1, 1], 2), dtype=torch.int8
            )
        points.append(torch.from_numpy(np.array(example["points"])).float())
        # People label outlines loosely, so those are left mostly to the rendered scenes.
        points[-1][:, 7] *= 0.2 if is_real[index] else 1
        points[-1][:, 0] = (2 * (points[-1][:, 0] - left) / crop[1] - 1) * mirror
        points[-1][:, 1] = 2 * (points[-1][:, 1] - top) / crop[0] - 1
    return (
        torch.stack(cells).to(PRECISION).div_(127).permute(0, 3, 1, 2),
        torch.stack(targets).permute(3, 0, 1, 2).contiguous().float().div_(255),
        torch.stack(points),
    )


def cross_entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, target, weight)


def loss_of(network: Network, cells: Tensor, targets: Tensor, points: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=PRECISION == torch.bfloat16):
        covered, scores = network(cells)
    covered, scores = covered.float(), scores.contiguous().float()
    opacity, weight, is_covered, covered_weight = targets
    # Dice's loss, for each example by itself, makes a small object or a stray speck matter.
    found = scores[:, 0].sigmoid()
    dice = ((found - opacity).square() * weight).sum((1, 2)) / (
        ((found.square() + opacity.square()) * weight).sum((1, 2)) + 8
    )

    places = points[:, None, :, :2]
    classifiers = functional.grid_sample(scores[:, 1:], places, padding_mode="border", align_corners=False)[:, :, 0]
    logits = classifiers[:, 0] + (classifiers[:, 1:] * points[..., 2:6].transpose(1, 2)).sum(1)
    inside = (places[:, 0].abs() < 1).all(-1)
    return (
        2 * cross_entropy(scores[:, 0], opacity, weight)
        + 0.7 * dice.mean()
        + cross_entropy(covered, is_covered, covered_weight * (1 + is_covered)) / 2
        + cross_entropy(logits, points[..., 6], points[..., 7] * inside)
    )


def fit(shares: dict[Path, float], start: Path | None, out: Path, steps: int, rate: float, threads: int) -> None:
    """Draws from each shard by its share, and writes the weights to `out`."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    rng, shards = np.random.default_rng(steps), [np.load(path, mmap_mode="r") for path in shares]
    draw = partial(batch, rng, shards, list(shares.values()), [not path.stem.isdigit() for path in shares])
    network = Network.load(start) if start else Network()
    if start:
        network.calibrate(torch.cat([draw()[0][:, :, :60, :74].float() for _ in range(30)]))
    network = network.train().to(memory_format=torch.channels_last)
    # Muon takes matrices, and gets much further in a short run than Adam does.
    matrices = [
        it for it in network.parameters() if it.dim() == 4 and it.shape[1] > 1 and it is not network.head.weight
    ]
    others = [it for it in network.parameters() if not any(it is matrix for matrix in matrices)]
    adam, momenta, mean = (
        torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=0, fused=True),
        [torch.zeros_like(it) for it in matrices],
        0.0,
    )
    for step in range(steps):
        pace = rate * min((step + 1) / 100, 1, 1.5 * (1 - step / steps))
        loss = loss_of(network, *draw())
        network.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = pace
        adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(matrices, momenta):
                direction = orthogonalised(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95).flatten(1))
                matrix.mul_(1 - 0.05 * pace).sub_(
                    direction.view(matrix.shape), alpha=0.2 * pace * max(direction.shape) ** 0.5
                )
        mean += (loss.item() - mean) / min(step + 1, 300)
        if (step + 1) % 1000 == 0:
            print(f"{out.name}: step {step + 1} of {steps}, loss {mean:.4f}", flush=True)
    network.export(out)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Roughly the nearest matrix whose singular values are 1, by the Newton-Schulz iteration of Jordan's Muon."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
