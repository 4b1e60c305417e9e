"""Whole objects, as the network outlines them: the one under a click, or the one in a loose box."""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Network
from fit_tracking.network.matcher import outline_once

_ROUNDS = 3  # Of outlining the last outline.
_SMALLEST_GUESS, _LARGEST_GUESS = 10.0, 0.7  # Pixels a side, and the share of the frame's shorter side.
_GUESSES = 9  # Sizes between those.
_ASPECTS = (0.5, 1.5)
_LEAST_SCORE = 0.25  # Below this, there is no object under a click.
_OFF_CENTRE = 0.2  # In boxes: the spread of clicks around an object's centre.
_LARGER = 0.2  # The power of its area that an outline's vote is multiplied by: parts are outlined too.
_PICTURE_SHARES = (0.5, 0.65, 0.8, 0.95)  # Of a picture's sides, that its object may fill.
_LOOSE = 0.62  # IoU with the object's box, below which the user's is loose,
_INSIDE = 0.8  # if this share of the object's lies inside it,
_LONGEST_SIDE = 0.9  # neither of its sides is longer than this share of the user's,
_SMALLEST_SHARE = 0.35  # it fills this share of it,
_SURE_SCORE = 0.75  # and the network is this sure.


class Outline(NamedTuple):
    box: Box
    score: float
    """The IoU that the box is expected to have with an object's."""


def outline(network: Network, frame: Frame, box: Box) -> Outline:
    """The object that a rough box is on."""
    score = 0.0
    for _ in range(_ROUNDS):
        match = outline_once(network, frame, box)
        seen = match.box.intersection(Box(0, 0, frame.width, frame.height))
        if min(seen.w, seen.h) < MIN_SIDE_IN_VIEW:
            return Outline(box, 0.0)
        box, score = seen, match.score
    return Outline(box, score)


def object_at(network: Network, frame: Frame, x: float, y: float) -> Box | None:
    """Boxes of many sizes are outlined, and the outline that most of them agree on wins."""
    largest = max(_LARGEST_GUESS * min(frame.width, frame.height), _SMALLEST_GUESS)
    sides = (_SMALLEST_GUESS * (largest / _SMALLEST_GUESS) ** (at / (_GUESSES - 1)) for at in range(_GUESSES))
    guesses = [
        Box.around(x, y, side * aspect**0.5, side / aspect**0.5) for side in sides for aspect in _ASPECTS
    ]
    votes: dict[Box, float] = {}
    for box, score in (outline(network, frame, each) for each in guesses):
        across, down = (x - box.center[0]) / box.w, (y - box.center[1]) / box.h
        if score >= _LEAST_SCORE and max(abs(across), abs(down)) < 0.5:
            votes[box] = (
                score**2 * math.exp(-(across**2 + down**2) / (2 * _OFF_CENTRE**2)) * box.area**_LARGER
            )
    return max(
        votes, key=lambda box: sum(vote * box.iou(other) for other, vote in votes.items()), default=None
    )


def object_in_picture(network: Network, frame: Frame) -> Box:
    """A picture is taken to show one object, with some margin."""
    whole = Box(0, 0, frame.width, frame.height)
    best = max(
        (outline(network, frame, whole.grown(share)) for share in _PICTURE_SHARES),
        key=lambda each: each.score * each.box.area**_LARGER,
    )
    return best.box if best.score >= _LEAST_SCORE else whole


def tightened(network: Network, frame: Frame, box: Box) -> Box:
    """The box itself, unless it is plainly loose. One on a part does not hold its object, so it stays."""
    if box.share_within(frame.width, frame.height) < 0.5:
        return box
    seen, score = outline(network, frame, box)
    is_inside = seen.intersection(box).area >= _INSIDE * seen.area and seen.area >= _SMALLEST_SHARE * box.area
    is_smaller = max(seen.w / box.w, seen.h / box.h) < _LONGEST_SIDE
    return seen if is_inside and is_smaller and score >= _SURE_SCORE and seen.iou(box) < _LOOSE else box
