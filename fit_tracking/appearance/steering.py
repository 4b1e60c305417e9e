"""The rule that chooses among the places where the target may be, and makes the box."""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.box import Box
from fit_tracking.network.matcher import Match
from fit_tracking.rates import compound

_USUAL_SIZE_ERROR = -0.5  # As a `Match` gives it.
_MOST_PRECISION = 2.0  # Times the usual.
_LONGEST_CATCH_UP = 3  # Nominal frames that one look at the size may stand for.
_CROWDED_TRUST = 0.1  # The most that the network's box counts beside another target: it may take in both.


class Steering(NamedTuple):
    """benchmarks/steering.py fits these numbers, by the accuracy of whole runs."""

    score_weight: float = 6.8
    likeness_weight: float = 1.9
    distance_cost: float = 0.72
    unseen_cost: float = 0.64
    bias: float = 1.2
    """Those five are the terms of `merit`."""
    object_share: float = 0.8
    """The weight of a match's `object_box` beside its `box`. It keeps the box from settling on a part."""
    place_rate: float = 0.6
    """The share of the way from the online model's centre to the network's."""
    size_rate: float = 0.35
    """The same for the size, in a nominal frame, when the network expects its usual error."""
    precision_power: float = 1.45
    """How much faster the size follows when it expects less."""
    sure_score: float = 0.33
    """Below this, the network's box counts for less."""
    course_share: float = 0.4
    """Of the expected place in the centre of the network's crop. The rest is the online model's."""

    def merit(self, score: float, likeness: float, distance: float, unseen: float) -> float:
        """A logit, from `Clues` like these. The best place is followed, and learned if this is over 0."""
        gain = self.score_weight * score + self.likeness_weight * likeness
        return gain - self.distance_cost * distance - self.unseen_cost * unseen - self.bias

    def trust(self, match: Match, crowded: bool) -> float:
        """How much the network's box counts, from 0 to 1."""
        return min(match.score / self.sure_score, _CROWDED_TRUST if crowded else 1.0)

    def size(self, online: Box, seen: Box, match: Match, trust: float, frames: float) -> tuple[float, float]:
        """The online model's box is steady, and the network's is right on average: go a share of the way."""
        precision = min(
            math.exp(self.precision_power * (_USUAL_SIZE_ERROR - match.size_error)), _MOST_PRECISION
        )
        rate = compound(min(self.size_rate * precision * trust, 1.0), min(frames, _LONGEST_CATCH_UP))
        return online.w * (seen.w / online.w) ** rate, online.h * (seen.h / online.h) ** rate
