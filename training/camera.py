"""A camera that moves, with the faults that only then show: distortion, vignetting and smear."""

import cv2
import numpy as np

from effects import coordinates
from textures import Array, Rng, Size, floats, log_uniform, scaled


class Camera:
    """Shakes, is held in the hand, pans or zooms, from frame `onset` on. Past its edges the scene is mirrored."""

    def __init__(self, rng: Rng, size: Size, onset: int) -> None:
        self.rng, self.onset, self.radius = rng, onset, size[1] / 2
        self.centre = floats([size[1] - 1, size[0] - 1]) / 2
        y, x = coordinates(size)
        places = (np.stack([x, y]) - self.centre[:, None, None]) / self.radius
        squares = np.square(places).sum(0)
        self.rays = floats(places * (1 + rng.exponential(0.015) * squares))
        self.vignette, self.shutter = floats(1 - min(rng.exponential(0.08), 0.3) * squares), rng.uniform(-0.5, 0.8)
        # Across, down, roll and zoom, as shares of the radius.
        kind = rng.choice(4, p=[0.2, 0.25, 0.35, 0.2])
        self.tremor = log_uniform(rng, 0.001, 0.025) * floats([1, 1, 0.1, 0]) * [1, 0.2, 0.03, 0.03][kind]
        self.rates, self.phases = rng.uniform(0.02, 0.08, 4), rng.uniform(0, 7, 4)
        reach = [(0, 0, 0, 0), (0.15, 0.12, 0.05, 0.04), (0.7, 0.1, 0.02, 0), (0.1, 0.1, 0, 0.4)][kind]
        self.reach = rng.uniform(0.3, 1, 4) * reach

    def path(self, time: float) -> Array:
        return floats(self.reach * (np.sin(self.rates * max(time - self.onset, 0) + self.phases) - np.sin(self.phases)))

    def view(self, index: int, picture: Array, planes: list[Array]) -> tuple[Array, list[Array]]:
        """The picture as the camera sees it, and these `planes` of its truth to match."""
        tremor = self.tremor * self.rng.normal(0, 1, 4)

        def seen(layer: Array, time: float) -> Array:
            x, y, roll, zoom = self.path(time) + tremor
            cosine, sine = np.exp(zoom) * np.cos(roll), np.exp(zoom) * np.sin(roll)
            pose = self.radius * floats([[cosine, -sine, x], [sine, cosine, y]])
            pose[:, 2] += self.centre
            across, down = (floats(a * self.rays[0] + b * self.rays[1] + c) for a, b, c in pose)
            return floats(cv2.remap(layer, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))

        moments = index + floats([-1, 0, 1] if self.shutter > 0 else [0]) * self.shutter / 3
        exposed = floats(sum(seen(picture, float(moment)) for moment in moments))
        return scaled(exposed, self.vignette / len(moments)), [seen(plane, index) for plane in planes]
