"""Whether a match is the target. Every tracker shares this.

A match's likeness is its strength over the target's usual strength: about 1 on it, 0 to 0.5 elsewhere.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.box import Box

GONE = 0.3
"""Below this likeness the target is lost at once."""
WEAK = 0.47
"""Below this nothing is learned, and the target is lost if that lasts."""
WEAK_FRAMES = 3
BACK_NEARBY = 0.55
BACK_ELSEWHERE = 0.66
"""A lost target is taken back above these, where it was and anywhere else."""

_SCORE_SLOPE = 7.0
_USUAL_RATE = 0.05
_FIRST_FRAME_FLATTERY = 0.58
_LEAST_USUAL = 0.05


class Match(NamedTuple):
    box: Box
    likeness: float


class Usual:
    """The running strength of a target under one model."""

    def __init__(self, first_strength: float) -> None:
        """A model fits the frame that it was made from better than any other."""
        self._strength = first_strength * _FIRST_FRAME_FLATTERY

    def likeness(self, strength: float) -> float:
        """A featureless target has no strength to lose."""
        return 1 + (strength - self._strength) / max(self._strength, _LEAST_USUAL)

    def learn(self, strength: float, rate: float = _USUAL_RATE) -> None:
        self._strength += rate * (strength - self._strength)


def confidence(likeness: float) -> float:
    return 0.5 + 0.5 * math.tanh(_SCORE_SLOPE / 2 * (likeness - WEAK))
