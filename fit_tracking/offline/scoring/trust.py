"""How far `found` and `score` can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.offline.scoring.labels import Flags

RIGHT_OVERLAP = 0.5
ON_TARGET_OVERLAP = 0.1
CONFIDENT = 0.9
_CALIBRATION_BINS = 10


class Claims(NamedTuple):
    """What a tracker said of each scored frame but the first, and how its box overlapped the target."""

    found: Flags
    scores: NDArray[np.float64]
    overlaps: NDArray[np.float64]
    """0 where the target is absent."""

    @classmethod
    def pooled(cls, parts: Sequence[Claims]) -> Claims:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def figures(self) -> dict[str, float]:
        """Nothing for a tracker that gives no score."""
        if np.isnan(self.scores).all():
            return {}
        right, wrong = self.overlaps >= RIGHT_OVERLAP, self.overlaps < ON_TARGET_OVERLAP
        confident = self.scores >= CONFIDENT
        return {
            "confident": average(confident),
            "confident_on_target": average(~wrong[confident]),
            "confident_right": average(right[confident]),
            "roc_area": roc_area(self.scores[right & self.found], self.scores[wrong & self.found]),
            "roc_area_with_lost": roc_area(self.scores[right], self.scores[wrong]),
        }

    def calibration(self) -> list[dict[str, float]]:
        """For each tenth of the score's range that has frames: their mean score, and the share on target."""
        bins = np.clip(np.floor(self.scores * _CALIBRATION_BINS), 0, _CALIBRATION_BINS - 1)
        return [
            {
                "score": float(self.scores[members].mean()),
                "on_target": average(self.overlaps[members] >= ON_TARGET_OVERLAP),
                "frames": int(members.sum()),
            }
            for members in (bins == number for number in range(_CALIBRATION_BINS))
            if members.any()
        ]


def average(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else math.nan


def roc_area(positives: NDArray[np.float64], negatives: NDArray[np.float64]) -> float:
    """The chance that a positive outscores a negative, with a tie as a half."""
    if not (len(positives) and len(negatives)):
        return math.nan
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def longest_loss(followed: Flags, labelled: Flags, absent: Flags) -> int:
    """Frames in a row with the target in view and not followed. Unlabelled ones between two such count."""
    longest, start = 0, None
    for frame in np.flatnonzero(labelled | absent).tolist():
        if followed[frame] or absent[frame]:
            start = None
        else:
            start = frame if start is None else start
            longest = max(longest, frame - start + 1)
    return longest
