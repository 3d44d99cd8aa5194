"""Random pictures: of places, and of the things that move through them. Colours are BGR floats from 0 to 255."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Rng = np.random.Generator
Size = tuple[int, int]  # height, width


def floats(values: object) -> Array:
    return np.asarray(values, np.float32)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blur(picture: Array, sigma: float) -> Array:
    return floats(cv2.GaussianBlur(picture, (0, 0), sigma)) if sigma > 0.25 else picture


def resize(picture: Array, size: Size) -> Array:
    return floats(cv2.resize(picture, size[::-1], interpolation=cv2.INTER_CUBIC))


def scaled(picture: Array, gain: Array) -> Array:
    """A colour picture times a plane."""
    return floats(cv2.multiply(floats(picture), cv2.merge([floats(gain)] * 3)))


def field(rng: Rng, size: Size, scale: float, stretch: float = 1) -> Array:
    """Smooth noise of about unit variance, whose features are `scale` pixels high."""
    return resize(rng.standard_normal((int(size[0] / scale) + 2, int(size[1] / scale / stretch) + 2), np.float32), size)


def fractal(rng: Rng, size: Size, finest: float) -> Array:
    slope, stretch = rng.uniform(-0.3, 0.7), log_uniform(rng, 0.5, 2)
    total = floats(sum(field(rng, size, finest * 2**octave, stretch) * 2 ** (slope * octave) for octave in range(5)))
    return total / float(total.std() + 1e-6)


def region(rng: Rng, size: Size) -> Array:
    """A part of the frame with a ragged edge, or all of it."""
    return floats(
        np.clip(8 * (field(rng, size, size[0] / 2) + 0.2 * field(rng, size, 8) + rng.uniform(-0.7, 1.5)), 0, 1)
    )


def colour(rng: Rng, vividness: float) -> Array:
    level = rng.uniform(8, 245)
    return floats(np.clip(level + rng.normal(0, vividness * (0.4 + level / 200), 3), 0, 255))


def dead_leaves(rng: Rng, size: Size, vividness: float, count: int, smallest: float) -> Array:
    """Shapes that hide each other, which has the statistics of a photograph."""
    picture = np.zeros((*size, 3), np.uint8) + colour(rng, vividness).astype(np.uint8)
    tilt, boxes = rng.uniform(-20, 20), rng.random()
    for side in np.sort(np.minimum(smallest / np.sqrt(rng.random(count) + 1e-4), max(size)))[::-1]:
        centre, paint, shape = rng.uniform((0, 0), size[::-1]), colour(rng, vividness), log_uniform(rng, 1, 8) ** 0.5
        sides = (side * shape, side / shape) if rng.random() < 0.9 else (side * 8, rng.uniform(1, 3))
        if rng.random() < boxes:
            corners = cv2.boxPoints((centre.tolist(), sides, tilt + 90 * int(rng.integers(2))))
            cv2.fillConvexPoly(picture, corners.astype(np.int32), paint.tolist(), cv2.LINE_AA)
        else:
            cv2.ellipse(picture, (centre.tolist(), sides, rng.uniform(0, 180)), paint.tolist(), -1, cv2.LINE_AA)
    return floats(picture)


def surface(rng: Rng, size: Size, vividness: float, zoom: float) -> Array:
    kind, plain = rng.random(), floats(np.zeros((*size, 3)) + colour(rng, vividness))
    if kind < 0.5:
        leaves = dead_leaves(rng, size, vividness, int(log_uniform(rng, 8, 500)), zoom * log_uniform(rng, 3, 30))
        plain += rng.uniform(0.3, 1) * (leaves - plain)
    elif kind < 0.6:
        y, x = np.mgrid[: size[0], : size[1]] / (zoom * log_uniform(rng, 1, 8))
        turn = rng.uniform(0, 3)
        waves = np.sin(x * np.cos(turn) + y * np.sin(turn)) + rng.integers(2) * np.sin(
            y * np.cos(turn) - x * np.sin(turn)
        )
        plain = scaled(plain, floats(1 + rng.uniform(0.05, 0.5) * np.tanh(3 * waves - rng.uniform(0, 2.5))))
    grain = log_uniform(rng, 0.004, 0.3) * fractal(rng, size, log_uniform(rng, 1, 3 * zoom))
    return scaled(plain, np.exp(grain + rng.uniform(0, 0.2) * field(rng, size, max(size) / 2)))


def place(rng: Rng, size: Size, zoom: float) -> Array:
    """A few surfaces that meet, as walls, ground and sky do; or a night sky."""
    if rng.random() < 0.03:
        stars = floats(rng.uniform(100, 900, size) * (rng.random(size) < 5e-4))
        return blur(stars, 1)[..., None] + np.full(3, rng.uniform(10, 60), np.float32)
    vividness = log_uniform(rng, 3, 35)
    picture = surface(rng, size, vividness, zoom)
    for _ in range(rng.integers(3)):
        corners, part = rng.uniform(-0.6, 1.6, (4, 2)) * size[::-1], np.zeros(size, np.uint8)
        cv2.fillConvexPoly(part, cv2.convexHull(corners.astype(np.int32)), (255,), cv2.LINE_AA)
        picture += scaled(surface(rng, size, vividness, zoom) - picture, floats(part) / 255)
    return floats(np.clip(picture, 0, 255))


def arena(rng: Rng, size: Size, zoom: float) -> Array:
    """A bare floor or a lit tank, perhaps with a wall around it."""
    floor = floats(np.full((*size, 3), rng.uniform(60, 235)) + rng.normal(0, 4, 3))
    grain = log_uniform(rng, 0.001, 0.03) * fractal(rng, size, log_uniform(rng, 1, 3 * zoom))
    floor = scaled(floor, np.exp(grain + rng.uniform(0, 0.12) * field(rng, size, max(size) / 2)))
    y, x = np.mgrid[: size[0], : size[1]] - rng.normal(0.5, 0.05, (2, 1, 1)) * np.reshape(size, (2, 1, 1))
    wall = floats(np.maximum(abs(x), abs(y)) if rng.random() < 0.5 else np.hypot(x, y)) > size[0] * rng.uniform(0.4, 1)
    return floats(np.clip(floor + scaled(colour(rng, 5) - floor, blur(floats(wall), zoom)), 0, 255))
