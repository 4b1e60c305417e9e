"""Convolutions in 16-bit integers, on maps that lie side by side in one array."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, round_up
from fit_tracking.compiled.kernel import inline, kernel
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
from fit_tracking.network.geometry import UNIT

_WEIGHT_BITS = 12
"""After the point. Weights then reach ±8, and a sum ±2,048."""
_LARGEST = (1 << 15) - 1
_PIXELS_AT_ONCE = 5
"""Their sums, the weights and one input fill the sixteen registers of AVX2."""


class Map(NamedTuple):
    """[row, column, channel], from `start` in the memory, inside a margin of one pixel of zeros."""

    start: int
    rows: int
    columns: int
    channels: int

    @property
    def end(self) -> int:
        """The first position in the memory after this map."""
        return self.start + (self.rows + 2) * (self.columns + 2) * self.channels

    def padded(self, memory: Shorts) -> Shorts:
        """A view of the map with its margin."""
        return memory[self.start : self.end].reshape(self.rows + 2, self.columns + 2, self.channels)

    def inner(self, memory: Shorts) -> Shorts:
        """A view of the map without its margin."""
        return self.padded(memory)[1:-1, 1:-1]

    def positions(self, rows: Any, columns: Any) -> Any:
        """Where these pixels' first channels lie in the memory."""
        return self.start + ((rows + 1) * (self.columns + 2) + columns + 1) * self.channels


class Filters(NamedTuple):
    """Where one layer's weights and biases start among all, and their shape."""

    weights: int
    biases: int
    side: int
    channels: int


def pack_weights(weights: Floats) -> Shorts:
    """From [out, in, y, x] to the order of reading: 16 outputs at a time, each for a pair of inputs."""
    pairs = weights.transpose(0, 2, 3, 1).reshape(len(weights) // WIDTH, WIDTH, -1, 2).transpose(0, 2, 1, 3)
    packed: Shorts = np.round(pairs.ravel() * (1 << _WEIGHT_BITS)).clip(-_LARGEST, _LARGEST).astype(np.int16)
    return packed


def pack_biases(biases: Floats) -> Ints:
    """The half makes the shift back to `UNIT` round to the nearest."""
    packed: Ints = np.round((biases * UNIT + 0.5) * (1 << _WEIGHT_BITS)).astype(np.int32)
    return packed


def layer(filters: Filters, source: Map, out: Map, shortcut: Map | None, relu: bool) -> list[int]:
    """One layer of a program for `convolve`. The maps' sizes give its stride, which is ½ to enlarge."""
    count = round_up(out.rows * out.columns, _PIXELS_AT_ONCE)
    rows, columns = np.divmod(np.minimum(np.arange(count), out.rows * out.columns - 1), out.columns)
    margin = filters.side > 1
    sources = source.positions(*(each * source.rows // out.rows - margin for each in (rows, columns)))
    # A map's first pixel is margin, so it adds nothing.
    added = shortcut.positions(rows, columns) if shortcut else np.full(count, out.start)
    return [
        *filters, filters.side * source.channels, (source.columns + 2) * source.channels,
        0 if relu else -_LARGEST, count,
        *np.stack([sources, added, out.positions(rows, columns)], axis=1).ravel().tolist(),
    ]  # fmt: skip


@kernel
def convolve(program: Ints, weights: Shorts, biases: Ints, memory: Shorts) -> None:
    """Run the layers in turn: out = max(weights ∗ source + bias + shortcut, least)."""
    at = 0
    while at < len(program):
        first_weight, first_bias, side, channels = (
            program[at],
            program[at + 1],
            program[at + 2],
            program[at + 3],
        )
        run, row_length, least, count = program[at + 4], program[at + 5], program[at + 6], program[at + 7]
        first, at = at + 8, at + 8 + 3 * count
        for channel in range(0, channels, WIDTH):
            for pixel in range(first, at, 3 * _PIXELS_AT_ONCE):
                a, b, c = program[pixel], program[pixel + 3], program[pixel + 6]
                d, e = program[pixel + 9], program[pixel + 12]
                sum_a = sum_b = sum_c = sum_d = sum_e = zeros(np.int32, WIDTH)
                next_weight = first_weight + channel * side * run
                for row in range(side):
                    for tap in range(row * row_length, row * row_length + run, 2):
                        weight = load(weights, next_weight, 32)
                        next_weight += 2 * WIDTH
                        sum_a = add_pair_products(sum_a, repeat_pair(memory, a + tap), weight)
                        sum_b = add_pair_products(sum_b, repeat_pair(memory, b + tap), weight)
                        sum_c = add_pair_products(sum_c, repeat_pair(memory, c + tap), weight)
                        sum_d = add_pair_products(sum_d, repeat_pair(memory, d + tap), weight)
                        sum_e = add_pair_products(sum_e, repeat_pair(memory, e + tap), weight)
                bias = load(biases, first_bias + channel, WIDTH)
                _finish(sum_a + bias, least, program, pixel, channel, memory)
                _finish(sum_b + bias, least, program, pixel + 3, channel, memory)
                _finish(sum_c + bias, least, program, pixel + 6, channel, memory)
                _finish(sum_d + bias, least, program, pixel + 9, channel, memory)
                _finish(sum_e + bias, least, program, pixel + 12, channel, memory)


@inline
def _finish(sums: Any, least: int, program: Ints, pixel: int, channel: int, memory: Shorts) -> None:
    values = (sums >> _WEIGHT_BITS) + convert(load(memory, program[pixel + 1] + channel, WIDTH), np.int32)
    store_activations(memory, program[pixel + 2] + channel, values, least)


@inline
def store_activations(memory: Shorts, position: int, values: Any, least: int = -_LARGEST) -> None:
    """Clip to between `least` and int16's largest, and store."""
    values = where(values > least, values, least)
    store(memory, position, convert(where(values < _LARGEST, values, _LARGEST), np.int16))
