"""What θ buys: how boldly FIT prunes, and which frames get only a local search."""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.appearance.likeness import PLAUSIBLE
from fit_tracking.box import Box
from fit_tracking.search.fit import Rule
from fit_tracking.tracking.presence import GOOD

_LOCAL_SEARCHES = 1.5  # Between two full ones, for each unit of ln θ.
_CAREFUL_THETA = 10.0  # Up to here θ costs little accuracy. Beyond it, time comes first:
_MORE_LOCAL_SEARCHES = 2.5  # so many more for each further unit of ln θ,
_LOWER_BAR = 0.05  # and this much less likeness will do for them.


class Pace(NamedTuple):
    """All that follows from a value of θ."""

    rule: Rule
    effort: float
    """The share of frames that get a full search."""
    local_bar: float
    """The likeness at which a local search needs no full one after it."""

    @classmethod
    def of(cls, theta: float, feature_step: float, published: bool = False) -> Pace:
        """The published θ only prunes."""
        haste = 0.0 if published else math.log(max(theta, 1))
        beyond = max(haste - math.log(_CAREFUL_THETA), 0)
        local_searches = _LOCAL_SEARCHES * haste + _MORE_LOCAL_SEARCHES * beyond
        local_bar = max(GOOD - _LOWER_BAR * beyond, PLAUSIBLE)
        return cls(Rule.of(theta, feature_step, published), 1 / (1 + local_searches), local_bar)


class Schedule:
    """Spreads one target's full searches over the frames on which it is not lost."""

    def __init__(self, box: Box) -> None:
        # Targets that start together should not all take their full searches on the same frames.
        self._owed = (0.618 * box.x + 0.414 * box.y) % 1
        self._first = True

    def plan(self, effort: float, difficult: bool) -> bool:
        """Go on a frame, and say whether a local search will do. It never does for a `difficult` one."""
        self._owed += effort
        first, self._first = self._first, False
        return self._owed < 1 and not (first or difficult)

    def record_full(self) -> None:
        """A full search was made, planned or not. Those that were missed are not made up."""
        self._owed = max(self._owed - 1, 0.0) % 1

    def request_full(self) -> None:
        """Make a full search as soon as there is time."""
        self._owed = 1.0
