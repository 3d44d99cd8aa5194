"""Labelled footage to train on: rendered scenes, and real clips as they are or with trouble added."""

import io
import tomllib
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from camera import Camera
from effects import BEHIND, IN_FRONT, OVER_CLIPS, Effect, Maker
from figures import Figure, Kind, Sun, add_figures
from textures import Array, Rng, Size, arena, blur, floats, log_uniform, place

Bytes = NDArray[np.uint8]
# A rendered scene's size in cells.
GRID = (96, 128)
FOLDS = 3
# The share of scenes in which the camera moves.
MOVING = 0.3


@dataclass
class Truth:
    """For each pixel, out of 255: its opacity, whether that is known, and the light that a shadow takes from it."""

    alpha: Bytes
    known: Bytes
    shade: Bytes


@dataclass
class Footage:
    frames: list[Bytes]  # YUV 4:2:0, as one plane
    truths: dict[int, Truth]  # of the frames to learn from
    train: int
    rate: float
    resolution: int
    has_shadows: bool  # whether they are labelled


@dataclass
class Clip:
    """NAME.mp4, beside a NAME.truth.mkv of CDnet's labels."""

    path: Path
    train: int
    fold: int

    def pictures(self, pixels: str) -> Iterator[Bytes]:
        return decode(str(self.path), pixels)

    def labels(self) -> Iterator[Bytes]:
        return decode(str(self.path.with_suffix(".truth.mkv")), "gray")


def clips_in(folder: Path | None) -> list[Clip]:
    """clips.toml gives the training prefix and the fold of those that it lists."""
    listed = tomllib.loads(Path(__file__).with_name("clips.toml").read_text())
    paths = [path for path in sorted(folder.glob("*.mp4")) if path.with_suffix(".truth.mkv").exists()] if folder else []
    entries = [
        {"train": 50, "fold": zlib.crc32(path.stem.encode()) % FOLDS} | listed.get(path.stem, {}) for path in paths
    ]
    return [Clip(path, entry["train"], entry["fold"]) for path, entry in zip(paths, entries)]


def decode(source: str | io.BytesIO, pixels: str) -> Iterator[Bytes]:
    with av.open(source, "r") as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format=pixels)


def compressed(rng: Rng, pictures: Iterable[Bytes], size: Size, worst: int) -> list[Bytes]:
    """Through H.264 at a random quality, or as MJPEG leaves it."""
    file, intra = io.BytesIO(), rng.random() < 0.2
    with av.open(file, "w", "h264") as container:
        options = {
            "crf": str(rng.integers(12, worst)),
            "preset": "superfast",
            "g": str(1 if intra else rng.integers(10, 60)),
        }
        stream = container.add_stream("libx264", 25, options | {"threads": "1"}, height=size[0], width=size[1])
        for picture in pictures:
            planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())
    return list(decode(io.BytesIO(file.getvalue()), "yuv420p"))


def as_bytes(levels: Array) -> Bytes:
    return np.asarray(cv2.convertScaleAbs(cv2.max(levels, np.zeros_like(levels))), np.uint8)


def truth_of(labels: Bytes) -> Truth:
    def where(flags: NDArray[np.bool_], level: int) -> Bytes:
        return flags.astype(np.uint8) * np.uint8(level)

    return Truth(where(labels == 255, 255), where((labels == 255) | (labels <= 50), 255), where(labels == 50, 80))


