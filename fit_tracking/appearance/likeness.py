"""Likeness: a match's strength over the target's usual strength, so that one scale fits every target."""

from __future__ import annotations

import math

WEAK = 0.47  # The likeness at which a match is as often wrong as right.
PLAUSIBLE = 0.55  # The likeness that takes a lost target back where it was expected.
PLAIN_VIEW = 0.75  # The share in view below which nothing is learned: the image's border would be.
LIKELY = 0.5  # The probability below which a box teaches nothing of the view, and sweeps go on.
FOUND = 0.8  # The least probability for `found`: following the wrong thing is worse than stopping.

_SLOPE = 7.0  # Of the logistic from likeness to score, which is 0.98 at the usual strength.
_RATE = 0.05  # Each learned match's share in the usual strength.
_FIRST_FRAME_SHARE = 0.58  # Of the first strength: a model fits the frame that it was made from best.
_LEAST_STRENGTH = 0.05  # Bounds the divisor: a featureless target has no strength to lose.


def logistic(likeness: float) -> float:
    """A score from 0 to 1, for a tracker that has no judge to give a true probability."""
    return 0.5 + 0.5 * math.tanh(_SLOPE / 2 * (likeness - WEAK))


def likeness_of(logit: float) -> float:
    """The likeness for which `logistic` equals the sigmoid of this logit."""
    return WEAK + logit / _SLOPE


class UsualStrength:
    """The running strength of a target under one model."""

    def __init__(self, first_strength: float) -> None:
        self._strength = first_strength * _FIRST_FRAME_SHARE

    def likeness(self, strength: float) -> float:
        """1 for a match of the usual strength, and 0 for one of none."""
        return 1 + (strength - self._strength) / max(self._strength, _LEAST_STRENGTH)

    def learn(self, strength: float, rate: float = _RATE) -> None:
        """Blend in the strength of a match on the target."""
        self._strength += rate * (strength - self._strength)
