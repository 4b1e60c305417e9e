"""FIT for a linear filter on a map of cells. One term is one cell's 32 products."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros
from fit_tracking.compiled.kernel import inline, lean_kernel, variable
from fit_tracking.compiled.lanes import (
    WIDTH,
    add_pair_products,
    convert,
    load,
    store,
    total,
    where,
    zeros,
)
from fit_tracking.features.hog import DEPTH, ORIENTATION_LIMIT, TEXTURE, TEXTURE_LIMIT, UNIT
from fit_tracking.search.fit import (
    CEILING,
    NO_SCORE,
    SPREAD,
    START,
    STEPS,
    SUM,
    Plans,
    Rule,
    box_table,
    fit_search,
    load_bounds,
    peak_offset,
    sort_by_weight,
    terms_summed,
)

# Each channel's highest and lowest value. Colours, which may stand in for the textures, are signed.
_RANGES = np.outer([1, -1], [TEXTURE_LIMIT * UNIT + 1] * DEPTH).astype(np.float32)
_RANGES[:, :TEXTURE] = np.array([[ORIENTATION_LIMIT * UNIT + 1], [0]])
_FEATURE_SPREAD = 0.1 * UNIT
_LONGEST_CELL = 2.6 * UNIT
_LARGEST_PART = float(1 << 29)
"""Of a start, and of a sum of terms."""
_LARGEST_GAIN = float(1 << 12)


class Peak(NamedTuple):
    box: int
    """Its index, or -1 if no box beats the floor."""
    row: float
    column: float
    """Between cells, by a parabola."""
    score: float
    terms: int
    """How many the search summed."""


class Filter:
    """Weights made ready for the search: integers, heaviest cells first, with FIT's plan for each rule."""

    def __init__(self, weights: Floats) -> None:
        """`weights[cell, channel]` is kept. Call `reload` after changing it."""
        self.weights = weights
        self.terms = len(weights)
        self.integers = aligned_zeros(weights.shape, np.int16)
        self.order = np.arange(self.terms, dtype=np.int32)
        self.bounds = np.zeros((3, self.terms + 1), np.float32)
        self.plans = Plans(self.terms)
        self.reload()

    def reload(self) -> None:
        """Make the integers, order and bounds again from `weights`."""
        self.unit = _prepare(self.weights, _RANGES, self.integers, self.order, self.bounds)
        """What a score of 1 is in the search's integers."""


class Boxes:
    """A grid of boxes on a map: cell c of the box at [row, column] is `origins[row, column] + layout[c]`.

    Both count cells. A box's score starts from `starts[row, column]`, and -inf leaves it out.
    """

    def __init__(self, cells: Shorts, origins: Ints, layout: Ints) -> None:
        self.cells = cells
        self.origins, self.layout = ((each.ravel() * DEPTH).astype(np.int32) for each in (origins, layout))
        self.starts = np.zeros(origins.shape, np.float32)
        self._offsets, self._table = self.layout.copy(), box_table(origins.size)

    def best(self, model: Filter, rule: Rule, floor: float = -math.inf, every: bool = False) -> Peak:
        """The best box above `floor`. With `every`, all that may beat the floor are summed in full."""
        return Peak(
            *_best(
                self.cells, self.origins, self.layout, self._offsets, self.starts, self._table,
                model.integers, model.order, model.bounds, model.plans[rule.shares], model.unit,
                rule.doubt, rule.slack, floor, every,
            )
        )  # fmt: skip

    def above(self, model: Filter, rule: Rule, floor: float) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Every box that beats the floor, and its score."""
        self.best(model, rule, floor, every=True)
        table, steps = self._table[:, :-1], model.plans[rule.shares].shape[1] - 1
        boxes = np.flatnonzero(table[STEPS] == steps)
        scores = (table[START, boxes] + table[SUM, boxes]) / model.unit
        return boxes[scores > floor], scores[scores > floor]


@inline
def _add_cells(model: Any, boxes: Ints, first: int, last: int, sums: Ints) -> None:
    """Four boxes at a time share each load of the weights."""
    cells, origins, weights, offsets = model
    count = len(boxes)
    for i in range(0, count - 3, 4):
        a, b, c, d = origins[boxes[i]], origins[boxes[i + 1]], origins[boxes[i + 2]], origins[boxes[i + 3]]
        sum_a = sum_b = sum_c = sum_d = zeros(np.int32, WIDTH)
        for term in range(first, last):
            weight, offset = load(weights, term * DEPTH, DEPTH), offsets[np.uintp(term)]
            sum_a = add_pair_products(sum_a, load(cells, a + offset, DEPTH), weight)
            sum_b = add_pair_products(sum_b, load(cells, b + offset, DEPTH), weight)
            sum_c = add_pair_products(sum_c, load(cells, c + offset, DEPTH), weight)
            sum_d = add_pair_products(sum_d, load(cells, d + offset, DEPTH), weight)
        for j, lanes in enumerate((sum_a, sum_b, sum_c, sum_d)):
            sums[boxes[i + j]] += total(lanes)
    for i in range(count - count % 4, count):
        a, sum_a = origins[boxes[i]], zeros(np.int32, WIDTH)
        for term in range(first, last):
            weight = load(weights, term * DEPTH, DEPTH)
            sum_a = add_pair_products(sum_a, load(cells, a + offsets[np.uintp(term)], DEPTH), weight)
        sums[boxes[i]] += total(sum_a)


_search, _full_sum = fit_search(_add_cells)


@inline
def _score(table: Ints, box: int) -> float:
    """Of a box that is summed in full, as a search's winner is."""
    return float(table[START, box] + table[SUM, box])


