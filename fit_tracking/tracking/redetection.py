"""The search of the whole frame for a lost target, in tiles that are spread over frames."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator

from fit_tracking.appearance.base import Candidate
from fit_tracking.box import Box

Scan = Callable[[Box], Candidate]
"""Searches one tile, which is given as the box in its middle."""

_BAR = 0.66  # The likeness that takes a target back far from where it was: many more boxes could match.
_SIZES = (1.0, 1.3, 1.0, 0.77)  # Of the box, on successive passes: it may come back nearer or farther.
_FRAMES_A_PASS = 5  # Over the whole frame, if these two limits allow:
_FEWEST_TILES = 3  # a frame, since so few cost little,
_MOST_TILES = 18  # and a frame, which bounds the time for a small target.
_NEIGHBOUR_TILES = 9  # The target's own and those around it, which a jerk of the camera may reach.
_FIRST_SURVEYS = 24  # Full searches from the start that each survey a tile, to know the distractors early.
_SURVEY_INTERVAL = 12  # Full searches between later surveys of a tile.
_DISTRACTOR_MARGIN = 0.08  # Likeness by which a match must beat the best distractor.
_TWIN = 0.95  # A distractor this alike cannot be told from the target, so no far match is taken.


class Redetector:
    """`effort` is the share of a frame's work to spend, from 0 to 1."""

    def __init__(self, width: int, height: int, reach: tuple[float, float]) -> None:
        """A scan reaches `reach` box widths and heights each way."""
        self._size, self._reach = (width, height), reach
        self._survey: _Tiles | None = None
        self._sweep: _Tiles | None = None
        self._sightings, self._tiles_owed = 0, 0.0
        self._distractors = [0.0, 0.0]
        """The best likeness of anything else, on the last survey of the frame and on this one."""

    def survey(self, scan: Scan, target: Box, effort: float) -> None:
        """Call this while the target is in view. Whatever else resembles it raises the bar for its return."""
        self.end_sweep()
        self._sightings += 1
        early = self._sightings <= _FIRST_SURVEYS * effort and self._sightings <= self._tiles(target).count
        if early or self._sightings % _SURVEY_INTERVAL == 0:
            if self._survey is None or (tile := next(self._survey, None)) is None:
                self._survey, self._distractors = self._tiles(target), [self._distractors[1], 0.0]
                tile = next(self._survey)
            candidate = scan(tile)
            if not candidate.box.iou(target):
                self._distractors[1] = max(self._distractors[1], candidate.likeness)

    def nearby(self, scan: Scan, last: Box, effort: float) -> Box | None:
        """Where the target has jumped to, if it is in the next tiles."""
        return self._best(scan, self._tiles(last), int(_NEIGHBOUR_TILES * effort))

    def anywhere(self, scan: Scan, last: Box, effort: float) -> Box | None:
        """Carry on with the sweep of the frame, and return the target's box if it turns up."""
        self._sweep = self._sweep or _Tiles(self._size, self._reach, last, _SIZES)
        tiles = self._tiles(last).count
        self._tiles_owed += effort * min(max(tiles / _FRAMES_A_PASS, _FEWEST_TILES), _MOST_TILES, tiles)
        due, self._tiles_owed = divmod(self._tiles_owed, 1)
        return self._best(scan, self._sweep, int(due))

    def end_sweep(self) -> None:
        """The target is back, so the next sweep starts afresh from where it is lost then."""
        self._sweep = None

    def _best(self, scan: Scan, tiles: Iterator[Box], count: int) -> Box | None:
        if (distractor := max(self._distractors)) >= _TWIN:
            return None
        bar, best = max(_BAR, distractor + _DISTRACTOR_MARGIN), None
        for candidate in map(scan, itertools.islice(tiles, count)):
            if candidate.likeness >= bar:
                best, bar = candidate.box, candidate.likeness
        return best

    def _tiles(self, box: Box) -> _Tiles:
        return _Tiles(self._size, self._reach, box)


class _Tiles(Iterator[Box]):
    """Tiles that cover the frame, in rings around a box: one pass, or passes at each of `sizes` for ever.

    It is no generator, because those cannot be pickled.
    """

    def __init__(
        self, size: tuple[int, int], reach: tuple[float, float], box: Box, sizes: tuple[float, ...] = ()
    ) -> None:
        self._size, self._reach, self._box, self._sizes = size, reach, box, deque(sizes)
        self._waiting: deque[Box] = deque()
        self._begin_pass()

    def __next__(self) -> Box:
        while not self._waiting:
            columns, rows = self._grid
            if self._ring <= max(-columns[0], columns[-1], -rows[0], rows[-1]):
                self._waiting.extend(self._in_ring(self._ring))
                self._ring += 1
            elif self._sizes:
                self._sizes.rotate(-1)
                self._begin_pass()
            else:
                raise StopIteration
        return self._waiting.popleft()

    def _begin_pass(self) -> None:
        self._middle = box = self._box.grown(self._sizes[0]) if self._sizes else self._box
        self._steps = 2 * self._reach[0] * box.w, 2 * self._reach[1] * box.h
        self._grid = [
            range(min(round(-at / step), 0), max(round((side - at) / step), 0) + 1)
            for at, step, side in zip(box.center, self._steps, self._size, strict=True)
        ]
        """The columns and rows of tiles, where the box is in tile (0, 0)."""
        self._ring, self.count = 0, math.prod(map(len, self._grid))

    def _in_ring(self, ring: int) -> Iterator[Box]:
        (columns, rows), (across, down) = self._grid, self._steps
        for row in range(max(-ring, rows[0]), min(ring, rows[-1]) + 1):
            for column in range(-ring, ring + 1) if abs(row) == ring else (-ring, ring):
                if column in columns:
                    yield self._middle.moved(column * across, row * down)
