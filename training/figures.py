"""Things that move, with their exact opacity and their shadows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from textures import Array, Rng, Size, blur, colour, dead_leaves, field, floats, fractal, log_uniform, resize, scaled

Point = tuple[float, float]
# A calm scene has many people and little else going on, to teach outlines and shadows. In an arena the animals are as
# plain as shadows.
Kind = Literal["real", "troubled", "calm", "arena"]


class Pen:
    """Draws in units of a figure's size, about its centre, at twice the final resolution."""

    def __init__(self, side: int, centre: Point, size: float, turn: float, mirror: float) -> None:
        self.canvas: NDArray[np.uint8] = np.zeros((2 * side, 2 * side), np.uint8)
        self.centre, self.size = 2 * np.array(centre) + 0.5, 2 * size
        self.axes = np.array([[mirror * np.cos(turn), mirror * np.sin(turn)], [-np.sin(turn), np.cos(turn)]])

    def polygon(self, points: object) -> None:
        corners = 16 * (self.centre + self.size * np.asarray(points) @ self.axes)
        cv2.fillPoly(self.canvas, [corners.astype(np.int32)], (255,), cv2.LINE_8, 4)

    def limb(self, start: Point, angle: float, length: float, width: float) -> Point:
        end = start[0] + length * np.sin(angle), start[1] + length * np.cos(angle)
        a, b = (16 * (self.centre + self.size * np.array([start, end]) @ self.axes)).astype(int).tolist()
        cv2.line(self.canvas, a, b, (255,), max(2, round(self.size * width)), cv2.LINE_8, 4)
        return end


Shape = Callable[[Pen, float], None]


def person(rng: Rng) -> Shape:
    build, stride, carried = rng.uniform(0.8, 1.7), rng.uniform(0.1, 0.55), rng.random()
    pole, coat = (rng.uniform(0, 3), rng.uniform(0.15, 0.35), log_uniform(rng, 0.005, 0.03)), rng.random() < 0.3

    def draw(pen: Pen, phase: float) -> None:
        pen.limb((0, -0.44), 0, 0.03, 0.11)
        hip = pen.limb((0, -0.29), 0, 0.27, 0.15 * build)
        for swing in (stride * np.sin(phase), -stride * np.sin(phase)):
            pen.limb(pen.limb(hip, swing, 0.25, 0.07 * build), swing - 0.2, 0.24, 0.05 * build)
            hand = pen.limb(pen.limb((0, -0.33), -1.3 * swing, 0.18, 0.045 * build), 0.4 - swing, 0.16, 0.03 * build)
        if coat:
            pen.limb(hip, 0, 0.1, 0.17 * build)
        if carried < 0.4:
            pen.limb(hand, *pole)
        elif carried < 0.55:
            pen.limb(hand, 0, 0.08, 0.12)

    return draw


def vehicle(rng: Rng) -> Shape:
    body, cabin, front, back = rng.uniform((0.1, 0.05, 0.1, 0.1), (0.3, 0.2, 0.45, 0.5))

    def draw(pen: Pen, _: float) -> None:
        roof = [(-back, -body), (0.06 - back, -body - cabin), (front - 0.1, -body - cabin), (front, -body)]
        pen.polygon([(-0.5, body / 2), (-0.48, -body), *roof, (0.46, 0.03 - body), (0.5, body / 2)])
        for axle in (-0.3, 0.3):
            pen.limb((axle, body / 2), 0, 0, 0.16)

    return draw


