"""What FIT-SPOT* knows of a target: a filter, a template and a palette, all learned online."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fit_tracking.appearance.palette import familiarity, learn_colours, score_colours
from fit_tracking.appearance.window import Shape, Window
from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros
from fit_tracking.compiled.kernel import inline, lean_kernel
from fit_tracking.compiled.lanes import convert, load, store, total, zeros
from fit_tracking.features.colour import COLOURS
from fit_tracking.features.hog import DEPTH, UNIT
from fit_tracking.search.cells import Filter, Peak
from fit_tracking.search.fit import Rule

_LARGEST_STEP = 1.0  # PA-I's C, which bounds the harm of one wrong example.
_TEMPLATE_IN_STRENGTH = 2.5  # The correlation's weight: the filter only ranks boxes within a window.
_NO_BASE = np.zeros((1, 1), np.float32)


class Response(NamedTuple):
    """How strongly a model takes a box for the target."""

    strength: float
    """Filter, template and colour together, which is near 0 on the background."""
    colour: float


class SpotModel:
    """Its methods read windows that have been sampled. A `box` is an index into a window's grid."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        size = shape.terms * DEPTH
        self._values = aligned_zeros(2 * size + 3 * COLOURS, np.float32)
        self._weights, self._template = self._values[: 2 * size].reshape(2, shape.terms, DEPTH)
        self._palette = self._values[2 * size :].reshape(3, COLOURS)
        self._filter = Filter(self._weights)
        self._filter_is_stale = False
        self._colour_score = np.zeros((1, 1), np.float32)

    def best(self, window: Window, prior: Floats, colour_weight: float, rule: Rule) -> Peak:
        """The box with the highest sum of filter score, colour score and prior."""
        if colour_weight:
            self._score_colours(window, 0, 0, colour_weight, prior, window.boxes.starts)
        else:
            window.boxes.starts[:] = prior
        return self._search(window, rule)

    def compare(self, window: Window, box: int) -> tuple[float, float]:
        """The filter's score of a box, and its correlation with the template."""
        boxes = window.boxes
        return _compare(self._weights, self._template, boxes.cells, boxes.origins, boxes.layout, box)

    def response(self, window: Window, box: int) -> Response:
        """All that speaks for one box."""
        score, correlation = self.compare(window, box)
        if self._shape.colour:
            row, column = divmod(box, window.side)
            self._score_colours(window, row, column, 1.0, _NO_BASE, self._colour_score)
        colour = self._colour_score.item()
        return Response(score + _TEMPLATE_IN_STRENGTH * correlation + colour, colour)

    def familiarity(self, window: Window) -> float:
        """How alike the window's colours are to the target's usual surroundings, from 0 to 1."""
        if not self._shape.colour:
            return 1.0
        return familiarity(self._palette, window.colours.bins, 2 * (self._shape.columns + window.side + 1))

    def learn_filter(self, target: Window, around: Window, row: float, column: float, rule: Rule) -> None:
        """A passive-aggressive step from the worst mistake in `around` to the middle box of `target`.

        The target lies at (row, column) of `around`, and should beat each box there by 1 - IoU.
        """
        wrong, right = around.boxes, target.boxes
        _losses(wrong.starts, row, column, self._shape.rows, self._shape.columns)
        mistake = self._search(around, rule).box
        self._filter_is_stale |= _step(
            self._weights, wrong.starts.item(mistake),
            right.cells, right.origins, right.layout, target.middle,
            wrong.cells, wrong.origins, wrong.layout, mistake,
        )  # fmt: skip

    def learn_template(self, target: Window, rate: float) -> None:
        """Blend in the middle box of `target`."""
        boxes = target.boxes
        _blend_cells(self._template, boxes.cells, boxes.origins, boxes.layout, target.middle, rate)

    def learn_palette(self, around: Window, row: float, column: float, rate: float) -> None:
        """Blend in the colours of the box at (row, column), and of its surroundings."""
        rows, columns, colour, _ = self._shape
        if colour:
            width = 2 * (columns + around.side + 1)
            learn_colours(self._palette, around.colours.bins, width, row, column, rows, columns, rate)

    def approach(self, other: SpotModel, rate: float) -> None:
        """Move this share of the way to another model."""
        _blend(self._values, other._values, rate)
        self._filter_is_stale = True

    def _search(self, window: Window, rule: Rule) -> Peak:
        if self._filter_is_stale:
            self._filter.reload()
            self._filter_is_stale = False
        return window.boxes.best(self._filter, rule)

    def _score_colours(
        self, window: Window, row: int, column: int, weight: float, base: Floats, out: Floats
    ) -> None:
        rows, columns, _, _ = self._shape
        score_colours(self._palette, window.colours.bins, row, column, rows, columns, weight, base, out)


