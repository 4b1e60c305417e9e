"""Attention from each cell of a search crop to the cells of the template."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros
from fit_tracking.compiled.kernel import inline, kernel, variable
from fit_tracking.compiled.lanes import WIDTH, convert, largest, load, store, total, where
from fit_tracking.network.geometry import HEADS, KEY, UNIT
from fit_tracking.network.products import (
    LARGEST,
    PIXELS,
    WEIGHT_BITS,
    add_products,
    five_apart,
    five_of,
    in_reading_order,
    no_sums,
    store_activations,
)

_SIZE = 64
"""Both the template's cells and each cell's channels, so either is one vector."""
_KEYS, _HEAD = KEY * _SIZE, (KEY + _SIZE) * _SIZE
"""Weights of a head's keys, and of those and its values."""
_SHARPNESS, _BIAS, _STRENGTH, _GATE = (HEADS * _SIZE * each for each in range(4))
"""Where a table's [head, lane] factors start. All heads share one gate."""
_ONE = 1 << WEIGHT_BITS
_WHOLE = 1 << 14
"""What a head's shares add up to."""
_LEAST_SQUARE = 1e-4 * UNIT * UNIT
"""Added to a key's or a query's squared length."""


class Cells(NamedTuple):
    """Where each cell lies in the memory, in three maps. They are a multiple of `PIXELS`."""

    features: Ints
    embeddings: Ints
    out: Ints


class Table(NamedTuple):
    """All that `attend` needs of a template."""

    weights: Shorts
    """[head] → its keys, of length 1, and its values in `UNIT`s, each packed as a 1×1 layer is."""
    factors: Floats


class Tables:
    """Makes tables from a template's maps [row, column, channel] in `UNIT`s."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        keys, values = (np.arange(_SIZE * HEADS * each).reshape(_SIZE, HEADS, each) for each in (KEY, _SIZE))
        self._key_order = _by_head(keys.transpose(1, 0, 2))
        self._value_order = _by_head(values.transpose(1, 2, 0))
        self._places = _by_head(np.round(weights["places"] * UNIT).transpose(0, 2, 1)).astype(np.int16)
        self._gate, self._gate_bias = weights["gate.weight"][:, :, 0, 0] / UNIT, weights["gate.bias"]
        sharpness = np.exp(weights["log_sharpness"])
        rows = sharpness / _ONE, weights["place_bias"], weights["strength"] / sharpness * UNIT
        self._factors = np.ravel(np.broadcast_arrays(*rows))

    def first(self, features: Shorts, embeddings: Shorts, values: Shorts) -> Table:
        """Every head reads this template."""
        middle = np.add.reduce(features[2:6, 2:6], (0, 1), np.float32) / 16
        gate = 1 + np.tanh(np.einsum("oi,i", self._gate, middle) + self._gate_bias)
        weights = aligned_zeros((HEADS, _HEAD), np.int16)
        self._fill(weights, slice(None), embeddings, values)
        return Table(weights, np.concatenate([self._factors, gate]))

    def with_recent(self, first: Table, embeddings: Shorts, values: Shorts) -> Table:
        """The last head reads this template instead."""
        weights = aligned_zeros((HEADS, _HEAD), np.int16)
        weights[:] = first.weights
        self._fill(weights, slice(-1, None), embeddings, values)
        return Table(weights, first.factors)

    def _fill(self, weights: Shorts, heads: slice, embeddings: Shorts, values: Shorts) -> None:
        keys = embeddings.reshape(_SIZE, HEADS, KEY).astype(np.float32)
        keys *= _ONE / np.sqrt(np.einsum("chk,chk->ch", keys, keys)[..., None] + _LEAST_SQUARE)
        weights[heads, :_KEYS] = np.rint(keys).take(self._key_order[heads])
        weights[heads, _KEYS:] = values.take(self._value_order[heads]) + self._places[heads]


def _by_head(weights: NDArray[Any]) -> NDArray[Any]:
    """From [head, out, in] to each head's order of reading."""
    return np.array([in_reading_order(each).ravel() for each in weights])


@inline
def _exp(exponents: Any) -> Any:
    """Of numbers up to 0, within 0.00001: a series for a 16th of each, squared four times."""
    small = where(exponents > -16, exponents, -16) * (1 / 16)
    power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24))))
    for _ in range(4):
        power = power * power
    return power


@inline
def _weigh(inputs: Shorts, cells: Any, first: int, count: int, weights: Shorts, sums: Ints) -> None:
    """Fill `sums[cell, lane]` for five cells."""
    for lane in range(0, _SIZE, WIDTH):
        five = add_products(no_sums(), inputs, cells, first, count, weights, lane * count)
        for cell in range(PIXELS):
            store(sums, cell * _SIZE + lane, five[cell])


@kernel
def attend(
    weights: Shorts, factors: Floats, features: Ints, embeddings: Ints, out: Ints, memory: Shorts
) -> None:
    """A cell becomes its gated features, plus each head's share of the values and its strength."""
    shares, sums = np.empty(PIXELS * _SIZE, np.int16), np.empty(PIXELS * _SIZE, np.int32)
    found, size = np.empty(PIXELS * _SIZE, np.float32), variable(_SIZE)
    for first in range(0, len(out), PIXELS):
        queries = five_of(embeddings, first, variable(1))
        for cell in range(PIXELS):
            own = convert(load(memory, features[first + cell], _SIZE), np.float32)
            store(found, cell * _SIZE, own * load(factors, _GATE, _SIZE))
        for head in range(HEADS):
            _weigh(memory, queries, head * KEY, variable(KEY), weights[head], sums)
            for cell in range(PIXELS):
                at, own = cell * _SIZE, head * _SIZE
                query = convert(load(memory, embeddings[first + cell] + head * KEY, KEY), np.float32)
                gain = factors[_SHARPNESS + own] / np.sqrt(total(query * query) + np.float32(_LEAST_SQUARE))
                logits = convert(load(sums, at, _SIZE), np.float32) * gain + load(factors, _BIAS + own, _SIZE)
                powers = _exp(logits - largest(logits))
                share = np.float32(1) / total(powers)
                store(shares, at, convert(convert(powers * (share * _WHOLE) + 0.5, np.int32), np.int16))
                strength = load(factors, _STRENGTH + own, _SIZE) * (total(powers * logits) * share)
                store(found, at, load(found, at, _SIZE) + strength)
            _weigh(shares, five_apart(size), variable(0), size, weights[head, _KEYS:], sums)
            for at in range(0, len(sums), _SIZE):
                values = convert(load(sums, at, _SIZE), np.float32) * (1 / _WHOLE)
                store(found, at, load(found, at, _SIZE) + values)
        for cell in range(PIXELS):
            whole = convert(load(found, cell * _SIZE, _SIZE), np.int32)
            store_activations(memory, out[first + cell], whole, -LARGEST)
