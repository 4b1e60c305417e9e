"""The search of the whole frame for a lost target, spread over frames. Every tracker shares this."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from fit_tracking.box import Box
from fit_tracking.tracking.presence import BACK_ELSEWHERE, Match

Scan = Callable[[Box], Match]
"""Searches one tile, which is given as the box in its middle."""

_SIZES = (1.0, 1.3, 1.0, 0.77)
"""Of successive passes: the target may come back nearer or farther."""
_FRAMES_A_PASS = 5
_FEWEST_TILES, _MOST_TILES = 3, 18
_NEIGHBOUR_TILES = 9
_EAGER_PATROLS, _LOOKS_A_PATROL = 24, 12
_RIVAL_MARGIN = 0.08
_TWIN = 0.95
"""A rival this alike cannot be told from the target, which is then taken back only near where it was lost."""


class Finder:
    """`effort` is the share of a frame's full search to spend, from 0 to 1."""

    def __init__(self, frame: Box, reach: tuple[float, float]) -> None:
        """A scan reaches `reach` box widths and heights each way."""
        self._frame, self._reach = frame, reach
        self._patrol: Iterator[Box] = iter(())
        self._sweep: Iterator[Box] | None = None
        self._looks, self._tiles_owed = 0, 0.0
        self._rivals = [0.0, 0.0]
        """The best likeness of anything else, on the last patrol of the frame and on this one."""

    def patrol(self, scan: Scan, target: Box, effort: float) -> None:
        """Whatever else looks like the target while it is in view raises the bar for taking it back."""
        self._sweep = None
        self._looks += 1
        eager = self._looks <= _EAGER_PATROLS * effort and self._looks <= self._tiles(target)
        if eager or self._looks % _LOOKS_A_PATROL == 0:
            if (tile := next(self._patrol, None)) is None:
                self._patrol, self._rivals = self._rings(target), [self._rivals[1], 0.0]
                tile = next(self._patrol)
            match = scan(tile)
            if not match.box.iou(target):
                self._rivals[1] = max(self._rivals[1], match.likeness)

    def nearby(self, scan: Scan, last: Box, effort: float) -> Box | None:
        """Where the target has jumped to, if it is in the next tiles."""
        return self._best(scan, self._rings(last), int(_NEIGHBOUR_TILES * effort))

    def anywhere(self, scan: Scan, last: Box, effort: float) -> Box | None:
        """Carry on with the sweep of the frame."""
        self._sweep = self._sweep or self._passes(last)
        tiles = self._tiles(last)
        self._tiles_owed += effort * min(max(tiles / _FRAMES_A_PASS, _FEWEST_TILES), _MOST_TILES, tiles)
        due, self._tiles_owed = divmod(self._tiles_owed, 1)
        return self._best(scan, self._sweep, int(due))

    def _best(self, scan: Scan, tiles: Iterator[Box], count: int) -> Box | None:
        if (rival := max(self._rivals)) >= _TWIN:
            return None
        bar, best = max(BACK_ELSEWHERE, rival + _RIVAL_MARGIN), None
        for _, tile in zip(range(count), tiles, strict=False):
            if (match := scan(tile)).likeness >= bar:
                best, bar = match
        return best

    def _passes(self, box: Box) -> Iterator[Box]:
        while True:
            for size in _SIZES:
                yield from self._rings(box.grown(size))

    def _rings(self, box: Box) -> Iterator[Box]:
        """One pass, nearest first."""
        (columns, rows), (across, down) = self._grid(box), self._steps(box)
        for ring in range(max(-columns[0], columns[-1], -rows[0], rows[-1]) + 1):
            for row in range(max(-ring, rows[0]), min(ring, rows[-1]) + 1):
                for column in range(-ring, ring + 1) if abs(row) == ring else (-ring, ring):
                    if column in columns:
                        yield box.moved(column * across, row * down)

    def _tiles(self, box: Box) -> int:
        return math.prod(map(len, self._grid(box)))

    def _grid(self, box: Box) -> list[range]:
        """The columns and rows of tiles that cover the frame, where the box is in tile (0, 0)."""
        spans = zip(box.center, self._steps(box), self._frame[2:], strict=True)
        return [
            range(min(round(-at / step), 0), max(round((side - at) / step), 0) + 1)
            for at, step, side in spans
        ]

    def _steps(self, box: Box) -> tuple[float, float]:
        return 2 * self._reach[0] * box.w, 2 * self._reach[1] * box.h
