"""The search of the whole frame for a lost target, in glances and tiles that are spread over frames."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator

from fit_tracking.appearance.base import Appearance, Candidate, Context
from fit_tracking.box import Box
from fit_tracking.features.layout import Layout

_SIZES = (1.0, 1.4, 1.0, 0.7)  # Of the box on successive passes: it may come back nearer or farther.
_OTHER_SIZES = (1.5, 0.67, 2.3, 0.44, 3.4, 0.3, 0.2)  # For a target that is known only from a picture.
_SAME_SCENE = 0.5  # The correlation of two frames' layouts.
_HASTE = 3  # Times the usual scans, when a new scene may have brought the target back,
_HASTY_FRAMES = 12  # for so many frames.
_GLIMPSES = 3  # New places that a glance gives the network, for about the time of a tile in all.
_REMEMBERED_GLANCES = 6  # Whose places are passed over, so that the next likeliest get their turn.
_NEAR_TILES = 9  # The target's own and those around it.
_TILE_TURNS = ("near", "far", "last seen", "far", "near", "far", "course", "far")  # After the first few.


class Redetector:
    """Glances take turns with tiles. Half of those sweep the frame, and the rest return to the last place."""

    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._layout: Layout | None = None
        """Of the last frame that was swept."""
        self._restart()

    def end_sweep(self) -> None:
        """The target is back, so the next sweep starts afresh from where it is lost then."""
        if self._layout:
            self._layout = None
            self._restart()

    def _restart(self, hasty_scans: int = 0) -> None:
        self._hasty_scans = hasty_scans
        self._turns, self._tried = 0, deque[list[Box]](maxlen=_REMEMBERED_GLANCES)
        self._far: _Tiles | None = None
        self._near: deque[Box] = deque()
        self._other_sizes: deque[_Tiles] = deque()
        self._scans, self._near_passes, self._credit = 0, 0, 0.0

    def propose(
        self, context: Context, appearance: Appearance, course: Box, last_seen: Box | None,
        effort: float, is_free: Callable[[Box], bool],
    ) -> Box | None:  # fmt: skip
        """Spend `effort` of a frame's scans, and return the best box that may be the target."""
        before, self._layout = self._layout, Layout.of(context.frame)
        if before and not self._layout.is_blank and self._layout.correlation(before) < _SAME_SCENE:
            self._restart(round(_HASTY_FRAMES * _HASTE * appearance.scans_a_frame))
        effort *= _HASTE if last_seen is None or self._scans < self._hasty_scans else 1
        due, self._credit = divmod(self._credit + effort * appearance.scans_a_frame, 1)
        found: list[Candidate] = []
        for _ in range(int(due)):
            self._turns += 1
            places = self._glance(context, appearance, course, last_seen, is_free) if self._turns % 2 else []
            found += [appearance.recognise(context, each) for each in places]
            if not places:
                found += appearance.scan(context, self._next_tile(appearance.reach, course, last_seen))
        found = [each for each in found if each.likeness >= appearance.scan_bar and is_free(each.box)]
        return max(found, key=lambda each: each.likeness).box if found else None

    def _glance(
        self, context: Context, appearance: Appearance, course: Box, last_seen: Box | None,
        is_free: Callable[[Box], bool],
    ) -> list[Box]:  # fmt: skip
        """Where the target was last seen, and the likeliest few places that were not looked at lately."""
        if last_seen is None:
            return []
        size = _SIZES[self._turns // (2 * _REMEMBERED_GLANCES) % len(_SIZES)]
        places = appearance.glance(context, Box.around(*course.center, *last_seen.grown(size)[2:]))
        tried = [box.center for each in self._tried for box in each]

        def is_new(place: Box) -> bool:
            (x, y), across, down = place.center, place.w / 2, place.h / 2
            return not any(abs(x - old_x) < across and abs(y - old_y) < down for old_x, old_y in tried)

        self._tried.append(list(itertools.islice(filter(is_free, filter(is_new, places)), _GLIMPSES)))
        return [last_seen, *self._tried[-1]] if places else []

    def _next_tile(self, reach: tuple[float, float], course: Box, last_seen: Box | None) -> Box:
        start = Box.around(*course.center, *(last_seen or course)[2:])
        self._far = self._far or _Tiles(self._size, reach, start, _SIZES if last_seen else (1.0,))
        self._scans += 1
        if last_seen is None:  # Every third tile is of another size.
            return next(self._far) if self._scans % 3 else self._next_other_size(reach, course)
        is_early = self._scans <= max(_NEAR_TILES, self._hasty_scans)
        turn = "far" if is_early else _TILE_TURNS[self._scans % len(_TILE_TURNS)]
        if turn == "far":
            return next(self._far)
        if turn != "near":
            return last_seen if turn == "last seen" else course
        if not self._near:
            box = last_seen.grown(_SIZES[self._near_passes % len(_SIZES)])
            self._near += itertools.islice(_Tiles(self._size, reach, box), 1, _NEAR_TILES)
            self._near_passes += 1
        return self._near.popleft() if self._near else course

    def _next_other_size(self, reach: tuple[float, float], box: Box) -> Box:
        """The sizes take turns, so that the many tiles of the smallest hold up no other."""
        self._other_sizes = self._other_sizes or deque(
            _Tiles(self._size, reach, box, (each,)) for each in _OTHER_SIZES
        )
        self._other_sizes.rotate(-1)
        return next(self._other_sizes[-1])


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
