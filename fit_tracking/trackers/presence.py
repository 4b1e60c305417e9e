"""Whether a match is the target, and where to look for one that is lost. Every tracker shares this.

A match's likeness is its strength over the target's usual strength: about 1 on the target, 0 to 0.5 elsewhere.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from fit_tracking.box import Box

GONE = 0.3
"""Below this likeness the target is lost at once."""
WEAK = 0.52
"""Below this nothing is learned, and the target is lost if that lasts."""
WEAK_FRAMES = 3
BACK_NEARBY = 0.6
BACK_ELSEWHERE = 0.72
RIVAL_MARGIN = 0.08
"""How much better than any look-alike a match elsewhere must be."""

_SCORE_SLOPE = 7.0
_USUAL_RATE = 0.05
_FIRST_FRAME_FLATTERY = 0.7
_LEAST_USUAL = 0.05
_SIZES = (1.0, 1.3, 1.0, 0.77)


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


class Sweep:
    """Visits the frame a tile at a time, in rings around the box, pass after pass."""

    def __init__(self, box: Box, reach: tuple[float, float], frame: Box, resize: bool) -> None:
        """A tile's search reaches `reach` box sizes each way. With `resize`, some passes try other sizes."""
        self._box, self._reach, self._frame = box, reach, frame
        self._sizes = _SIZES if resize else (1.0,)
        self.tiles = math.prod(map(len, self._grid(box)))
        """In one pass."""
        self.passes = 0
        self._pass = self._rings(box)

    def __next__(self) -> Box:
        while (tile := next(self._pass, None)) is None:
            self.passes += 1
            self._pass = self._rings(self._box.grown(self._sizes[self.passes % len(self._sizes)]))
        return tile

    def _grid(self, box: Box) -> list[range]:
        """The columns and rows of tiles that cover the frame, where the box is in tile (0, 0)."""
        spans = zip(box.center, self._steps(box), self._frame[2:], strict=True)
        return [
            range(min(round(-at / step), 0), max(round((side - at) / step), 0) + 1)
            for at, step, side in spans
        ]

    def _steps(self, box: Box) -> tuple[float, float]:
        return 2 * self._reach[0] * box.w, 2 * self._reach[1] * box.h

    def _rings(self, box: Box) -> Iterator[Box]:
        (columns, rows), (across, down) = self._grid(box), self._steps(box)
        for ring in range(max(-columns[0], columns[-1], -rows[0], rows[-1]) + 1):
            for row in range(max(-ring, rows[0]), min(ring, rows[-1]) + 1):
                for column in range(-ring, ring + 1) if abs(row) == ring else (-ring, ring):
                    if column in columns:
                        yield box.moved(column * across, row * down)
