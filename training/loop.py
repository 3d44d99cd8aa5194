"""Footage through the program's own loop, by way of examples/training_loop.rs."""

import subprocess
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from footage import Bytes, Footage
from textures import Array

PROGRAM = Path(__file__).resolve().parent.parent / "target/release/examples/training_loop"
FEATURES, PIXEL_FEATURES = 16, 4


@dataclass
class Inputs:
    """What the network is given for a frame, which `pose` has put on the canvas; and the cells that are `missing`."""

    pose: Array
    missing: Array
    cells: Array
    pixels: Array


def size_of(footage: Footage) -> tuple[int, int]:
    return footage.frames[0].shape[0] * 2 // 3, footage.frames[0].shape[1]


def replies(
    footage: Footage, weights: Path | None, request: bytes, wanted: Container[int]
) -> Iterator[tuple[int, IO[bytes]]]:
    """Trains on the prefix and then separates every frame, as `reprocs separate` does."""
    height, width = size_of(footage)
    arguments = [
        PROGRAM,
        width,
        height,
        footage.rate,
        footage.train,
        footage.resolution,
        *([weights] if weights else []),
    ]
    with subprocess.Popen(list(map(str, arguments)), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdin and program.stdout
        for index, frame in enumerate(footage.frames[: footage.train] + footage.frames, -footage.train):
            program.stdin.write((request if index in wanted else b"-") + frame.tobytes())
            if index in wanted:
                program.stdin.flush()
                yield index, program.stdout


def inputs(footage: Footage, weights: Path | None) -> Iterator[tuple[int, Inputs]]:
    def read(stream: IO[bytes], *shape: int) -> Array:
        return np.frombuffer(stream.read(4 * int(np.prod(shape))), np.float32).reshape(shape)

    for index, stream in replies(footage, weights, b"f", footage.truths):
        rows, columns, height, width = map(int, read(stream, 4))
        shapes = (3, 3), (rows, columns), (FEATURES, rows, columns), (PIXEL_FEATURES, height, width)
        yield index, Inputs(*(read(stream, *shape) for shape in shapes))


def masks(footage: Footage, weights: Path | None) -> Iterator[Bytes]:
    height, width = size_of(footage)
    for _, stream in replies(footage, weights, b"m", range(len(footage.frames))):
        yield np.frombuffer(stream.read(height * width), np.uint8).reshape(height, width)
