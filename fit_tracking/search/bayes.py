"""A Gaussian naive Bayes score of compressive features, learned online and searched by FIT.

One term is one set of boxes: the log ratios of its `PLANES` features, each cut off at ±`limit`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, aligned_zeros
from fit_tracking.compiled.kernel import inline, kernel, lean_kernel, variable
from fit_tracking.compiled.lanes import convert, load, store, total, where, zeros
from fit_tracking.features.haar import MOST_BOXES, PLANES, Projection, box_sum
from fit_tracking.search.fit import (
    CEILING,
    NO_SCORE,
    SPREAD,
    START,
    Plans,
    fit_search,
    load_bounds,
    sort_by_weight,
    terms_summed,
)

UNIT = 1024.0
"""A log ratio of 1 in the search's integers."""
_LEAST_VARIANCE = 4.0
_TERM_SPREAD = 0.25
_MEAN, _VARIANCE = range(2)
_TARGET_MEAN, _TARGET_GAIN, _OTHER_MEAN, _OTHER_GAIN, _CONSTANT = range(5)


class Classifier:
    def __init__(self, projection: Projection, planes: int, limit: float) -> None:
        """Only the first `planes` planes count."""
        terms = len(projection.counts)
        self.features = terms * planes
        self.plans, self._planes = Plans(terms), planes
        self._moments = aligned_zeros((2, 2, terms, PLANES), np.float32)
        self._ratios = aligned_zeros((terms, 5, PLANES), np.float32)
        self._order = np.arange(terms, dtype=np.int32)
        self._bounds = np.zeros((3, terms + 1), np.float32)
        self.arrays: tuple[Any, ...] = (
            projection.counts,
            projection.gains,
            self._ratios,
            self._order,
            self._bounds,
            limit * UNIT,
        )
        """For `best_box`."""

    def learn(
        self,
        sums: Floats,
        offsets: Ints,
        row: int,
        column: int,
        last: int,
        targets: Ints,
        others: Ints,
        rate: float,
    ) -> None:
        """Blend in the windows at these moves from (row, column), but for those outside 0 to `last`."""
        _learn(
            sums, offsets, row, column, last, targets, others, rate, self._planes, self._moments, *self.arrays
        )


@inline
def _log_ratio(features: Any, ratios: Floats, term: int, limit: float) -> Any:
    at = term * 5 * PLANES
    own = features - load(ratios, at + _TARGET_MEAN * PLANES, PLANES)
    other = features - load(ratios, at + _OTHER_MEAN * PLANES, PLANES)
    ratio = load(ratios, at + _CONSTANT * PLANES, PLANES) - own * own * load(
        ratios, at + _TARGET_GAIN * PLANES, PLANES
    )
    ratio += other * other * load(ratios, at + _OTHER_GAIN * PLANES, PLANES)
    ratio = where(ratio < limit, ratio, limit)
    return convert(where(ratio > -limit, ratio, -limit), np.int32)


@inline
def _features(sums: Floats, four: Any, offsets: Ints, gains: Floats, term: int, count: int) -> Any:
    """Of one term in four windows, which share each load of a box's corners."""
    a, b, c, d = four
    of_a = of_b = of_c = of_d = zeros(np.float32, PLANES)
    for box in range(term * MOST_BOXES, term * MOST_BOXES + count):
        gain = gains.flat[box]
        of_a += box_sum(sums, a, offsets, 4 * box) * gain
        of_b += box_sum(sums, b, offsets, 4 * box) * gain
        of_c += box_sum(sums, c, offsets, 4 * box) * gain
        of_d += box_sum(sums, d, offsets, 4 * box) * gain
    return of_a, of_b, of_c, of_d


@inline
def _add_terms(model: Any, boxes: Ints, first: int, last: int, scores: Ints) -> None:
    """The last window fills up the last four."""
    sums, origins, offsets, counts, gains, ratios, order, limit = model
    end = len(boxes) - 1
    for i in range(0, len(boxes), 4):
        a, b = origins[boxes[i]], origins[boxes[min(i + 1, end)]]
        c, d = origins[boxes[min(i + 2, end)]], origins[boxes[min(i + 3, end)]]
        score_a = score_b = score_c = score_d = zeros(np.int32, PLANES)
        for rank in range(first, last):
            term = variable(order[np.uintp(rank)])
            of_a, of_b, of_c, of_d = _features(
                sums, (a, b, c, d), offsets, gains, term, counts[np.uintp(term)]
            )
            score_a += _log_ratio(of_a, ratios, term, limit)
            score_b += _log_ratio(of_b, ratios, term, limit)
            score_c += _log_ratio(of_c, ratios, term, limit)
            score_d += _log_ratio(of_d, ratios, term, limit)
        for j, lanes in enumerate((score_a, score_b, score_c, score_d)):
            if i + j <= end:
                scores[boxes[i + j]] += total(lanes)


_search, _full_sum = fit_search(_add_terms)


