"""Steers θ so that a frame's tracking fits in a given time."""

from __future__ import annotations

import math

HIGHEST_THETA = 30.0
_AIM = 0.88
"""Of the budget: frames vary, and nearly all of them have to fit."""
_RISE, _FALL = 2.0, 0.25
_LOOK_MARGIN, _GLANCE_MARGIN, _FORGETTING = 1.0, 1.1, 1.02
_PATIENCE = 15


class Budget:
    def __init__(self) -> None:
        self._log_theta = 0.0
        self._frames_over = 0
        self._glance_ms = self._look_ms = 0.0

    @property
    def unmet(self) -> bool:
        """Whether frames keep overrunning, although θ can rise no more."""
        return self._frames_over >= _PATIENCE

    def theta(self, chosen: float) -> float:
        return max(chosen, math.exp(self._log_theta)) if self._log_theta else chosen

    def is_short(self, left_ms: float, targets: int) -> bool:
        """Whether a full look now could leave no time to glance at the other targets."""
        return left_ms < _LOOK_MARGIN * self._look_ms + _GLANCE_MARGIN * self._glance_ms * (targets - 1)

    def record_target(self, spent_ms: float) -> None:
        """Follows the cheapest and the dearest of recent updates."""
        self._glance_ms = min(spent_ms, self._glance_ms * _FORGETTING or spent_ms)
        self._look_ms += (spent_ms - self._look_ms) * (0.2 if spent_ms > self._look_ms else 0.005)

    def record(self, spent_ms: float, budget_ms: float) -> None:
        if not budget_ms:
            self._log_theta, self._frames_over = 0.0, 0
            return
        excess = min(spent_ms / budget_ms - _AIM, 1.0)
        highest = math.log(HIGHEST_THETA)
        self._log_theta = min(max(self._log_theta + excess * (_RISE if excess > 0 else _FALL), 0.0), highest)
        step = 1 if spent_ms > budget_ms and self._log_theta == highest else -1
        self._frames_over = min(max(self._frames_over + step, 0), 2 * _PATIENCE)