def animal(rng: Rng) -> Shape:
    """From above: a mouse, a fish or, with legs, an insect."""
    girth, tail, legs = (
        rng.uniform(0.06, 0.25),
        log_uniform(rng, 0.01, 0.06) * rng.integers(2),
        int(rng.choice([0, 0, 2, 3, 4])),
    )

    def draw(pen: Pen, phase: float) -> None:
        around = np.linspace(0, 2 * np.pi, 24)
        pen.polygon(np.c_[0.35 * np.cos(around) + 0.1, girth * np.sin(around)])
        if tail:
            pen.limb(pen.limb((-0.22, 0), 0.4 * np.sin(phase) - 1.57, 0.16, tail), np.sin(phase - 1) - 1.57, 0.16, tail)
        for leg in range(2 * legs):
            pen.limb((0.1 * (leg // 2), 0), np.pi * leg + 0.5 * np.sin(phase + 2 * leg), girth + 0.17, 0.02)

    return draw


def lump(rng: Rng) -> Shape:
    """A box, a ball, or something of no particular shape."""
    around = np.linspace(0, 2 * np.pi, int(rng.choice([4, 4, 6, 30, 30])), endpoint=False) + np.pi / 4
    reach = 0.45 + rng.integers(2) * sum(
        0.12 / k * rng.random() * np.sin(k * around + rng.uniform(0, 6)) for k in range(2, 7)
    )
    outline = np.c_[reach * np.cos(around), reach * np.sin(around)] * rng.permutation([1, rng.uniform(0.4, 1)])
    return lambda pen, _: pen.polygon(outline)


def clothing(rng: Rng, side: int, ground: Array) -> Array:
    """Often close to the colour of the `ground`, and often plain."""
    size, vividness = (min(side, 160),) * 2, log_uniform(rng, 3, 80)
    cloth = np.zeros((*size, 3), np.float32) + colour(rng, vividness) * rng.choice([0.35, 1, 1])
    if rng.random() < 0.3:
        cloth[:] = ground + rng.choice([-1, 1]) * log_uniform(rng, 8, 45) + rng.normal(0, 3, 3)
    if (kind := rng.random()) < 0.35:
        cloth += rng.uniform(0.2, 1) * (
            dead_leaves(rng, size, vividness, int(log_uniform(rng, 4, 80)), size[0] / 12) - cloth
        )
    elif kind < 0.6:
        cloth[int(size[0] * rng.uniform(0.4, 0.6)) :] = colour(rng, vividness) * rng.uniform(0.2, 1)
        cloth[: int(size[0] * rng.uniform(0.1, 0.25))] = colour(rng, vividness)
    folds = log_uniform(rng, 0.005, 0.25) * fractal(rng, size, log_uniform(rng, 1.5, 6))
    shading = rng.uniform(0, 0.15) * field(rng, size, size[0] / 3)
    return resize(floats(np.clip(scaled(cloth, np.exp(folds + shading)), 0, 255)), (side, side))


@dataclass
class Sun:
    """How a scene's figures cast shadows: their lean and length, the light that they take, and their softness.

    Light from all around leaves a faint `halo`, and a polished floor a `reflection`.
    """

    lean: float
    length: float
    depth: Array
    softness: float
    halo: float
    reflection: float

    @staticmethod
    def random(rng: Rng, zoom: float) -> "Sun":
        depth = rng.uniform(0.1, 0.75) * (rng.random() < 0.75) * (1 + rng.uniform(-0.03, 0.15) * floats([-1, 0, 1]))
        length, softness = rng.uniform(0.1, 0.8) * rng.choice([-1, 1]), zoom * log_uniform(rng, 0.5, 7)
        if rng.random() < 0.4:  # full sun
            depth, softness = (
                rng.uniform(0.4, 0.8) * (1 + rng.uniform(-0.03, 0.1) * floats([-1, 0, 1])),
                zoom * rng.uniform(0.5, 1.6),
            )
        halo, reflection = rng.uniform(0.08, (0.45, 0.35)) * (rng.random(2) < (0.45, 0.2))
        lean = rng.normal(0, 3 if rng.random() < 0.3 else 0.9)  # a low sun
        return Sun(lean, length, floats(depth), softness, halo, reflection)


class Figure:
    """Enters at or after frame `first`, and may stop once training is over."""

    def __init__(self, rng: Rng, ground: Array, zoom: float, first: int, train: int, frames: int, scene: Kind) -> None:
        self.frame: Size = ground.shape[:2]
        calm, odds = scene in ("calm", "arena"), {"calm": [0.6, 0.2, 0.1, 0.1], "arena": [0.1, 0, 0.7, 0.2]}
        kind = rng.choice(4, p=odds.get(scene, [0.35, 0.25, 0.18, 0.22]))
        self.shape = [person, vehicle, animal, lump][kind](rng)
        least = [9 * zoom, 8 * zoom, 5 + 2 * zoom, 3 + zoom][kind]
        self.size = log_uniform(rng, least, self.frame[0] * [1.5, 1.3, 0.6, 1.4][kind])
        if rng.random() < (0.7 if calm else 0.4):
            self.size = self.frame[0] * rng.uniform(0.15, [1.1, 0.8, 0.4, 0.6][kind])
        if not calm and rng.random() < 0.06:  # right in front of the lens
            self.size = self.frame[0] * rng.uniform(1.2, 2.8)
        if scene == "arena":
            self.size = log_uniform(rng, 10 * zoom, self.frame[0] / 2)
        self.side, self.stands, self.faces_path = int(1.25 * self.size) + 14, kind == 0, kind == 2
        self.tilt, self.pace = rng.normal(0, [0.04, 0.3, 0, 1][kind]), rng.uniform(0.1, 0.5)
        self.shutter = rng.uniform(0.3, 0.7) * (rng.random() < (0.6 if calm else 0.33))

        time, seen = np.arange(frames + 1), int(rng.integers(min(train + 5, frames - 1), frames))
        speed = min(log_uniform(rng, 0.01, 0.12) * (self.size + 15 * zoom), 8 * zoom)
        speed = max(speed, self.size / 8) if first == 0 else speed
        if not calm and rng.random() < 0.15:  # fast traffic, or few frames a second
            speed = max(speed, self.size * rng.uniform(0.12, 0.6))
        moving = (time < seen) | (rng.random() < 0.7)
        heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.03, frames + 1) + rng.normal(0, 0.015))
        steps = speed * moving[:, None] * np.c_[np.cos(heading), np.sin(heading)]
        self.path = np.cumsum(steps, 0)
        self.path += rng.uniform(0.1, 0.9, 2) * self.frame[::-1] - self.path[seen]
        self.first, self.heading, self.phase = first, heading, self.pace * np.cumsum(moving)

        x, y = self.path[seen].astype(int)
        self.cloth = clothing(rng, self.side, floats(ground[max(y - 9, 0) : y + 9, max(x - 9, 0) : x + 9].mean((0, 1))))
        if scene == "arena":
            level = ground[max(y - 9, 0) : y + 9, max(x - 9, 0) : x + 9].mean((0, 1)) * log_uniform(rng, 0.12, 0.8)
            self.cloth = floats(
                (level if rng.random() < 0.8 else 255 - level / 3)
                + (self.cloth - self.cloth.mean()) * rng.random() ** 3
            )
        self.transmission: Array | None = None
        if kind >= 2 and rng.random() < 0.25:
            spots = floats(field(rng, (self.side,) * 2, 2 * zoom + 1) > rng.uniform(1.5, 4))
            self.transmission = (1 - log_uniform(rng, 0.06, 0.16)) * (1 - 0.6 * spots)
            if rng.random() < 0.25:
                self.transmission = np.exp(
                    rng.uniform(0.1, 0.5) * np.tanh(4 * field(rng, spots.shape, self.size / 7 + 1))
                )

        # Some are only the shadow of something out of view: darker than any that is see-through, and softer.
        self.shade = rng.uniform(0.22, 0.5) * (rng.random() < [0.1, 0.1, 0, 0.5][kind] and scene != "arena")
        self.softness = zoom * rng.uniform(1.2, 3)

    def silhouette(self, index: int) -> tuple[Array, int, int] | None:
        """Its opacity in a frame, and the left and top of that."""
        left, top = (self.path[index] - self.side / 2).astype(int).tolist()
        if index < self.first or not (
            -2 * self.side < left < self.frame[1] + self.side and -2 * self.side < top < self.frame[0] + self.side
        ):
            return None
        step, total = self.path[index + 1] - self.path[index], np.zeros((self.side,) * 2, np.float32)
        # The blur must fit the square that it is drawn in.
        shutter = min(self.shutter, (4 + self.size / 10) / (np.hypot(*step) + 1e-3))
        moments = np.linspace(-0.5, 0.5, 4) * shutter if shutter * np.hypot(*step) > 1.5 else np.zeros(1)
        for moment in moments:
            x, y = self.path[index] + moment * step - (left, top)
            turn = self.heading[index] if self.faces_path else self.tilt
            pen = Pen(self.side, (x, y), self.size, turn, 1 if self.faces_path else np.sign(np.cos(self.heading[0])))
            self.shape(pen, self.phase[index] + moment * self.pace)
            total += cv2.resize(pen.canvas, total.shape, interpolation=cv2.INTER_AREA)
        return total / (255 * len(moments)), left, top

    def shadow(self, cover: Array, left: int, top: int, sun: Sun) -> Array:
        """Along the ground from its feet, or beside it if it is low."""
        feet, low = self.side / 2 + 0.48 * self.size, 0.35 * self.size
        upright = [[1, -sun.lean, left + sun.lean * feet], [0, sun.length, top + (1 - sun.length) * feet]]
        # Stepping along the light joins the shadow to whatever casts it.
        steps = np.linspace(0, 1, 2 + int(2 * abs(sun.lean)))[1:]
        beside = [[[1, 0, left + step * low * sun.lean], [0, 1, top + step * low * abs(sun.length)]] for step in steps]
        sheared = [[1, -sun.lean / 2, left + sun.lean * (self.side / 4 + low / 2)], [0, 1, top + low / 4]]
        casts = [upright] if self.stands else [*beside, sheared]
        return floats(np.maximum.reduce([cv2.warpAffine(cover, floats(cast), self.frame[::-1]) for cast in casts]))

    def reflect(self, picture: Array, cover: Array, left: int, top: int, strength: float) -> Array:
        """Blurs its image into the floor, and returns the share of each pixel that this takes."""
        mirror = floats([[1, 0, left], [0, -1, top + self.side + 0.96 * self.size]]) / 4
        small = (self.frame[1] // 4, self.frame[0] // 4)
        share = resize(blur(floats(cv2.warpAffine(cover, mirror, small)), 0.3 + self.size / 120), self.frame) * strength
        picture += scaled(self.cloth[self.side // 2, self.side // 2] - picture, share)
        return share

    def draw(self, picture: Array, alpha: Array, cover: Array, left: int, top: int) -> None:
        rows, columns = (
            slice(max(at, 0), max(min(at + self.side, end), 0)) for at, end in zip((top, left), self.frame)
        )
        if not picture[rows, columns].size:
            return
        own = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        behind = picture[rows, columns]
        seen = self.cloth[own] if self.transmission is None else behind * self.transmission[own][..., None]
        behind += (seen - behind) * cover[own][..., None]
        alpha[rows, columns] += cover[own] * (1 - alpha[rows, columns])


def add_figures(figures: list[Figure], sun: Sun | None, index: int, picture: Array, alpha: Array, shade: Array) -> None:
    """Draws them, and marks their opacity in `alpha` and the light that their shadows take in `shade`."""
    present = [(figure, found) for figure in figures if (found := figure.silhouette(index))]
    for figure, (cover, left, top) in present:
        if figure.shade:
            placed = floats(cv2.warpAffine(cover, floats([[1, 0, left], [0, 1, top]]), figure.frame[::-1]))
            taken = figure.shade * blur(placed, figure.softness) * (1 - alpha)
            picture[:] = scaled(picture, 1 - taken)
            shade += taken
    present = [(figure, found) for figure, found in present if not figure.shade]
    opaque = [(figure, found) for figure, found in present if figure.transmission is None]
    if sun and opaque:
        shadow = blur(np.maximum.reduce([figure.shadow(*found, sun) for figure, found in opaque]), sun.softness) * (
            1 - alpha
        )
        picture *= floats(cv2.merge([1 - depth * shadow for depth in sun.depth]))
        shade += shadow * sun.depth[1]
        for figure, (cover, left, top) in opaque:
            if sun.halo:
                below = floats([[1, 0, left + 0.15 * figure.size * sun.lean], [0, 1, top + 0.25 * figure.size]]) / 4
                small = floats(cv2.warpAffine(cover, below, (figure.frame[1] // 4, figure.frame[0] // 4)))
                halo = sun.halo * resize(blur(small, 0.3 + figure.size / 35), figure.frame)
                picture[:] = scaled(picture, 1 - halo)
                shade += halo
            if sun.reflection and figure.stands:
                shade += figure.reflect(picture, cover, left, top, sun.reflection) / 2
    for figure, found in present:
        figure.draw(picture, alpha, *found)
