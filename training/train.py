"""Makes src/scene/score/weights.bin, and scores the recipe by folds: see docs/training.md.

Each round makes examples with the last round's weights in the loop, so that the network meets its own mistakes.
Whatever is already in the work folder is kept, so a run that was stopped goes on.
"""

import argparse
import os
import statistics
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2

from examples import clip_shards, render_shard
from fit import fit
from footage import FOLDS, Clip, clips_in
from network import Network
from scoring import f_measure

ROOT = Path(__file__).resolve().parent.parent
# Rendered scenes alone: the shards of 100 that each round adds, its steps, and its rate of learning.
ROUNDS = [(3, 4000, 0.01), (10, 6000, 0.008), (13, 19000, 0.007), (8, 26000, 0.005)]
# Then with the clips: altered copies of each, the share of the examples that they give, steps and rate.
VARIANTS, REAL_SHARE, STEPS, RATE = 70, 0.5, 14000, 0.004


def in_parallel(jobs: Iterable[Callable[[], object]]) -> list[object]:
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def shares(shards: list[Path], total: float) -> dict[Path, float]:
    """Alike, but for a shard of very few examples."""
    sizes = {path: min(1, path.stat().st_size / 3e7) ** 0.5 for path in shards}
    return {path: total * size / sum(sizes.values()) for path, size in sizes.items()}


def pretrain(work: Path, scale: float) -> Path:
    weights, seeds, folder = None, range(0), work / "rendered"
    folder.mkdir(parents=True, exist_ok=True)
    for number, (count, steps, rate) in enumerate(ROUNDS):
        seeds, out = range(seeds.stop, seeds.stop + count), work / f"round-{number + 1}.bin"
        missing = [seed for seed in seeds if not (folder / f"{seed}.npy").exists()]
        in_parallel(partial(render_shard, folder, seed, max(1, round(100 * scale)), weights) for seed in missing)
        if not out.exists():
            shards = [folder / f"{seed}.npy" for seed in range(seeds.stop)]
            fit(shares(shards, 1), weights, out, round(steps * scale), rate, os.cpu_count() or 1)
        weights = out
    return out


def fine_tune(work: Path, base: Path, clips: list[Clip], scale: float) -> Path:
    """Trains once on all the clips, and once without each fold. The base has seen none of them."""
    folder = work / "real"
    folder.mkdir(exist_ok=True)
    missing = [clip for clip in clips if not (folder / f"{clip.path.stem}.altered.npy").exists()]
    in_parallel(partial(clip_shards, folder, clip, max(1, round(VARIANTS * scale)), base) for clip in missing)

    def mixture(left_out: int | None) -> dict[Path, float]:
        names = [clip.path.stem for clip in clips if clip.fold != left_out]
        real = [folder / f"{name}.{kind}.npy" for name in names for kind in ("recorded", "altered")]
        return shares(sorted((work / "rendered").glob("*.npy")), 1 - REAL_SHARE) | shares(real, REAL_SHARE)

    outs = {fold: work / ("all.bin" if fold is None else f"without-{fold}.bin") for fold in [None, *range(FOLDS)]}
    in_parallel(
        partial(fit, mixture(fold), base, out, round(STEPS * scale), RATE, 1)
        for fold, out in outs.items()
        if not out.exists()
    )

    print(f"{'clip':20} threshold   rendered   held out trained on")
    rows = [[f_measure(clip, weights) for weights in (None, base, outs[clip.fold], outs[None])] for clip in clips]
    for name, row in [*zip((clip.path.stem for clip in clips), rows), ("mean", list(map(statistics.mean, zip(*rows))))]:
        print(f"{name:19}" + "".join(f"{score:11.3f}" for score in row))
    return outs[None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="?", type=Path, help="a folder of NAME.mp4 and NAME.truth.mkv")
    parser.add_argument("--work", type=Path, default=ROOT / "target/training", help="for examples and checkpoints")
    parser.add_argument("--out", type=Path, default=ROOT / "src/scene/score", help="for weights.bin and reference.bin")
    parser.add_argument("--scale", type=float, default=1, help="of the scenes and the steps; 0.01 tries the recipe")
    options = parser.parse_args()
    clips = clips_in(options.clips)
    if options.clips and not clips:
        parser.error(f"{options.clips} has no NAME.mp4 with a NAME.truth.mkv beside it")

    weights = pretrain(options.work, options.scale)
    weights = fine_tune(options.work, weights, clips, options.scale) if clips else weights
    network = Network.load(weights)
    network.export(options.out / "weights.bin")
    network.write_reference(options.out / "reference.bin")


if __name__ == "__main__":
    main()
