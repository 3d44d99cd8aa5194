from collections.abc import Iterator
from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Frame", "Frames", "Separator", "__version__", "decompose", "frames", "separate"]
__version__: str

@final
class Separator:
    def __new__(cls, **settings: object) -> Separator: ...
    def apply(self, frame: NDArray[Any], *, time: float | None = None) -> NDArray[np.uint8]: ...
    @property
    def background(self) -> NDArray[np.uint8] | None: ...

@final
class Frame:
    @property
    def number(self) -> int: ...
    @property
    def time(self) -> float: ...
    @property
    def picture(self) -> NDArray[np.uint8]: ...
    @property
    def mask(self) -> NDArray[np.uint8]: ...
    @property
    def background(self) -> NDArray[np.uint8]: ...

@final
class Frames(Iterator[Frame]):
    def __next__(self) -> Frame: ...

def frames(video: str | PathLike[str], *, threads: int | None = None, **settings: object) -> Frames: ...
def separate(
    video: str | PathLike[str],
    out: str | PathLike[str],
    *,
    overwrite: bool = False,
    threads: int | None = None,
    **settings: object,
) -> dict[str, Any]: ...
def decompose(matrix: ArrayLike, **settings: object) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
