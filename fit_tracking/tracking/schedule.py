"""What θ buys: how boldly FIT prunes, and which frames get only a local search."""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.appearance.base import Candidate
from fit_tracking.appearance.likeness import PLAUSIBLE
from fit_tracking.box import Box
from fit_tracking.search.fit import Rule
from fit_tracking.tracking.presence import GOOD

_LOCAL_SEARCHES = 1.8  # Between two full ones, for each unit of ln θ,
_LOWER_BAR = 0.053  # and this much less likeness will do for them.
_CAREFUL_THETA = 10.0  # Up to here θ costs little accuracy. Beyond it, time comes first:
_MORE_LOCAL_SEARCHES = 8.0  # so many more for each further unit of ln θ.
_LEAST_NEED = 0.6  # For a full search, after a local one that matched as well as usual. 1 is the average.
_UNLIKE_NEED = 3.0  # More for each unit of likeness that it lacked,
_DOUBT_NEED = 2.0  # and for each unit of probability.


class Pace(NamedTuple):
    """All that follows from a value of θ."""

    rule: Rule
    effort: float
    """The share of frames that get a full search, at an average need for one."""
    local_bar: float
    """The likeness at which a local search needs no full one after it."""

    @classmethod
    def of(cls, theta: float, feature_step: float, published: bool = False) -> Pace:
        """The pace for this θ. With `published`, every search is full."""
        haste = 0.0 if published else math.log(max(theta, 1))
        beyond = max(haste - math.log(_CAREFUL_THETA), 0)
        local_searches = _LOCAL_SEARCHES * haste + _MORE_LOCAL_SEARCHES * beyond
        local_bar = max(GOOD - _LOWER_BAR * haste, PLAUSIBLE)
        return cls(Rule.of(theta, feature_step, published), 1 / (1 + local_searches), local_bar)


class Schedule:
    """Gives a target a full search once its local ones have shown enough change or doubt."""

    def __init__(self, box: Box) -> None:
        # Targets that start together should not all take their full searches on the same frames.
        self._owed = (0.618 * box.x + 0.414 * box.y) % 1
        self._first, self._need = True, 1.0

    def plan(self, effort: float, difficult: bool) -> bool:
        """Go on a frame, and say whether a local search will do. It never does for a `difficult` one."""
        self._owed += 1 if effort == 1 else effort * self._need
        first, self._first = self._first, False
        return self._owed < 1 and not (first or difficult)

    def record_local(self, candidate: Candidate) -> None:
        """A local search found this, and nothing was learned."""
        doubt = 0.0 if candidate.probability is None else 1 - candidate.probability
        self._need = _LEAST_NEED + _UNLIKE_NEED * max(1 - candidate.likeness, 0) + _DOUBT_NEED * doubt

    def record_full(self) -> None:
        """A full search was made, planned or not. Those that were missed are not made up."""
        self._owed, self._need = max(self._owed - 1, 0.0) % 1, 1.0

    def request_full(self) -> None:
        """Make a full search as soon as there is time."""
        self._owed = 1.0
