"""Convolutions in 16-bit integers, on maps that lie side by side in one array."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts
from fit_tracking.compiled.kernel import inline, kernel, variable
from fit_tracking.compiled.lanes import WIDTH, convert, load, store
from fit_tracking.network.geometry import UNIT
from fit_tracking.network.products import (
    LARGEST,
    PIXELS,
    WEIGHT_BITS,
    add_products,
    cells_in_fives,
    five_apart,
    five_of,
    no_sums,
    store_activations,
)
from fit_tracking.network.winograd import PLACES, SIDE, transform_inputs, transform_outputs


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
    """Winograd's `SIDE` marks filters that are transformed."""
    channels: int


def pack_biases(biases: Floats) -> Ints:
    """The half makes the shift back to `UNIT` round to the nearest."""
    packed: Ints = np.round((biases * UNIT + 0.5) * (1 << WEIGHT_BITS)).astype(np.int32)
    return packed


def layer(filters: Filters, source: Map, out: Map, shortcut: Map | None, relu: bool) -> list[int]:
    """One layer of a program for `convolve`: its header, then each pixel's source, shortcut and output.

    The maps' sizes give its stride, which is ½ to enlarge. Winograd's pixels are listed tile by tile.
    """
    tile = 2 if filters.side == SIDE else 1
    corners = tile * cells_in_fives(out.rows // tile, out.columns // tile)
    rows, columns = (corners[:, :, None] + np.indices((tile, tile)).reshape(2, 1, -1)).reshape(2, -1)
    margin = filters.side > 1
    sources = source.positions(*(each * source.rows // out.rows - margin for each in (rows, columns)))
    # A map's first pixel is margin, so it adds nothing.
    added = shortcut.positions(rows, columns) if shortcut else np.full(len(rows), out.start)
    return [
        *filters, source.channels, (source.columns + 2) * source.channels, 0 if relu else -LARGEST, len(rows),
        *np.stack([sources, added, out.positions(rows, columns)], axis=1).ravel().tolist(),
    ]  # fmt: skip


@kernel
def convolve(program: Ints, weights: Shorts, biases: Ints, memory: Shorts) -> None:
    """Run the layers in turn: out = max(weights ∗ source + bias + shortcut, least)."""
    sums = np.empty(PIXELS * PLACES * WIDTH, np.int32)
    while len(program):
        own_weights, own_biases = weights[program[0] :], biases[program[1] :]
        side, channels, depth, row_length, least = program[2], program[3], program[4], program[5], program[6]
        pixels, program = program[8 : 8 + 3 * program[7]], program[8 + 3 * program[7] :]
        if side == SIDE:
            tiles = np.empty(PIXELS * PLACES * depth, np.int16)
            _by_tiles(
                pixels, own_weights, own_biases, channels, depth, row_length, least, memory, tiles, sums
            )
        else:
            _by_pixels(pixels, own_weights, own_biases, channels, depth, row_length, least, memory, side)


@inline
def _by_pixels(
    pixels: Ints, weights: Shorts, biases: Ints, channels: int, depth: int, row_length: int, least: int,
    memory: Shorts, side: int,
) -> None:  # fmt: skip
    run = side * depth
    for channel in range(0, channels, WIDTH):
        for first in range(0, len(pixels), 3 * PIXELS):
            five, sources = no_sums(), five_of(pixels, first, variable(3))
            for row in range(side):
                at = (channel * side + row * WIDTH) * run
                five = add_products(five, memory, sources, row * row_length, run, weights, at)
            bias = load(biases, channel, WIDTH)
            for pixel in range(PIXELS):
                _finish(five[pixel] + bias, least, pixels, first + 3 * pixel, channel, memory)


@inline
def _by_tiles(
    pixels: Ints, weights: Shorts, biases: Ints, channels: int, depth: int, row_length: int, least: int,
    memory: Shorts, tiles: Shorts, sums: Ints,
) -> None:  # fmt: skip
    """Five tiles at a time, in `tiles[tile, place, input]` and then `sums[tile, place, output]`."""
    size = PLACES * depth
    for first in range(0, len(pixels), 12 * PIXELS):
        for tile in range(PIXELS):
            transform_inputs(memory, pixels[first + 12 * tile], depth, row_length, tiles, tile * size)
        for channel in range(0, channels, WIDTH):
            for place in range(PLACES):
                at = channel * size + place * depth * WIDTH
                five = add_products(
                    no_sums(), tiles, five_apart(size), place * depth, variable(depth), weights, at
                )
                for tile in range(PIXELS):
                    store(sums, (tile * PLACES + place) * WIDTH, five[tile])
            bias = load(biases, channel, WIDTH)
            for tile in range(PIXELS):
                four = transform_outputs(sums, tile * PLACES * WIDTH)
                for pixel in range(4):
                    _finish(four[pixel] + bias, least, pixels, first + 12 * tile + 3 * pixel, channel, memory)


@inline
def _finish(sums: Any, least: int, pixels: Ints, at: int, channel: int, memory: Shorts) -> None:
    shortcut = convert(load(memory, pixels.flat[at + 1] + channel, WIDTH), np.int32)
    store_activations(memory, pixels.flat[at + 2] + channel, (sums >> WEIGHT_BITS) + shortcut, least)
