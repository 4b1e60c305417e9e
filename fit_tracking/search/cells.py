"""FIT for a linear filter on a map of cells. One term is one cell's 32 products."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros
from fit_tracking.compiled.kernel import inline, kernel
from fit_tracking.compiled.lanes import WIDTH, convert, load, split, store, total, where, zeros
from fit_tracking.features.hog import DEPTH, UNIT
from fit_tracking.search.fit import CEILING, SPREAD, STOP, fit_search

# No cell is longer: each of its four normalisations has at most unit length before clipping.
_FEATURE_LIMITS = np.array([0.4] * 27 + [0.7072] * 5, np.float32) * UNIT + 1
_FEATURE_SPREAD = 0.1 * UNIT
_LARGEST_SCORE = float(1 << 29)


@inline
def _products(weights: Any, cells: Shorts, position: int) -> Any:
    even, odd = split(convert(load(cells, position, DEPTH), np.int32) * weights)
    return even + odd


@inline
def _add_cells(model: Any, boxes: Ints, first: int, last: int, sums: Ints) -> None:
    """Four boxes at a time share each load of the weights."""
    cells, origins, weights, offsets = model
    count = len(boxes)
    for i in range(0, count - 3, 4):
        a, b, c, d = origins[boxes[i]], origins[boxes[i + 1]], origins[boxes[i + 2]], origins[boxes[i + 3]]
        sum_a = sum_b = sum_c = sum_d = zeros(np.int32, WIDTH)
        for term in range(first, last):
            weight, offset = convert(load(weights, term * DEPTH, DEPTH), np.int32), offsets[np.uintp(term)]
            sum_a += _products(weight, cells, a + offset)
            sum_b += _products(weight, cells, b + offset)
            sum_c += _products(weight, cells, c + offset)
            sum_d += _products(weight, cells, d + offset)
        for j, lanes in enumerate((sum_a, sum_b, sum_c, sum_d)):
            sums[boxes[i + j]] += total(lanes)
    for i in range(count - count % 4, count):
        a, sum_a = origins[boxes[i]], zeros(np.int32, WIDTH)
        for term in range(first, last):
            weight = convert(load(weights, term * DEPTH, DEPTH), np.int32)
            sum_a += _products(weight, cells, a + offsets[np.uintp(term)])
        sums[boxes[i]] += total(sum_a)


search, full_sum = fit_search(_add_cells)
"""Their model is (cells, origins, weights, offsets): box b's term t reads cells[origins[b] + offsets[t]]."""


class Filter:
    """Float weights, made ready for the search: integers, heaviest cells first, with FIT's plan."""

    def __init__(self, cells: int) -> None:
        self.weights = aligned_zeros((cells, DEPTH), np.int16)
        self.order = np.arange(cells, dtype=np.int32)
        self.unit = 1.0
        """What a score of 1 is in the search's integers."""
        self._bounds = np.zeros((3, cells), np.float32)

    def plan(self, shares: tuple[float, ...]) -> Ints:
        """An empty plan, for `load` to fill, whose steps end at these shares of the cells."""
        stops = sorted({0, *(math.ceil(share * len(self.order)) for share in shares), len(self.order)})
        plan = np.zeros((3, len(stops)), np.int32)
        plan[STOP] = stops
        return plan

    def load(self, weights: Floats, plan: Ints) -> None:
        """Take `weights[cell, channel]`. Term t is then cell `order[t]`."""
        self.unit = _load(weights, _FEATURE_LIMITS, self.weights, self.order, self._bounds, plan)


@kernel
def _load(
    weights: Floats, limits: Floats, integers: Shorts, order: Ints, bounds: Floats, plan: Ints
) -> float:
    cells, energies = len(order), bounds[0]
    reach = 0.0
    for cell in range(cells):
        weight = load(weights, cell * DEPTH, DEPTH)
        energies[cell] = total(weight * weight)
        reach += math.sqrt(energies[cell])
    # Last time's order is nearly right, so an insertion sort has little to do.
    for i in range(1, cells):
        cell, j = order[i], i
        while j > 0 and energies[order[j - 1]] < energies[cell]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = cell
    gain = min(_LARGEST_SCORE / (2 * UNIT * max(reach, 1e-9)), 1 << 14)
    ceiling, variance, step = 0.0, 0.0, plan.shape[1] - 2
    for term in range(cells - 1, -1, -1):
        scaled = load(weights, order[term] * DEPTH, DEPTH) * gain
        rounded = convert(scaled + where(scaled < 0, -0.5, zeros(np.float32, DEPTH) + 0.5), np.int32)
        store(integers, term * DEPTH, convert(rounded, np.int16))
        positive = convert(where(rounded > 0, rounded, 0), np.float32)
        ceiling += total(positive * load(limits, 0, DEPTH))
        variance += energies[order[term]]
        if term == plan[STOP, step]:
            plan[CEILING, step] = min(ceiling * 1.0001, 1 << 30)
            plan[SPREAD, step] = math.sqrt(variance) * gain * _FEATURE_SPREAD
            step -= 1
    return gain * UNIT