class Stage:
    """Adds figures, weather and a camera to frames, whose truth it keeps up to date."""

    def __init__(self, rng: Rng, first: Array, zoom: float, train: int, frames: int, kind: Kind) -> None:
        real, calm = kind == "real", kind in ("calm", "arena")
        size: Size = first.shape[:2]

        def chosen(makers: list[tuple[Maker, float]]) -> list[Effect]:
            onsets = rng.integers(train, (train + frames) // 2, len(makers)) * (rng.random(len(makers)) < 0.65)
            picked = (pair for pair in zip(makers, onsets) if rng.random() < pair[0][1] ** (2 if calm else 1))
            return [maker(rng, size, zoom, int(onset)) for (maker, _), onset in picked]

        self.rng, self.behind, self.in_front = rng, chosen(OVER_CLIPS if real else BEHIND), chosen(IN_FRONT)
        count = rng.choice([0, 0, 1, 2] if real else [0, 1, 1, 2, 2, 3, 3, 4, 5, 7])
        count = rng.integers(3, 7) if calm else count
        entries = [0 if rng.random() < (0.6 if kind == "arena" else 0.15) else train for _ in range(count)]
        self.figures = [Figure(rng, first, zoom, entry, train, frames, kind) for entry in entries]
        self.sun = Sun.random(rng, zoom) if rng.random() < {"calm": 1, "arena": 0.25}.get(kind, 0.7) else None
        self.lens = 0 if real else rng.uniform(0, 0.9) + rng.exponential(0.15 * zoom)
        self.camera = Camera(rng, size, train * int(rng.integers(2))) if rng.random() < MOVING and not calm else None

    def shoot(self, index: int, picture: Array, truth: Truth, labelled: bool) -> tuple[Bytes, Truth]:
        for effect in self.behind:
            picture = effect(picture, index)
        alpha, shade = floats(truth.alpha) / 255, floats(truth.shade) / 255
        add_figures(self.figures, self.sun, index, picture, alpha, shade)
        picture = blur(picture, self.lens)
        planes = (
            [255 * blur(alpha, self.lens), np.maximum(floats(truth.known), 255 * floats(alpha > 0.5)), 255 * shade]
            if labelled
            else []
        )
        if self.camera:
            picture, planes = self.camera.view(index, picture, planes)
        for effect in self.in_front:
            picture = effect(picture, index)
        return as_bytes(picture), Truth(*map(as_bytes, planes)) if labelled else truth

    def film(
        self, shots: Iterable[tuple[Array, Truth]], size: Size, wanted: set[int], worst: int
    ) -> tuple[list[Bytes], dict[int, Truth]]:
        truths = {}

        def pictures() -> Iterator[Bytes]:
            for index, shot in enumerate(shots):
                picture, truth = self.shoot(index, *shot, index in wanted)
                truths.update({index: truth} if index in wanted else {})
                yield picture

        return compressed(self.rng, pictures(), size, worst), truths


def rendered(rng: Rng, kind: Kind) -> Footage:
    calm = kind == "calm"
    cell = int(rng.choice([2, 4, 6], p=[0.2, 0.2, 0.6] if calm else [0.78, 0.12, 0.1]))
    size, zoom, train = (
        (GRID[0] * cell, GRID[1] * cell),
        cell / 2 * rng.uniform(0.7, 1.2),
        int(rng.integers(8, 14) if calm else rng.integers(12, 30)),
    )
    frames, ground = (
        train + (48 if cell == 2 and not calm else 26),
        (arena if kind == "arena" else place)(rng, size, zoom),
    )
    empty, wanted = truth_of(np.zeros(size, np.uint8)), set(rng.choice(range(train + 2, frames), 7, False).tolist())
    stage = Stage(rng, ground, zoom, train, frames, kind)
    video, truths = stage.film(((ground.copy(), empty) for _ in range(frames)), size, wanted, 27 if calm else 37)
    return Footage(video, truths, train, float(rng.choice([5, 10, 25, 25])), GRID[0], True)


def labelled_frames(rng: Rng, labels: list[Bytes], count: int) -> set[int]:
    """Mostly frames with something in them."""
    odds = np.array(
        [float((plane[::4, ::4] <= 50).any()) * (0.2 + float((plane[::2, ::2] == 255).any())) for plane in labels]
    )
    available = int(np.count_nonzero(odds))
    return (
        set(rng.choice(len(labels), min(count, available), False, odds / odds.sum()).tolist()) if available else set()
    )


def as_recorded(rng: Rng, clip: Clip) -> Footage:
    labels = list(clip.labels())
    truths = {index: truth_of(labels[index]) for index in labelled_frames(rng, labels, 200)}
    return Footage(
        list(clip.pictures("yuv420p")), truths, clip.train, 25, 200, any(it.shade.any() for it in truths.values())
    )


def augmented(rng: Rng, clip: Clip, pictures: list[Bytes], labels: list[Bytes]) -> Footage:
    """The prefix and a later stretch: cropped, scaled, recoloured, perhaps faster, and with trouble added."""
    step, (height, width), size = int(rng.choice([1, 1, 2, 3])), labels[0].shape, (2 * GRID[0], 2 * GRID[1])
    last = max(labelled_frames(rng, labels, 1) | {min(clip.train + 10 * step, len(labels) - 1)})
    prefix = np.linspace(0, clip.train - 1, 24).astype(int).tolist()
    # The model is brought up to the stretch by a few of the frames between.
    start = max(clip.train, last - 50 * step)
    indices = prefix + list(range(clip.train, start, max(8, start // 25))) + list(range(last, start - 1, -step))[::-1]
    scale = max(size[0] / height, size[1] / width) * log_uniform(rng, 1, 1.8)
    corner = rng.random(2) * (np.array([width, height]) * scale - size[::-1])
    crop = floats([[scale, 0, -corner[0]], [0, scale, -corner[1]]])
    mixture = floats(np.eye(3) + rng.normal(0, 0.12, (3, 3)))
    mixture = floats(
        np.c_[mixture / mixture.sum(1, keepdims=True) * rng.uniform(0.6, 1.2), np.full(3, rng.uniform(-10, 25))]
    )

    def shot(index: int) -> tuple[Array, Truth]:
        picture = cv2.warpAffine(pictures[index], crop, size[::-1], borderMode=cv2.BORDER_REPLICATE)
        plane = cv2.warpAffine(
            labels[index], crop, size[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        return floats(cv2.transform(floats(picture), mixture)), truth_of(np.asarray(plane, np.uint8))

    tail = max(len(prefix), len(indices) - 40)
    wanted = {tail + index for index in labelled_frames(rng, [labels[index] for index in indices[tail:]], 8)}
    stage = Stage(rng, shot(0)[0], 1, len(prefix), len(indices), "real")
    video, truths = stage.film(map(shot, indices), size, wanted, 28)
    return Footage(
        video,
        truths,
        len(prefix),
        25 / step,
        GRID[0],
        any(it.shade.any() for it in map(truth_of, labels[last : last + 1])),
    )
