"""What a tracker is shown: a sequence as it is, made harder, under a camera's conditions, or interrupted."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.frames.frame import Pixels
from fit_tracking.offline.scene import Scene
from fit_tracking.offline.scoring.conditions import CONDITION_FRAMES, CONDITIONS, LOW_RATE_STEP, Condition
from fit_tracking.offline.scoring.labels import Boxes, Flags
from fit_tracking.offline.scoring.sequence import Sequence

HARDER = ("third", "reversed", "middle", "loose", "half")
LOSS_TRIALS = ("cut", "cut-shifted", "covered", "covered-shifted", "hidden")
VARIANTS = ("plain", "grey", *HARDER, *CONDITIONS, *LOSS_TRIALS)

FRAMES_BEFORE_GAP = 50
GAP_FRAMES = 30
FRAMES_AFTER_GAP = 15
_LOW_RATE_FRAMES = 80
_COVER = 1.3  # In boxes, since labels are not exact.


class UnsuitableError(ValueError):
    """The sequence is sound, but has too few frames or labels for the variant."""


class Clip(NamedTuple):
    images: Iterator[Pixels]
    truth: Boxes
    first_box: Box
    absent: Flags
    """The frames that do not show the target. Others without a box are not scored."""
    gap: range | None = None
    """The interruption, in a loss trial."""


def make_clip(sequence: Sequence, variant: str, elsewhere: Sequence | None = None) -> Clip:
    """`elsewhere` is what a cut shows. Without it, the cut is to a rendered landscape."""
    count = len(sequence.truth)
    orders = {"third": range(0, count, 3), "reversed": range(count)[::-1], "middle": range(count // 2, count)}
    indices = orders.get(variant, range(count))
    truth = sequence.truth[list(indices)] * (0.5 if variant == "half" else 1)
    usable = np.flatnonzero(truth[:-1, 2:].min(axis=1) >= MIN_SIDE_IN_VIEW)
    if not len(usable) or np.isnan(truth[usable[0] + 1 :]).all():
        raise UnsuitableError(
            f"{sequence.labels} needs a box of at least {MIN_SIDE_IN_VIEW:g} px a side to start from, "
            f"and a label after it ({variant} variant)"
        )
    kept = slice(usable[0], None)
    if variant == "low_rate":
        kept = slice(usable[0], usable[0] + LOW_RATE_STEP * _LOW_RATE_FRAMES, LOW_RATE_STEP)
    elif variant in CONDITIONS:
        kept = slice(usable[0], usable[0] + CONDITION_FRAMES)
    truth, absent, images = truth[kept], sequence.absent[list(indices[kept])], sequence.images(indices[kept])
    box = Box(*truth[0].tolist())
    if variant in CONDITIONS:
        return _under(CONDITIONS[variant], Clip(images, truth, box, absent))
    if variant == "grey":
        images = (cv2.cvtColor(cv2.cvtColor(each, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for each in images)
    if variant == "half":
        images = (cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for image in images)
    if variant == "loose":
        box = Box.around(
            box.center[0] + 0.15 * box.w, box.center[1] + 0.15 * box.h, 1.25 * box.w, 1.25 * box.h
        )
    if variant not in LOSS_TRIALS:
        return Clip(images, truth, box, absent)
    if len(truth) <= FRAMES_AFTER_GAP:
        raise UnsuitableError(
            f"{sequence.name} is too short for a loss trial: it needs over {FRAMES_AFTER_GAP} frames"
        )
    return _interrupted(Clip(images, truth, box, absent), variant, elsewhere)


def _under(condition: Condition, clip: Clip) -> Clip:
    # The camera aims at the target on unlabelled frames too, so it needs a guess there.
    frames, labelled = np.arange(len(clip.truth)), ~np.isnan(clip.truth[:, 0])
    path = np.transpose([np.interp(frames, frames[labelled], column) for column in clip.truth[labelled].T])
    first = next(clip.images)

    def same_size(image: Pixels) -> Pixels:
        if image.shape != first.shape:
            raise ValueError("the conditions need frames that are all of one size")
        return image

    changed = condition(
        itertools.chain([first], map(same_size, clip.images)), path, (first.shape[1], first.shape[0])
    )
    truth = np.where((labelled & changed.scored)[:, None], changed.boxes, np.nan)
    return Clip(changed.images, truth, Box(*changed.boxes[0].tolist()), clip.absent | changed.gone)


def _interrupted(clip: Clip, variant: str, elsewhere: Sequence | None) -> Clip:
    start = min(FRAMES_BEFORE_GAP, len(clip.truth) - FRAMES_AFTER_GAP)
    before = list(itertools.islice(clip.images, start))
    after = list(itertools.islice(clip.images, FRAMES_AFTER_GAP))
    truth_after = clip.truth[start : start + FRAMES_AFTER_GAP].copy()
    height, width = before[0].shape[:2]
    if variant.endswith("shifted"):
        # Towards the side with room, and wrapped around: a mirrored border could show the target twice.
        known = clip.truth[: start + FRAMES_AFTER_GAP]
        x, _, w, _ = known[~np.isnan(known[:, 0])][-1]
        shift = width // 4 if x + w / 2 < width / 2 else -(width // 4)
        after = [np.roll(image, shift, axis=1) for image in after]
        truth_after[:, 0] += shift
    if variant == "hidden":
        gap = [_without(before[-1], clip.truth[:start])] * GAP_FRAMES
    elif variant.startswith("covered"):
        rng = np.random.default_rng(0)
        gap = [rng.integers(6, 18, before[0].shape, np.uint8) for _ in range(GAP_FRAMES)]
    else:
        others = elsewhere.images(range(len(elsewhere.truth))) if elsewhere else [Scene().background]
        gap = [
            cv2.resize(image, (width, height))
            for image in itertools.islice(itertools.cycle(others), GAP_FRAMES)
        ]
    truth = np.vstack([clip.truth[:start], np.full((GAP_FRAMES, 4), np.nan), truth_after])
    absent = np.insert(clip.absent[: start + FRAMES_AFTER_GAP], start, [True] * GAP_FRAMES)
    return Clip(iter(before + gap + after), truth, clip.first_box, absent, range(start, start + GAP_FRAMES))


def _without(image: Pixels, truth: Boxes) -> Pixels:
    """The last labelled box is covered by what lies beside it, on the side with more room."""
    height, width = image.shape[:2]
    box = Box(*truth[~np.isnan(truth[:, 0])][-1].tolist()).grown(_COVER)
    x, y, w, h = map(round, box.intersection(Box(0, 0, width, height)))
    beside = np.arange(x, x + w) + (w if x + w / 2 < width / 2 else -w)
    covered = image.copy()
    covered[y : y + h, x : x + w] = image[y : y + h, beside.clip(0, width - 1)]
    return covered
