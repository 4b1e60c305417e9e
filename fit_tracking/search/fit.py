"""Feature-Ignoring Tracking's search (Zhang, Dibeklioğlu and van der Maaten, CVPR 2014).

A box scores `start + Σ terms`. Terms are added a step at a time. After each step the leading box is scored
in full, and every box is dropped whose remaining terms cannot lift it above the best full score.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints
from fit_tracking.compiled.kernel import callable_from_kernels, inline, variable

NO_SCORE = -(1 << 30)
"""Below every score. As a start, it keeps a box out of the search."""

STOP, CEILING, SPREAD = range(3)
"""Rows of a plan. After k steps, `plan[STOP, k]` terms are summed; the others add up to at most
`plan[CEILING, k]`, and differ from box to box by about `plan[SPREAD, k]`."""

START, SUM, STEPS, _ALIVE = range(4)
"""Rows of a table of boxes: a box's starting score, its terms so far, and the steps that those make."""

unsigned: Any = np.uintp
"""An index of this type skips Numba's test for counting from the end."""

_DOUBT, _LEAST_DOUBT = 6.0, 2.5
_FIRST_USEFUL_CEILING = 0.35


class Rule(NamedTuple):
    """How boldly to drop boxes, and how often."""

    doubt: float
    """Spreads by which a box's remaining terms may exceed the leader's. Infinite trusts the ceiling alone."""
    slack: float
    """Drop boxes that could win by less than this, in score units."""
    shares: tuple[float, ...]
    """The shares of the terms after which boxes are dropped."""

    @classmethod
    def of(cls, theta: float, step: float, published: bool = False) -> Rule:
        """The published rule is a cliff above θ = 1. The other narrows its doubt gradually."""
        if theta == 0:
            return cls(math.inf, 0.0, ())
        shares = tuple(step * count for count in range(1, math.ceil(1 / step - 1e-9)))
        if published:
            return cls(math.inf, math.log(theta), shares)
        if theta > 1:
            return cls(max(_DOUBT / math.log(theta), _LEAST_DOUBT), 0.0, shares)
        return cls(math.inf, 0.0, tuple(share for share in shares if share >= _FIRST_USEFUL_CEILING))


class Plans(dict[tuple[float, ...], Ints]):
    """The plan for each rule's `shares`, with its `STOP` row filled in."""

    def __init__(self, terms: int) -> None:
        self._terms = terms

    def __missing__(self, shares: tuple[float, ...]) -> Ints:
        stops = sorted({0, *(math.ceil(share * self._terms) for share in shares), self._terms})
        self[shares] = np.array([stops] * 3, np.int32)
        return self[shares]


def box_table(boxes: int) -> Ints:
    """Fill its `START` row before each search. The last column is spare."""
    return np.zeros((4, boxes + 1), np.int32)


@inline
def load_bounds(plan: Ints, bounds: Floats) -> None:
    """Fill a plan from `bounds[CEILING, t]` and `bounds[SPREAD, t]`, those of the terms from t on."""
    for step in range(plan.shape[1]):
        for bound in (CEILING, SPREAD):
            plan[bound, step] = bounds[bound, plan[STOP, step]]


@inline
def sort_by_weight(order: Ints, weights: Floats) -> None:
    """Heaviest first. Last time's order is nearly right, so an insertion sort has little to do."""
    for i in range(1, len(order)):
        term, j = order[i], i
        while j > 0 and weights[np.uintp(order[j - 1])] < weights[np.uintp(term)]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = term


@callable_from_kernels
def peak_offset(before: float, at: float, after: float) -> float:
    """Where a parabola through three scores peaks, from -1 to 1."""
    bend = before - 2 * at + after
    if bend < 0:
        return min(max(0.5 * (before - after) / bend, -1.0), 1.0)
    return 0.0 if after == before else math.copysign(1.0, after - before)


def fit_search(add_terms: Callable[[Any, Ints, int, int, Ints], None]) -> tuple[Any, Any]:
    """Build `search` and `full_sum` for one kind of term. Kernels call both.

    `add_terms(model, boxes, first, last, sums)` adds terms first to last - 1 of each listed box to
    `sums[box]`. Scores are integers well inside ±2³⁰, so that the order of adding never changes a winner.
    """

    @inline
    def full_sum(model: Any, plan: Ints, table: Ints, box: int) -> int:
        """Add whatever terms this box lacks."""
        steps = plan.shape[1] - 1
        if table[STEPS, box] < steps:
            alone = table[_ALIVE, -1:]
            alone[0] = box
            add_terms(model, alone, plan[STOP, table[STEPS, box]], plan[STOP, steps], table[SUM])
            table[STEPS, box] = steps
        return int(table[SUM, box])

    @inline
    def search(
        model: Any, plan: Ints, table: Ints, doubt: float, slack: float, floor: int, every: bool
    ) -> int:
        """The best box that scores above `floor`, the first of equals, or -1. `slack` is in integer units.

        With `every`, a box need only beat the floor, so all that do end up scored in full.
        """
        starts, sums, done, alive = table[START], table[SUM], table[STEPS], table[_ALIVE]
        steps, count = plan.shape[1] - 1, 0
        for box in range(table.shape[1] - 1):
            alive[count], sums[box], done[box] = box, 0, 0
            count += starts[box] > NO_SCORE
        best, best_score = -1, floor
        for step in range(1, steps + 1):
            add_terms(model, alive[:count], plan[STOP, step - 1], plan[STOP, step], sums)
            leader, lead = variable(-1), NO_SCORE
            for i in range(count):
                box = unsigned(alive[i])
                done[box] = step
                if starts[box] + sums[box] > lead:
                    leader, lead = alive[i], starts[box] + sums[box]
            if leader < 0:
                break
            score = starts[leader] + full_sum(model, plan, table, leader)
            if score > best_score or (score == best_score and leader < best):
                best, best_score = leader, score

            room = float(plan[CEILING, step])
            if doubt < math.inf:
                room = min(room, score - lead + doubt * plan[SPREAD, step])
            needed = int(min(max((floor if every else best_score) + slack - room, NO_SCORE), -NO_SCORE))
            kept = 0
            for i in range(count):
                box = unsigned(alive[i])
                alive[kept] = box
                kept += (starts[box] + sums[box] >= needed) & (box != leader)
            count = kept
        return best

    return search, full_sum


@inline
def terms_summed(plan: Ints, table: Ints) -> int:
    """How many terms the last search added, over all boxes."""
    count = 0
    for box in range(table.shape[1] - 1):
        count += plan[STOP, np.uintp(table[STEPS, box])]
    return count