@lean_kernel
def best_box(
    sums: Floats, offsets: Ints, moves: Ints, row: int, column: int, last: int, middle: int, prior: float,
    origins: Ints, table: Ints, plan: Ints, doubt: float, slack: float,
    counts: Ints, gains: Floats, ratios: Floats, order: Ints, bounds: Floats, limit: float,
) -> tuple[int, int, float, int, int]:  # fmt: skip
    """The best window at (row, column) + a move, within 0 to `last`, less `prior` a pixel² from `middle`.

    Returns its row, column and score without the prior, the terms summed, and those of an exhaustive search.
    """
    load_bounds(plan, bounds)
    searched = 0
    for box in range(len(moves)):
        y, x = row + moves[box, 0], column + moves[box, 1]
        inside = 0 <= y <= last and 0 <= x <= last
        searched += inside
        origins[box] = (y * sums.shape[1] + x) * PLANES
        cost = min(prior * UNIT * ((y - middle) ** 2 + (x - middle) ** 2), 1 << 28)
        table[START, box] = -int(cost) if inside else NO_SCORE
    model = sums, origins, offsets, counts, gains, ratios, order, np.float32(limit)
    box = _search(model, plan, table, doubt, slack * UNIT, NO_SCORE, False)
    score = _full_sum(model, plan, table, box) / UNIT
    return (
        row + moves[box, 0],
        column + moves[box, 1],
        score,
        terms_summed(plan, table),
        searched * len(order),
    )


@inline
def _blend_moments(
    sums: Floats,
    offsets: Ints,
    origins: Ints,
    count: int,
    gains: Floats,
    term: int,
    rate: float,
    moments: Floats,
) -> None:
    at, variances = term * PLANES, moments[_MEAN].size
    old = load(moments, at, PLANES)
    shift = squares = zeros(np.float32, PLANES)
    end, each = len(origins) - 1, origins.flat
    for i in range(0, len(origins), 4):
        four = each[i], each[min(i + 1, end)], each[min(i + 2, end)], each[min(i + 3, end)]
        for j, features in enumerate(_features(sums, four, offsets, gains, term, count)):
            if i + j <= end:
                change = features - old
                shift, squares = shift + change, squares + change * change
    shift, squares = shift * (rate / len(origins)), squares * (rate / len(origins))
    variance = load(moments, variances + at, PLANES) * (1 - rate) + squares - shift * shift
    store(moments, at, old + shift + 1e-9)
    store(moments, variances + at, where(variance > _LEAST_VARIANCE, variance, _LEAST_VARIANCE))


@kernel
def _learn(
    sums: Floats, offsets: Ints, row: int, column: int, last: int, targets: Ints, others: Ints, rate: float,
    planes: int, moments: Floats,
    counts: Ints, gains: Floats, ratios: Floats, order: Ints, bounds: Floats, limit: float,
) -> None:  # fmt: skip
    for side, moves in enumerate((targets, others)):
        origins, count = np.empty(len(moves), np.int32), 0
        for move in range(len(moves)):
            y, x = row + moves[move, 0], column + moves[move, 1]
            origins[count] = (y * sums.shape[1] + x) * PLANES
            count += 0 <= y <= last and 0 <= x <= last
        for term in range(len(order) if count else 0):
            _blend_moments(sums, offsets, origins[:count], counts[term], gains, term, rate, moments[side])
    separations = bounds[0]
    for term in range(len(order)):
        separations[term] = 0
        for plane in range(planes):
            own, own_variance = moments[0, _MEAN, term, plane], moments[0, _VARIANCE, term, plane]
            other, other_variance = moments[1, _MEAN, term, plane], moments[1, _VARIANCE, term, plane]
            ratios[term, _TARGET_MEAN, plane], ratios[term, _TARGET_GAIN, plane] = (
                own,
                UNIT / 2 / own_variance,
            )
            ratios[term, _OTHER_MEAN, plane], ratios[term, _OTHER_GAIN, plane] = (
                other,
                UNIT / 2 / other_variance,
            )
            ratios[term, _CONSTANT, plane] = UNIT / 2 * math.log(other_variance / own_variance)
            separations[term] += ((own - other) ** 2 + other_variance) / own_variance
    sort_by_weight(order, separations)
    for rank in range(len(order) - 1, -1, -1):
        ceiling = bounds[CEILING, rank + 1]
        for plane in range(planes):
            ceiling += min(_highest_ratio(ratios[order[rank]], plane) + 2, limit)
        bounds[CEILING, rank] = ceiling + 2
        bounds[SPREAD, rank] = _TERM_SPREAD * UNIT * planes * math.sqrt(len(order) - rank)


@inline
def _highest_ratio(ratios: Floats, plane: int) -> float:
    """The parabola's top, if it opens downwards."""
    own, other = ratios[_TARGET_GAIN, plane], ratios[_OTHER_GAIN, plane]
    apart = ratios[_TARGET_MEAN, plane] - ratios[_OTHER_MEAN, plane]
    if own <= 1.01 * other:
        return math.inf
    return float(ratios[_CONSTANT, plane] + own * other / (own - other) * apart**2) * 1.001