@inline
def _offset_between(model: Any, plan: Ints, table: Ints, box: int, step: int) -> float:
    if table[START, box - step] == NO_SCORE or table[START, box + step] == NO_SCORE:
        return 0.0
    for neighbour in range(box - step, box + 2 * step, 2 * step):  # A loop, so that the sum is compiled once.
        _full_sum(model, plan, table, neighbour)
    return peak_offset(_score(table, box - step), _score(table, box), _score(table, box + step))


@lean_kernel
def _best(
    cells: Shorts, origins: Ints, layout: Ints, offsets: Ints, starts: Floats, table: Ints,
    weights: Shorts, order: Ints, bounds: Floats, plan: Ints, unit: float,
    doubt: float, slack: float, floor: float, every: bool,
) -> tuple[int, float, float, float, int]:  # fmt: skip
    for term in range(len(order)):
        offsets[term] = layout[np.uintp(order[term])]
    load_bounds(plan, bounds)
    for box in range(starts.size):
        start = starts.flat[box] * np.float32(unit)
        limited = min(max(start, np.float32(-_LARGEST_PART)), np.float32(_LARGEST_PART))
        table[START, box] = np.int32(limited) if start > -np.inf else NO_SCORE
    model = cells, origins, weights, offsets
    box = _search(
        model, plan, table, doubt, slack * unit, int(min(max(floor * unit, NO_SCORE), -NO_SCORE)), every
    )
    if box < 0:
        return box, 0.0, 0.0, floor, terms_summed(plan, table)
    rows, columns = starts.shape
    row, column = box // columns, box % columns
    down = _offset_between(model, plan, table, box, columns) if 0 < row < rows - 1 else 0.0
    across = _offset_between(model, plan, table, box, variable(1)) if 0 < column < columns - 1 else 0.0
    return box, row + down, column + across, _score(table, box) / unit, terms_summed(plan, table)


@lean_kernel
def _prepare(weights: Floats, ranges: Floats, integers: Shorts, order: Ints, bounds: Floats) -> float:
    cells, energies = len(order), bounds[0]
    reach = 0.0
    for cell in range(cells):
        weight = load(weights, cell * DEPTH, DEPTH)
        energies[cell] = total(weight * weight)
        reach += math.sqrt(energies[cell])
    sort_by_weight(order, energies)
    gain = min(_LARGEST_PART / (_LONGEST_CELL * max(reach, 1e-9)), _LARGEST_GAIN)
    ceiling, variance = 0.0, 0.0
    for term in range(cells - 1, -1, -1):
        scaled = load(weights, order[term] * DEPTH, DEPTH) * gain
        rounded = convert(scaled + where(scaled < 0, -0.5, zeros(np.float32, DEPTH) + 0.5), np.int32)
        store(integers, term * DEPTH, convert(rounded, np.int16))
        best_features = where(rounded > 0, load(ranges, 0, DEPTH), load(ranges, DEPTH, DEPTH))
        ceiling += total(convert(rounded, np.float32) * best_features)
        variance += energies[order[term]]
        bounds[CEILING, term] = min(ceiling * 1.0001, 1 << 30)
        bounds[SPREAD, term] = math.sqrt(variance) * gain * _FEATURE_SPREAD
    return gain * UNIT
