"""What changes a picture and is not foreground. Each makes a function of a frame and its index.

`onset` is the frame from which it acts: 0, or one after training, so that the model has never seen it.
"""

from collections.abc import Callable

import cv2
import numpy as np

from textures import Array, Rng, Size, blur, colour, field, floats, fractal, log_uniform, region, resize, scaled

Effect = Callable[[Array, int], Array]


def coordinates(size: Size) -> tuple[Array, Array]:
    y, x = np.mgrid[: size[0], : size[1]]
    return floats(y), floats(x)


def coarse(size: Size) -> Size:
    """Light is smooth, and is worked out at this size."""
    return size[0] // 4, size[1] // 4


def lit(picture: Array, gain: Array, tint: float) -> Array:
    """Under a `gain` of any size, by which red changes more than blue."""
    gains = floats(cv2.merge([gain ** (1 - tint), gain, gain ** (1 + tint)]))
    return floats(picture * cv2.resize(gains, picture.shape[1::-1]))


def leaves(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    where, (y, x), reach = region(rng, size), coordinates(size), zoom * log_uniform(rng, 0.5, 5)
    gaps = np.tanh(rng.uniform(1, 4) * fractal(rng, size, zoom * rng.uniform(1.2, 4)))
    dark, bright = colour(rng, 12) * 0.4, colour(rng, 15)
    foliage, own = floats(dark + (0.5 + 0.5 * gaps[..., None]) * (bright - dark)), rng.random() < 0.7
    modes = np.stack([field(rng, coarse(size), zoom * log_uniform(rng, 2, 15)) for _ in range(10)]).reshape(
        2, 5, *coarse(size)
    )
    rates, phases, calm = rng.uniform(0.1, 0.9, 5), rng.uniform(0, 7, 5), rng.uniform(0.05, 0.8)

    def apply(picture: Array, index: int) -> Array:
        wind = reach * (1 if index >= onset else calm) * np.sin(rates * index + phases) / 1.6
        dx, dy = (resize(floats(np.tensordot(wind, axis, 1)), size) for axis in modes)
        picture = picture + scaled(foliage - picture, where) if own else picture
        return floats(
            cv2.remap(picture, x + dx * where, y + dy * where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        )

    return apply


def branches(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """A near tree, whose leaves swing far across what lies behind them."""
    (y, x), crown = coordinates(size), blur(region(rng, size), 4 * zoom)
    cover = floats(
        np.clip(3 * (fractal(rng, size, zoom * rng.uniform(1.2, 4)) + 2.5 * crown - rng.uniform(2, 3)), 0, 1)
    ) * (crown > 0.05)
    foliage = scaled(
        np.zeros((*size, 3), np.float32) + colour(rng, 30) * 0.7, np.exp(0.5 * fractal(rng, size, 1.5 * zoom))
    )
    layer = cv2.merge([scaled(foliage, cover), cover])
    modes = floats(
        [
            [field(rng, coarse(size), zoom * scale) * share for scale, share in ((30, 1), (12, 0.6), (3, 0.25))]
            for _ in range(2)
        ]
    )
    reach, rates, phases = zoom * log_uniform(rng, 1, 8), rng.uniform(0.05, (0.3, 0.5, 1.2)), rng.uniform(0, 7, 3)
    gust = rng.uniform(1, 2.5)

    def apply(picture: Array, index: int) -> Array:
        wind = reach * np.interp(index - onset, (0, 10), (1, gust)) * np.sin(rates * index + phases)
        dx, dy = (resize(floats(np.tensordot(wind, axis, 1)), size) for axis in modes)
        moved = cv2.remap(layer, x + dx, y + dy / 2, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return floats(scaled(picture, floats(1 - moved[..., 3])) + moved[..., :3])

    return apply


def strands(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Webs, cables or stalks with leaves, which come into view and sway in place."""
    count, along, free = int(rng.integers(1, 5)), np.linspace(0, 1, 24)[:, None], rng.random() < 0.4
    turns, reach = rng.uniform(0, 7, count), zoom * log_uniform(rng, 1.5, 12)
    axes = np.c_[np.cos(turns), np.sin(turns)]
    centres, lengths = rng.random((count, 2)) * size[::-1], size[0] * rng.uniform(0.4, 2, count)
    rates, phases = rng.uniform(0.1, (0.5, 1.2), (count, 2)), rng.uniform(0, 7, (count, 2))
    width, softness = max(1, round(zoom * log_uniform(rng, 1, 7))), zoom * log_uniform(rng, 0.5, 3)
    tone = np.full(3, 255, np.float32) if rng.random() < 0.6 else colour(rng, 25) * 0.6
    opacity, leaves = rng.uniform(0.35, 1), rng.normal(0, 3 * zoom, (24, 2)) * (free and rng.random() < 0.6)

    def apply(picture: Array, index: int) -> Array:
        cover = np.zeros(size, np.uint8)
        for axis, centre, length, swing in zip(axes, centres, lengths, np.sin(rates * index + phases).sum(1)):
            bend = reach * swing / 1.5 * (along**2 if free else np.sin(np.pi * along))
            points = centre + (along - 0.5) * length * axis + bend * axis[::-1] * (1, -1)
            cv2.polylines(cover, [(16 * points).astype(np.int32)], False, (255,), width, cv2.LINE_AA, 4)
            for x, y in (points + leaves)[8:].astype(int).tolist() if leaves.any() else []:
                cv2.circle(cover, (x, y), round(2 * zoom), (255,), -1)
        return picture + scaled(tone - picture, blur(floats(cover), softness) * (opacity / 255 * (index >= onset)))

    return apply


def sky(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Clouds that drift over a skyline."""
    skyline = np.repeat(rng.uniform(0.05, 0.45, 8), -(-size[1] // 8))[: size[1]] * size[0]
    where, speed = floats(coordinates(size)[0] < skyline), zoom * log_uniform(rng, 0.05, 1.5)
    clouds = np.tanh(rng.uniform(0.5, 2) * sum(field(rng, size, zoom * scale, 2) * scale / 25 for scale in (25, 10, 4)))
    blue = floats(rng.uniform(150, 250) * np.array([1, 0.85, 0.7]) ** rng.uniform(0, 1.5))
    view = floats(blue + (0.5 + 0.5 * clouds[..., None]) * (rng.uniform(170, 270) - blue))

    def apply(picture: Array, index: int) -> Array:
        moved = floats(
            cv2.warpAffine(view, floats([[1, 0, speed * index], [0, 1, 0]]), size[::-1], borderMode=cv2.BORDER_REFLECT)
        )
        return picture + scaled(moved - picture, where)

    return apply


def water(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    where, scale, stretch = region(rng, size), zoom * log_uniform(rng, 1.2, 5), log_uniform(rng, 1, 7)
    waves = [field(rng, size, scale * rng.uniform(0.7, 2), stretch) for _ in range(6)]
    speeds, rates = rng.normal(0, zoom * 0.6, (6, 2)), rng.uniform(0.05, 0.6, 6)
    depth, glints, tone = log_uniform(rng, 3, 30), rng.choice([0, 0, 90]), colour(rng, 15)

    def apply(picture: Array, index: int) -> Array:
        moved = (np.roll(wave, (speed * index).astype(int), (0, 1)) for wave, speed in zip(waves, speeds))
        height = (
            floats(sum(wave * float(np.cos(rate * index + k)) for k, (wave, rate) in enumerate(zip(moved, rates))))
            / 1.6
        )
        surface = floats(depth * height + glints * np.clip(height - 1.5, 0, 1))[..., None] + tone
        return picture + scaled(surface - picture, 0.85 * where)

    return apply


def clouds(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Their shadows drift over the scene."""
    sky, speed = (
        field(rng, (coarse(size)[0], 5 * coarse(size)[1]), size[0] / rng.uniform(6, 16), 1.5),
        log_uniform(rng, 0.002, 0.03),
    )
    depth, edge, tint = rng.uniform(0.1, 0.5), log_uniform(rng, 0.7, 4), rng.uniform(0, 0.25)

    def apply(picture: Array, index: int) -> Array:
        drift = floats([[1, 0, -speed * coarse(size)[1] * max(index - onset, 0)], [0, 1, 0]])
        seen = floats(cv2.warpAffine(sky, drift, coarse(size)[::-1], borderMode=cv2.BORDER_REFLECT))
        return lit(picture, 1 - depth * (0.5 + 0.5 * np.tanh(edge * seen)), tint)

    return apply


def daylight(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Sun and cloud on buildings: each surface brightens by how it faces the sun, and the near ones at another time."""
    axes, strength, tint = rng.normal(0, 1, (2, 3)), rng.uniform(0.3, 1.1), 1 + rng.uniform(0, 0.2) * floats([-1, 0, 1])
    near, periods, phases = region(rng, size), rng.uniform(25, 160, 2), rng.uniform(0, 3, 2)
    facing: list[Array] = []

    def apply(picture: Array, index: int) -> Array:
        if not facing:
            surfaces = floats(cv2.medianBlur(picture, 5))
            angle = np.tanh((surfaces - surfaces.mean((0, 1))) @ axes[0] / 25) + 0.5 * np.sin(surfaces @ axes[1] / 50)
            lit_share = np.clip(0.55 + 0.45 * angle, 0, 1)
            facing.extend(floats(strength * (lit_share * part)[..., None] * tint) for part in (near, 1 - near))
        sun = np.sin(max(index - onset, 0) * np.pi / periods + phases) ** 2 - 0.6
        return picture * np.exp(facing[0] * float(sun[0]) + facing[1] * float(sun[1]))

    return apply


def sunshine(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """The sun comes and goes, or a lamp is switched: what it reaches has sharp edges, and fixed ones."""
    reached = region(rng, size) if rng.random() < 0.5 else floats(0.5 + 0.3 * field(rng, size, size[0] / 3)).clip(0, 1)
    reached, strength = blur(reached, zoom * log_uniform(rng, 0.5, 5)), rng.uniform(-0.9, 0.6)
    sudden = rng.random() < 0.35 and float(reached.std()) < 0.3
    period, tint, base = (
        rng.uniform(30, 200),
        floats(1 + rng.normal(0.1, 0.1) * floats([-1, 0, 1])),
        rng.uniform(0, 0.7),
    )
    pattern = floats((base + (1 - base) * reached)[..., None] * tint * strength)

    def apply(picture: Array, index: int) -> Array:
        level = float(index >= onset) if sudden else float(np.sin(max(index - onset, 0) * np.pi / period) ** 2)
        return floats(picture * np.exp(level * pattern))

    return apply


def lamps(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    patterns = np.stack([field(rng, coarse(size), size[0] / rng.uniform(8, 28)) for _ in range(rng.integers(1, 7))])
    depth, rates = log_uniform(rng, 0.02, 0.12), rng.uniform(0.1, 2, len(patterns))
    glare = rng.random() < 0.5

    def apply(picture: Array, index: int) -> Array:
        light = floats(np.tensordot(depth * np.sin(rates * max(index - onset, 0)), patterns, 1))
        return picture + resize(110 * light, size)[..., None] if glare else lit(picture, np.exp(light), 0)

    return apply


def beam(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Headlights or a torch, by night."""
    (y, x), reach = coordinates(coarse(size)), rng.uniform(0.1, 0.4, 2) * coarse(size)
    power, tint, dusk = log_uniform(rng, 0.5, 4), rng.normal(0, 0.08), rng.uniform(0.2, 0.7)
    rates, phases, edge = rng.uniform(0.02, 0.12, 2), rng.uniform(0, 7, 2), rng.uniform(1, 1.8)

    def apply(picture: Array, index: int) -> Array:
        down, across = (0.5 + np.array([0.4, 0.8]) * np.sin(rates * index + phases)) * coarse(size)
        spot = np.exp(-((((y - down) / reach[0]) ** 2 + ((x - across) / reach[1]) ** 2) ** edge))
        return lit(dusk * picture, floats(1 + power * spot * np.clip((index - onset) / 4, 0, 1)), tint)

    return apply


def bands(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Mains flicker through a rolling shutter."""
    rows = np.linspace(0, 2 * np.pi * rng.uniform(1, 6), size[0])[:, None, None]
    depth, rate = rng.uniform(0.03, 0.22), rng.uniform(-1, 1)
    return lambda picture, index: picture * floats(1 + depth * (index >= onset) * np.sin(rows + rate * index))


def exposure(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    swing, rate = rng.uniform(-0.5, 0.5) + rng.normal(0, 0.04, 3), rng.uniform(0.03, 0.3)
    return lambda picture, index: picture * floats(np.exp(swing * np.sin(rate * max(index - onset, 0))))


def fog(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    banks, tone, depth = [field(rng, size, size[0] / 2) for _ in range(2)], rng.uniform(120, 230), rng.uniform(0.1, 0.5)

    def apply(picture: Array, index: int) -> Array:
        density = 1 + 0.2 * (banks[0] * float(np.sin(index / 20)) + banks[1] * float(np.cos(index / 27)))
        return picture + scaled(tone - picture, depth * density)

    return apply


def precipitation(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Streaks of rain, or flakes of snow, none of which is in the same place twice."""
    count, length = log_uniform(rng, 3, 60), zoom * (log_uniform(rng, 8, 50) if rng.random() < 0.7 else 1.5)
    slant, brightness, softness = rng.normal(0, 0.25), log_uniform(rng, 30, 200), zoom * rng.uniform(0.4, 1.3)

    def apply(picture: Array, index: int) -> Array:
        drops = np.zeros(size, np.uint8)
        for x, y, near, level in rng.random((rng.poisson(count) * (index >= onset), 4)):
            start, fall = np.array([x * size[1], y * size[0] - length / 2]), length * (0.5 + 1.5 * near**2)
            ends = np.array([start, start + (slant * fall, fall)]).astype(int).tolist()
            cv2.line(
                drops,
                ends[0],
                ends[1],
                (brightness * (0.3 + 0.7 * level),),
                round(zoom * (1 + 3 * near**3)),
                cv2.LINE_AA,
            )
        return picture + blur(floats(drops), softness)[..., None]

    return apply


def refocus(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    most, period = zoom * rng.uniform(0.7, 3.5), rng.uniform(15, 50)
    return lambda picture, index: blur(picture, most * np.sin(np.pi * np.clip((index - onset) / period, 0, 1)))


def monochrome(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """A grey, infrared or thermal camera, perhaps with a lamp of its own."""
    (y, x), mixture = coordinates(size), floats(rng.dirichlet([2, 3, 2]))
    lamp = floats(1 - rng.uniform(0, 0.6) * (1 - np.exp(-5 * ((y / size[0] - 0.5) ** 2 + (x / size[1] - 0.5) ** 2))))
    return lambda picture, _: floats(cv2.merge([cv2.transform(picture, mixture[None]) * lamp] * 3))


def sensor(rng: Rng, size: Size, zoom: float, onset: int) -> Effect:
    """Exposure, sharpening and noise."""
    gain = rng.uniform(0.25, 1.2) if rng.random() < 0.25 else 1
    sharpening, room = rng.uniform(0, 1.2) * (rng.random() < 0.25), (size[0] + 64, size[1] + 64)
    noise = rng.standard_normal((*room, 1), np.float32) + rng.uniform(0, 0.8) * rng.standard_normal(
        (*room, 3), np.float32
    )
    noise = blur(noise, rng.uniform(0, 0.9))
    noise *= log_uniform(rng, 0.3, 6) / float(noise.std())

    def apply(picture: Array, _: int) -> Array:
        top, left = rng.integers(64, size=2)
        picture = picture + sharpening * (picture - blur(picture, 1.2)) if sharpening else picture
        return floats(cv2.scaleAdd(floats(picture), gain, noise[top : top + size[0], left : left + size[1]]))

    return apply


Maker = Callable[[Rng, Size, float, int], Effect]
# Each with the share of scenes that have it.
BEHIND: list[tuple[Maker, float]] = [
    (daylight, 0.14), (sky, 0.07), (leaves, 0.12), (water, 0.1), (branches, 0.12), (strands, 0.12),
]  # fmt: skip
OVER_CLIPS: list[tuple[Maker, float]] = [(daylight, 0.15), (strands, 0.1)]
IN_FRONT: list[tuple[Maker, float]] = [
    (clouds, 0.08), (sunshine, 0.12), (lamps, 0.1), (beam, 0.1), (bands, 0.05), (exposure, 0.12), (fog, 0.03),
    (precipitation, 0.11), (refocus, 0.05), (monochrome, 0.25), (sensor, 1),
]  # fmt: skip
