"""The F-measure of weights on labelled clips, through the whole loop and by CDnet's rules."""

from pathlib import Path

import numpy as np

from footage import Clip, Footage
from loop import masks


def f_measure(clip: Clip, weights: Path | None) -> float:
    footage = Footage(list(clip.pictures("yuv420p")), {}, clip.train, 25, 200, False)
    hits = errors = 0
    for mask, labels in zip(masks(footage, weights), clip.labels(), strict=True):
        found, moving = mask > 0, labels == 255
        hits += int(np.count_nonzero(found & moving))
        errors += int(np.count_nonzero(found & (labels <= 50)) + np.count_nonzero(moving & ~found))
    return 2 * hits / max(2 * hits + errors, 1)
