"""Training examples: the network's inputs for a frame beside its targets, kept as bytes in shards on disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import loop
from figures import Kind
from footage import GRID, Clip, Footage, Truth, as_recorded, augmented, rendered
from textures import Array, Rng, floats

POINTS = 2048
# Those of the rendered shards, in turn.
KINDS: list[Kind] = ["troubled", "troubled", "arena", "troubled", "calm", "troubled", "troubled"]
# `targets` has each cell's opacity, whether it is covered, and the weight of each. A point is a pixel: its place
# among the cells (x, y), its features, its opacity and its weight.
EXAMPLE = np.dtype(
    [("cells", "i1", (*GRID, loop.FEATURES)), ("targets", "u1", (*GRID, 4)), ("points", "f2", (POINTS, 8))]
)
Examples = NDArray[np.void]


def dilated(plane: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    return np.asarray(cv2.dilate(plane.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)), bool)


def example(rng: Rng, inputs: loop.Inputs, truth: Truth, has_shadows: bool) -> Examples:
    grid, size = inputs.cells.shape[1:], inputs.pixels.shape[1:]
    cell = -(-size[0] // grid[0])
    # OpenCV counts from the centre of the first pixel.
    pose = floats([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ inputs.pose @ floats([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    alpha, known, shade = (
        floats(cv2.warpPerspective(plane, pose, (grid[1] * cell, grid[0] * cell))) / 255
        for plane in (truth.alpha, truth.known, truth.shade)
    )
    known *= 1 - inputs.missing.repeat(cell, 0).repeat(cell, 1)

    def mean(plane: Array) -> Array:
        return floats(cv2.resize(plane, grid[::-1], interpolation=cv2.INTER_AREA))

    weight = mean(known)
    opacity = mean(alpha * known) / np.maximum(weight, 1e-3)
    # An object that is in the model, or within a few levels of it, would teach the network to guess.
    visible = (inputs.cells[4:7].max(0) > 0.45) & (
        np.abs(inputs.cells[0]) + np.abs(inputs.cells[2:4]).max(0) / 2 > 0.26
    )
    count, regions = cv2.connectedComponents((opacity > 0.1).astype(np.uint8))
    regions = regions.astype(np.int32)
    shown = np.bincount(regions.ravel(), visible.ravel(), count) / np.maximum(
        np.bincount(regions.ravel(), minlength=count), 1
    )
    weight *= ~dilated((shown < 0.25)[regions] & (regions > 0), 1)
    covered = dilated(opacity > 0.1, 1) | (mean(shade) > 0.05)
    unsure = dilated(opacity > 0.1, 1 if has_shadows else 10) & ~covered
    targets = np.stack([opacity, weight, covered, np.maximum(weight, covered * dilated(weight > 0.5, 2)) * ~unsure], -1)

    # A window of the usual size, mostly about some foreground.
    places = np.argwhere(opacity > 0.5)
    centre = (
        places[rng.integers(len(places))] + rng.normal(0, 25, 2)
        if len(places) and rng.random() < 0.7
        else rng.random(2) * grid
    )
    top, left = np.clip(centre - np.array(GRID) / 2, 0, np.maximum(np.subtract(grid, GRID), 0)).astype(int)
    window, made = np.s_[top : top + GRID[0], left : left + GRID[1]], np.zeros(1, EXAMPLE)
    rows, columns = weight[window].shape
    made["cells"][0, :rows, :columns] = np.round(127 * inputs.cells.transpose(1, 2, 0)[window])
    made["targets"][0, :rows, :columns] = np.round(255 * targets[window])

    # Pixels are classified where a cell is in doubt: on outlines, and wherever else the residual is large.
    outline = dilated(opacity > 0.03, 1) & dilated(opacity < 0.97, 1)
    odds = ((outline + 0.08 * dilated(visible | (opacity > 0.5), 1) + 1e-3) * (weight > 0) + 1e-9)[window].ravel()
    row, column = np.divmod(rng.choice(len(odds), POINTS, p=odds / odds.sum()), columns)
    y, x = (
        np.minimum((at + corner) * cell + rng.integers(cell, size=POINTS), end - 1)
        for at, corner, end in ((row, top, size[0]), (column, left, size[1]))
    )
    worth = known[y, x] * (weight[y // cell, x // cell] > 0) * min(1, odds.sum() / 300)
    made["points"][0] = np.c_[
        (x + 0.5) / cell - left, (y + 0.5) / cell - top, inputs.pixels[:, y, x].T, alpha[y, x], worth
    ]
    return made


def save(rng: Rng, films: Iterable[Footage], weights: Path | None, path: Path) -> None:
    made = [
        example(rng, inputs, film.truths[index], film.has_shadows)
        for film in films
        for index, inputs in loop.inputs(film, weights)
    ]
    np.save(path, np.concatenate(made))


def render_shard(folder: Path, seed: int, scenes: int, weights: Path | None) -> None:
    rng = np.random.default_rng(seed)
    save(rng, (rendered(rng, KINDS[seed % len(KINDS)]) for _ in range(scenes)), weights, folder / f"{seed}.npy")


def clip_shards(folder: Path, clip: Clip, variants: int, weights: Path | None) -> None:
    rng = np.random.default_rng(list(clip.path.stem.encode()))

    def altered() -> Iterator[Footage]:
        pictures, labels = list(clip.pictures("bgr24")), list(clip.labels())
        return (augmented(rng, clip, pictures, labels) for _ in range(variants))

    save(rng, [as_recorded(rng, clip)], weights, folder / f"{clip.path.stem}.recorded.npy")
    save(rng, altered(), weights, folder / f"{clip.path.stem}.altered.npy")
