"""The measures of one pass from the first box, over labelled frames, as OTB defines them."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.offline.scoring.labels import Boxes
from fit_tracking.offline.scoring.race import Run

OVERLAPS = np.linspace(0, 1, 21)
DISTANCES = np.arange(51)
RIGHT_OVERLAP = 0.5
_FRAMES_TO_NOTICE = 3


@dataclasses.dataclass(frozen=True)
class Scores:
    """Shares and errors, which are averaged over runs. NaN stands for what was not measured."""

    success: list[float]
    """The share of frames with IoU above each of `OVERLAPS`."""
    precision: list[float]
    """The share of frames with a centre error within each of `DISTANCES`."""
    auc: float
    cdr: float
    ale: float
    feature_fraction: float
    lost_in_gap: float
    """The share of a loss trial's gap, from its fourth frame on, reported as not found."""
    found_again: float
    """Whether the right box was reported as found after the gap."""
    # Counts, which are summed over runs.
    updates: int
    seconds: float
    right_frames: int
    right_but_not_found: int
    unlike_exhaustive: float
    """Frames whose box or `found` differs from that of the same tracker at θ = 0."""

    @property
    def fps(self) -> float:
        return self.updates / self.seconds if self.seconds else math.inf

    @property
    def missed(self) -> float:
        return self.right_but_not_found / self.right_frames if self.right_frames else math.nan


_COUNTS = {"updates", "seconds", "right_frames", "right_but_not_found", "unlike_exhaustive"}


def overlaps(boxes: Boxes, truth: Boxes) -> NDArray[np.float64]:
    """Each frame's IoU, and 0 where there is no label."""
    pairs = zip(boxes.tolist(), np.nan_to_num(truth).tolist(), strict=True)
    return np.minimum([Box(*box).iou(Box(*label)) for box, label in pairs], 1.0)


def score(run: Run, truth: Boxes, gap: range | None = None, exhaustive: Run | None = None) -> Scores:
    boxes, found, labelled = run.boxes, run.found, ~np.isnan(truth[:, 0])
    ious = overlaps(boxes, truth)
    errors = np.hypot(*(boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2).T)[labelled]
    right = ious >= RIGHT_OVERLAP
    success = (ious[labelled, None] > OVERLAPS).mean(axis=0)
    unlike = math.nan
    if exhaustive:
        unlike = int(((boxes != exhaustive.boxes).any(axis=1) | (found != exhaustive.found)).sum())
    return Scores(
        success=success.tolist(),
        precision=(errors[:, None] <= DISTANCES).mean(axis=0).tolist(),
        auc=float(success.mean()),
        cdr=float(right[labelled].mean()),
        ale=float(errors.mean()),
        feature_fraction=float(np.mean([result.feature_fraction for result in run.results[1:]])),
        lost_in_gap=float((~found[gap.start + _FRAMES_TO_NOTICE : gap.stop]).mean()) if gap else math.nan,
        found_again=float((right & found)[gap.stop :].any()) if gap else math.nan,
        updates=run.updates,
        seconds=run.seconds,
        right_frames=int(right.sum()),
        right_but_not_found=int((right & ~found).sum()),
        unlike_exhaustive=unlike,
    )


def combined(scores: Sequence[Scores]) -> Scores:
    """Every run weighs the same, however long; fps stays all frames over all time."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(Scores):
        column = np.array([getattr(each, field.name) for each in scores])
        values[field.name] = (column.sum(axis=0) if field.name in _COUNTS else column.mean(axis=0)).tolist()
    return Scores(**values)
