"""The measures of one pass from the first box, with AUC, CDR and ALE as OTB defines them."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box
from fit_tracking.offline.scoring.labels import Boxes, Flags
from fit_tracking.offline.scoring.race import Run
from fit_tracking.offline.scoring.trust import ON_TARGET_OVERLAP, RIGHT_OVERLAP, Claims, average, longest_loss

OVERLAPS = np.linspace(0, 1, 21)
DISTANCES = np.arange(51)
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
    good: float
    """Found with the right box, of the frames with the target in view."""
    wrong: float
    """Found off the target, or while it is absent, of all scored frames."""
    found_while_absent: float
    lost_in_gap: float
    """The share of a loss trial's gap, from its fourth frame on, reported as not found."""
    found_again: float
    """Whether the right box was reported as found after the gap."""
    # Counts, which are summed over runs.
    updates: int
    seconds: float
    absent_frames: int
    unlike_exhaustive: float
    """Frames whose box or `found` differs from that of the same tracker at θ = 0."""
    longest_loss: int
    """In frames, and of all runs."""
    claims: Claims

    @property
    def fps(self) -> float:
        return self.updates / self.seconds if self.seconds else math.inf if self.updates else math.nan


_COUNTS = {"updates", "seconds", "absent_frames", "unlike_exhaustive"}


def overlaps(boxes: Boxes, truth: Boxes) -> NDArray[np.float64]:
    """Each frame's IoU, and 0 where there is no label."""
    pairs = zip(boxes.tolist(), np.nan_to_num(truth).tolist(), strict=True)
    return np.minimum([Box(*box).iou(Box(*label)) for box, label in pairs], 1.0)


def score(
    run: Run,
    truth: Boxes,
    absent: Flags | None = None,
    gap: range | None = None,
    exhaustive: Run | None = None,
) -> Scores:
    boxes, found, labelled = run.boxes, run.found, ~np.isnan(truth[:, 0])
    ious = overlaps(boxes, truth) * (not run.refusal)
    errors = np.hypot(*(boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2).T)[labelled]
    right, on_target = ious >= RIGHT_OVERLAP, ious >= ON_TARGET_OVERLAP
    absent = np.zeros_like(labelled) if absent is None else absent
    scored = (labelled | absent) & (np.arange(len(truth)) > 0)  # The first box was given, not found.
    success = np.array([average(ious[labelled] > least) for least in OVERLAPS])
    unlike = math.nan
    if exhaustive:
        unlike = int(((boxes != exhaustive.boxes).any(axis=1) | (found != exhaustive.found)).sum())
    return Scores(
        success=success.tolist(),
        precision=[average(errors <= most) for most in DISTANCES],
        auc=float(success.mean()),
        cdr=average(right[labelled]),
        ale=average(errors),
        feature_fraction=average(np.array([result.feature_fraction for result in run.results[1:]])),
        good=average((found & right)[scored & labelled]),
        wrong=average((found & ~on_target)[scored]),
        found_while_absent=average(found[absent]),
        lost_in_gap=float((~found[gap.start + _FRAMES_TO_NOTICE : gap.stop]).mean()) if gap else math.nan,
        found_again=float((right & found)[gap.stop :].any()) if gap else math.nan,
        updates=run.updates,
        seconds=run.seconds,
        absent_frames=int(absent.sum()),
        unlike_exhaustive=unlike,
        longest_loss=longest_loss(found & on_target, labelled, absent),
        claims=Claims(found[scored], run.scores[scored], ious[scored]),
    )


def combined(scores: Sequence[Scores]) -> Scores:
    """Every run that has a measure weighs the same, however long; fps stays all frames over all time."""
    values: dict[str, Any] = {
        "longest_loss": max(each.longest_loss for each in scores),
        "claims": Claims.pooled([each.claims for each in scores]),
    }
    for name in {field.name for field in dataclasses.fields(Scores)} - values.keys():
        column = np.array([getattr(each, name) for each in scores])
        mean = np.ma.masked_invalid(column.astype(float)).mean(axis=0)
        values[name] = (column.sum(axis=0) if name in _COUNTS else np.ma.filled(mean, np.nan)).tolist()
    return Scores(**values)
