"""Times reprocs beside OpenCV's fastest subtractor, DVR-Scan and FFmpeg's decoding, as whole processes; and its
Python package beside OpenCV's subtractors, on frames in memory.

Run it with `make bench VIDEO=clip.mp4`, on an idle machine.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2

# The frames that are held in memory, and how often they are played, forwards and backwards by turns.
HELD, PLAYS = 300, 3
LAYERS = ("background", "foreground")


def subtract(video: str, folder: Path, with_videos: bool) -> None:
    """The same job in OpenCV, with the fastest formats that it has: one-bit PNG and MPEG-4 part 2."""
    source = cv2.VideoCapture(video)
    model = cv2.bgsegm.createBackgroundSubtractorCNT()
    rate, codec = source.get(cv2.CAP_PROP_FPS), cv2.VideoWriter.fourcc(*"mp4v")
    films: list[cv2.VideoWriter] = []
    folder.mkdir()
    for number in range(1, sys.maxsize):
        more, frame = source.read()
        if not more:
            break
        mask = model.apply(frame)
        cv2.imwrite(str(folder / f"{number:06}.png"), mask, [cv2.IMWRITE_PNG_BILEVEL, 1])
        if with_videos:
            size = (frame.shape[1], frame.shape[0])
            films = films or [cv2.VideoWriter(str(folder / f"{name}.mp4"), codec, rate, size) for name in LAYERS]
            films[0].write(cv2.cvtColor(model.getBackgroundImage(), cv2.COLOR_GRAY2BGR))
            films[1].write(cv2.copyTo(frame, mask))
    for film in films:
        film.release()


def seconds(command: list[str], folder: Path) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    start = time.perf_counter()
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(video: str, program: str, runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "out"
        opencv = [sys.executable, __file__, video, "--opencv-into", str(folder)]
        ours = [program, "separate", video, "-o", str(folder), "--quiet"]
        scanner = ["target/dvr-scan/bin/dvr-scan", "--quiet"]
        jobs = {
            "FFmpeg, decoding only": ["ffmpeg", "-v", "error", "-i", f"file:{video}", "-an", "-f", "null", "-"],
            "OpenCV CNT, masks and videos": [*opencv, "--with-videos"],
            "reprocs, masks and videos": ours,
            "DVR-Scan, events and clips": [*scanner, "--input", video, "--output-dir", str(folder)],
            "reprocs, events and clips": [*ours, "--outputs", "events,clips"],
            "OpenCV CNT, masks": opencv,
            "reprocs, masks": [*ours, "--outputs", "masks"],
        }
        # Taking turns spreads any drift in the machine's speed over all of them.
        rounds = [[seconds(command, folder) for command in jobs.values()] for _ in range(runs)]
        frames = sum(1 for _ in (folder / "masks").iterdir())
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"{frames} frames, median of {runs} runs")
    for index, (name, median) in enumerate(zip(jobs, medians, strict=True)):
        lead = f"  {medians[index - 1] / median:.2f} x the line above" if name.startswith("reprocs") else ""
        print(f"{name:30} {frames / median:7.0f} frames/s{lead}")


def compare_in_memory(video: str, runs: int) -> None:
    # Here, so that the OpenCV process does not pay for loading it.
    import reprocs

    source = cv2.VideoCapture(video)
    held = [frame for more, frame in (source.read() for _ in range(HELD)) if more]
    frames = [frame for play in range(PLAYS) for frame in held[:: (-1) ** play]]
    makers: dict[str, Callable[[], Any]] = {
        "reprocs": reprocs.Separator,
        "OpenCV MOG2": cv2.createBackgroundSubtractorMOG2,
        "OpenCV CNT": cv2.bgsegm.createBackgroundSubtractorCNT,
    }

    def rate(make: Callable[[], Any]) -> float:
        start, subtractor = time.perf_counter(), make()
        for frame in frames:
            subtractor.apply(frame)
        return len(frames) / (time.perf_counter() - start)

    rounds = [[rate(make) for make in makers.values()] for _ in range(runs)]
    medians = [statistics.median(rates) for rates in zip(*rounds, strict=True)]
    for name, median in zip(makers, medians, strict=True):
        print(f"{name + ', apply':30} {median:7.0f} frames/s  reprocs is {medians[0] / median:.2f} x this")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--program", default="target/release/reprocs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--opencv-into", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--with-videos", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.opencv_into:
        subtract(arguments.video, arguments.opencv_into, arguments.with_videos)
    else:
        compare(arguments.video, arguments.program, arguments.runs)
        compare_in_memory(arguments.video, arguments.runs)


if __name__ == "__main__":
    main()
