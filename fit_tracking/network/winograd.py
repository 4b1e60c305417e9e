"""Winograd's F(2×2, 3×3): a tile of 2×2 outputs from 16 products, not 36 (Lavin and Gray, 2016).

A tile's 4×4 inputs d and a filter g become BᵀdB and GgGᵀ. Aᵀ(their product, place by place)A is the output.
Place (1, 1) is the sum of four inputs, so it is halved to fit int16. Inputs may then reach 64, or ±32 if they
have both signs. Larger ones saturate.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts
from fit_tracking.compiled.kernel import inline, variable
from fit_tracking.compiled.lanes import WIDTH, add_saturated, load, store, subtract_saturated

SIDE, PLACES = 4, 16
"""Of a transformed tile or filter."""

_G = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)


def transform_weights(weights: Floats) -> Floats:
    """From [out, in, 3, 3] to [out, in, 4, 4]."""
    transformed: Floats = _G @ weights @ _G.T
    transformed[:, :, 1, 1] *= 2
    return transformed


@inline
def _four(values: Any, at: int, step: int) -> Any:
    a, b = load(values, at, WIDTH), load(values, at + step, WIDTH)
    return a, b, load(values, at + 2 * step, WIDTH), load(values, at + 3 * step, WIDTH)


@inline
def _times_b(a: Any, b: Any, c: Any, d: Any) -> Any:
    return subtract_saturated(a, c), add_saturated(b, c), subtract_saturated(c, b), subtract_saturated(b, d)


@inline
def transform_inputs(
    memory: Shorts, corner: int, channels: int, row_length: int, out: Shorts, first: int
) -> None:
    """Fill `out[first:]` with one tile's [place, channel]."""
    for channel in range(0, channels, WIDTH):
        at = corner + channel
        a, b = _times_b(*_four(memory, at, channels)), _times_b(*_four(memory, at + row_length, channels))
        c = _times_b(*_four(memory, at + 2 * row_length, channels))
        d = _times_b(*_four(memory, at + 3 * row_length, channels))
        for x in range(4):
            for y, values in enumerate(_times_b(a[x], b[x], c[x], d[x])):
                store(out, first + (4 * y + x) * channels + channel, values)
        # One half is rounded down and the other up, which leaves no bias.
        store(out, first + 5 * channels + channel, (b[1] >> 1) + (c[1] - (c[1] >> 1)))


@inline
def _times_a(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a + b + c, b - c - d


@inline
def transform_outputs(sums: Ints, first: int) -> Any:
    """From one tile's [place, output] at `sums[first:]` to its four pixels' sums, in reading order."""
    step = variable(WIDTH)
    a, b = _times_a(*_four(sums, first, step)), _times_a(*_four(sums, first + 4 * step, step))
    c, d = _times_a(*_four(sums, first + 8 * step, step)), _times_a(*_four(sums, first + 12 * step, step))
    left, right = _times_a(a[0], b[0], c[0], d[0]), _times_a(a[1], b[1], c[1], d[1])
    return left[0], right[0], left[1], right[1]
