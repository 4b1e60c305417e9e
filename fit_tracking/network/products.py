"""The inner loop of every layer: five pixels' int16 inputs times the weights of 16 outputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, round_up
from fit_tracking.compiled.kernel import inline
from fit_tracking.compiled.lanes import (
    WIDTH,
    add_pair_products,
    convert,
    load,
    repeat_pair,
    store,
    where,
    zeros,
)

PIXELS = 5
"""Their sums, the weights and one input fill the sixteen registers of AVX2."""
WEIGHT_BITS = 12
"""After the point. Weights then reach ±8, and a sum ±2,048."""
LARGEST = (1 << 15) - 1


def in_reading_order(weights: NDArray[Any]) -> NDArray[Any]:
    """From [out, in] to [block of 16 outputs, pair of inputs, output in the block, input in the pair]."""
    return weights.reshape(len(weights) // WIDTH, WIDTH, -1, 2).transpose(0, 2, 1, 3)


def pack_weights(weights: Floats) -> Shorts:
    """From [out, in, y, x] to what `add_products` reads."""
    ordered = in_reading_order(weights.transpose(0, 2, 3, 1)).ravel()
    packed: Shorts = np.round(ordered * (1 << WEIGHT_BITS)).clip(-LARGEST, LARGEST).astype(np.int16)
    return packed


def cells_in_fives(rows: int, columns: int) -> Ints:
    """The rows and the columns of a map's cells. The last cell is repeated to fill the last five."""
    cells = np.minimum(np.arange(round_up(rows * columns, PIXELS)), rows * columns - 1)
    return np.array(np.divmod(cells, columns), np.int32)


@inline
def five_of(positions: Ints, first: int, step: int) -> Any:
    """Five pixels' positions from a list, where they are `step` apart."""
    each = positions.flat
    a, b, c = each[first], each[first + step], each[first + 2 * step]
    return (
        np.intp(a),
        np.intp(b),
        np.intp(c),
        np.intp(each[first + 3 * step]),
        np.intp(each[first + 4 * step]),
    )


@inline
def five_apart(step: int) -> Any:
    """The positions of five pixels that lie side by side."""
    return 0 * step, step, 2 * step, 3 * step, 4 * step


@inline
def no_sums() -> Any:
    """What `add_products` starts from."""
    nothing = zeros(np.int32, WIDTH)
    return nothing, nothing, nothing, nothing, nothing


@inline
def add_products(
    sums: Any, inputs: Shorts, pixels: Any, first: int, count: int, weights: Shorts, at: int
) -> Any:
    """To each of five sums, add `count` inputs from its pixel's position + `first`, times `weights[at:]`."""
    (sum_a, sum_b, sum_c, sum_d, sum_e), (a, b, c, d, e) = sums, pixels
    for tap in range(first, first + count, 2):
        weight = load(weights, at, 32)
        at += 2 * WIDTH
        sum_a = add_pair_products(sum_a, repeat_pair(inputs, a + tap), weight)
        sum_b = add_pair_products(sum_b, repeat_pair(inputs, b + tap), weight)
        sum_c = add_pair_products(sum_c, repeat_pair(inputs, c + tap), weight)
        sum_d = add_pair_products(sum_d, repeat_pair(inputs, d + tap), weight)
        sum_e = add_pair_products(sum_e, repeat_pair(inputs, e + tap), weight)
    return sum_a, sum_b, sum_c, sum_d, sum_e


@inline
def store_activations(memory: Shorts, position: Any, values: Any, least: int) -> None:
    """Clip to between `least` and int16's largest, and store."""
    values = where(values > least, values, least)
    store(memory, position, convert(where(values < LARGEST, values, LARGEST), np.int16))
