"""How many of one publisher's messages were missed between those that came."""

from __future__ import annotations

import statistics
from collections import deque

_KNOWN_INTERVALS = 15
_PAUSE_NS = 2 * 10**9
"""A longer silence is the publisher's own."""


class Gaps:
    def __init__(self) -> None:
        self._last: tuple[int | None, int] | None = None
        self._intervals: deque[int] = deque(maxlen=_KNOWN_INTERVALS)

    def missed_before(self, sequence: int | None, sent_ns: int) -> int:
        """By the messages' numbers or, on Humble, which gives none, by the publisher's usual interval."""
        last, self._last = self._last, (sequence, sent_ns)
        if last is None:
            return 0
        if sequence and last[0]:
            return max(sequence - last[0] - 1, 0)
        if not 0 < (interval := sent_ns - last[1]) < _PAUSE_NS:
            return 0
        self._intervals.append(interval)
        return max(round(interval / statistics.median_low(self._intervals)) - 1, 0)
