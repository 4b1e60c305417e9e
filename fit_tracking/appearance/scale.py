"""Follows a target's size, by trying its box a step smaller and a step larger."""

from __future__ import annotations

from fit_tracking.appearance.base import Appearance, Candidate, Context, Refiner
from fit_tracking.rates import compound
from fit_tracking.search.fit import peak_offset

_LONGEST_CATCH_UP = 10  # Nominal frames: after more, three sizes say too little to go further.


class ScaleRefiner(Refiner):
    """Moves `rate` of the way to the best size a nominal frame, and tries once in `interval` of them.

    The size may have changed by more than `step` since the last try, so each frame that went without one
    carries the move `catch_up` steps further.
    """

    def __init__(self, step: float, rate: float, interval: int = 1, catch_up: float = 0.0) -> None:
        self._step, self._rate, self._interval, self._catch_up = step, rate, interval, catch_up
        self._waited = 0.0

    def refine(
        self, context: Context, appearance: Appearance, candidate: Candidate, frames: float, learn: bool
    ) -> Candidate:
        """Set the candidate's `growth`."""
        self._waited += max(frames, 1)
        if self._waited < self._interval or candidate.restart:
            return candidate
        self._waited, box = 0.0, candidate.box
        smaller = appearance.score(context, box.grown(1 / self._step))
        larger = appearance.score(context, box.grown(self._step))
        same = appearance.score(context, box)  # Last, so that learning finds its features still there.
        reach = 1 + self._catch_up * min(max(frames - 1, 0), _LONGEST_CATCH_UP)
        steps = reach * compound(self._rate, frames) * peak_offset(smaller, same, larger)
        return candidate._replace(growth=self._step**steps)
