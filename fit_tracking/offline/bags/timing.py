"""When a bag's frames were taken: by the camera's clock where that is sane, else by the recorder's."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_MOST_RECORDING_JITTER = 1.0
"""Seconds. A header's stamp that moves further than this from the recorder's clock is not believed."""
_SHORTEST_PERIOD = 1e-3
_SHORTEST_RECORDED_STEP = 1e-4
_BURST = 4
"""Frames that a recorder may receive at once. Its rate is measured across that many."""
_SAME_RATE = 0.1


class Times(NamedTuple):
    """One message's, in nanoseconds."""

    stamped: int
    recorded: int


def frame_seconds(times: Iterable[Times], fps: float) -> Iterator[float]:
    """From 0, on a clock that never stands still or steps back. It reads one message ahead."""
    seconds = 0.0
    for last, now, stamped in _steps(times):
        if last:
            recorded = (now.recorded - last.recorded) / 1e9
            seconds += stamped or (recorded if recorded > _SHORTEST_RECORDED_STEP else 1 / fps)
        yield seconds


def frame_rate(recorded_ns: Sequence[int], sample: Iterable[Times]) -> float | None:
    """The camera's usual rate. A `sample` of consecutive messages shows a simulation's own pace."""
    span = min(_BURST, len(recorded_ns) - 1)
    bursts = [end - start for start, end in zip(recorded_ns, recorded_ns[span:], strict=False)]
    period = statistics.median(bursts) / 1e9 / (span or 1)
    stamped = statistics.median([step for _, _, step in _steps(sample) if step] or [period])
    # The recorder's period is known for the whole bag, so it is the more exact where the two agree.
    if not math.isclose(period, stamped, rel_tol=_SAME_RATE):
        period = stamped
    return 1 / period if period > _SHORTEST_PERIOD else None


def _steps(times: Iterable[Times]) -> Iterator[tuple[Times | None, Times, float | None]]:
    """Each message, after the one before it, and the seconds between their stamps if those are believed.

    A step beside one that stands still or goes back only makes up for it, so neither counts.
    """
    before = last = None
    for now, after in itertools.pairwise(itertools.chain(times, [None])):
        assert now
        stamps = [each.stamped / 1e9 for each in (before, last, now, after) if each]
        step = None
        if last and all(end - start > _SHORTEST_PERIOD for start, end in itertools.pairwise(stamps)):
            step = (now.stamped - last.stamped) / 1e9
            if abs(step - (now.recorded - last.recorded) / 1e9) > _MOST_RECORDING_JITTER:
                step = None
        yield last, now, step
        before, last = last, now
