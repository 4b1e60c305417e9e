"""The search of the whole frame for a lost target, in tiles that are spread over frames."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from fit_tracking.appearance.base import Candidate, Context, Scanner
from fit_tracking.box import Box

_BUDGET = 9.0  # A frame's work, in scans of the online filter.
_SIZES = (1.0, 1.4, 1.0, 0.7)  # Of the box on successive passes: it may come back nearer or farther.
_ANY_SIZES = (1.0, 1.0, 1.5, 0.67, 1.0, 2.3, 0.44, 3.4, 0.3, 5.0, 0.2)  # For one that was never seen.
_NEAR_TILES = 9  # The target's own and those around it.


class Redetector:
    """Sweeps take turns: one stays near the target's place, and one for each scanner covers the frame."""

    def __init__(self, width: int, height: int, unseen: bool = False) -> None:
        """The target is `unseen` if it is known only from a picture."""
        self._size, self._unseen = (width, height), unseen
        self._sweeps: deque[tuple[int, _Tiles | None]] = deque()
        self._near: deque[Box] = deque()
        self._near_passes, self._credit = 0, 0.0

    def propose(
        self, context: Context, scanners: Sequence[Scanner], last: Box, effort: float,
        is_free: Callable[[Box], bool],
    ) -> Box | None:  # fmt: skip
        """Spend `effort` of a frame's budget, and return the best box that may be the target."""
        if not self._sweeps:
            sizes = _ANY_SIZES if self._unseen else _SIZES
            self._sweeps += [] if self._unseen else [(0, None)]
            self._sweeps += [
                (at, _Tiles(self._size, each.reach, last, sizes)) for at, each in enumerate(scanners)
            ]
        self._credit += effort * _BUDGET
        index, sweep = self._sweeps[0]
        scan, reach, cost, bar = scanners[index]
        if self._credit < max(cost, min(_BUDGET, scanners[0].cost)):
            return None
        self._sweeps.rotate(-1)
        found: list[Candidate] = []
        while self._credit >= cost:
            self._credit -= cost
            found += scan(context, next(sweep) if sweep else self._next_near(reach, last))
        found = [each for each in found if each.likeness >= bar and is_free(each.box)]
        return max(found, key=lambda each: each.likeness).box if found else None

    def end_sweep(self) -> None:
        """The target is back, so the next sweep starts afresh from where it is lost then."""
        if self._sweeps:
            self._sweeps, self._near, self._near_passes, self._unseen = deque(), deque(), 0, False

    def _next_near(self, reach: tuple[float, float], last: Box) -> Box:
        if not self._near:
            box = last.grown(_SIZES[self._near_passes % len(_SIZES)])
            self._near += itertools.islice(_Tiles(self._size, reach, box), _NEAR_TILES)
            self._near_passes += 1
        return self._near.popleft()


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
        self._ring = 0

    def _in_ring(self, ring: int) -> Iterator[Box]:
        (columns, rows), (across, down) = self._grid, self._steps
        for row in range(max(-ring, rows[0]), min(ring, rows[-1]) + 1):
            for column in range(-ring, ring + 1) if abs(row) == ring else (-ring, ring):
                if column in columns:
                    yield self._middle.moved(column * across, row * down)