@inline
def _cell(cells: Shorts, position: int) -> Floats:
    features: Floats = convert(load(cells, position, DEPTH), np.float32) * (1 / UNIT)
    return features


@lean_kernel
def _compare(
    weights: Floats, template: Floats, cells: Shorts, origins: Ints, layout: Ints, box: int
) -> tuple[float, float]:
    """The correlation leaves out each channel's mean, which any textured patch would match."""
    score = sum_t = sum_x = tt = xx = tx = zeros(np.float32, DEPTH)
    for term in range(len(layout)):
        t, x = load(template, term * DEPTH, DEPTH), _cell(cells, origins[box] + layout[term])
        score += load(weights, term * DEPTH, DEPTH) * x
        sum_t, sum_x, tt, xx, tx = sum_t + t, sum_x + x, tt + t * t, xx + x * x, tx + t * x
    share = 1 / len(layout)
    spreads = total(tt - sum_t * sum_t * share) * total(xx - sum_x * sum_x * share)
    return float(total(score)), total(tx - sum_t * sum_x * share) / math.sqrt(max(spreads, 1e-2))


@lean_kernel
def _losses(out: Floats, row: float, column: float, rows: int, columns: int) -> None:
    one = np.float32(1)
    for y in range(out.shape[0]):
        down = np.float32(max(1 - abs(y - row) / rows, 0.0))
        for x in range(out.shape[1]):
            shared = down * max(
                one - abs(np.float32(x) - np.float32(column)) / np.float32(columns), one - one
            )
            out[y, x] = one - shared / (one + one - shared)


@lean_kernel
def _step(
    weights: Floats, margin: float, right_cells: Shorts, right_origins: Ints, right_layout: Ints, right: int,
    wrong_cells: Shorts, wrong_origins: Ints, wrong_layout: Ints, wrong: int,
) -> bool:  # fmt: skip
    """Crammer and others' PA-I update. Says whether the weights changed."""
    lead = energy = zeros(np.float32, DEPTH)
    step = 0.0
    for measured in (False, True):
        for term in range(len(weights)):
            difference = _cell(right_cells, right_origins[right] + right_layout[term]) - _cell(
                wrong_cells, wrong_origins[wrong] + wrong_layout[term]
            )
            weight = load(weights, term * DEPTH, DEPTH)
            if measured:
                store(weights, term * DEPTH, weight + difference * step)
            else:
                lead, energy = lead + weight * difference, energy + difference * difference
        if total(lead) >= margin or total(energy) < 0.1:
            return False
        step = min((margin - total(lead)) / total(energy), _LARGEST_STEP)
    return True


@lean_kernel
def _blend_cells(template: Floats, cells: Shorts, origins: Ints, layout: Ints, box: int, rate: float) -> None:
    for term in range(len(layout)):
        old = load(template, term * DEPTH, DEPTH)
        # The addition keeps a channel that stays at zero from decaying into slow denormals.
        store(template, term * DEPTH, old + (_cell(cells, origins[box] + layout[term]) + 1e-9 - old) * rate)


@lean_kernel
def _blend(values: Floats, others: Floats, rate: float) -> None:
    for at in range(0, len(values), DEPTH):
        old = load(values, at, DEPTH)
        store(values, at, old + (load(others, at, DEPTH) - old) * rate)
