"""Attention from each cell of a search crop to the cells of the template."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros
from fit_tracking.compiled.kernel import inline, kernel
from fit_tracking.compiled.lanes import convert, largest, load, store, total, where, zeros
from fit_tracking.network.convolution import store_activations
from fit_tracking.network.geometry import HEADS, KEY, UNIT

_SIZE = 64
"""Both the template's cells and each cell's channels, so every row below is one vector."""
_BIAS, _VALUES, _STRENGTH, _GATE = KEY, KEY + 1, KEY + 1 + _SIZE, KEY + 2 + _SIZE
"""Rows of a head's table, after those of its keys."""
_LEAST_SQUARE = 1e-4 * UNIT * UNIT
"""Added to a key's or a query's squared length."""


class Cells(NamedTuple):
    """Where each cell lies in the memory, in three maps."""

    features: Ints
    embeddings: Ints
    out: Ints


class Tables:
    """Makes all that `attend` needs of a template, from its maps [row, column, channel] in `UNIT`s."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._sharpness = np.exp(weights["log_sharpness"])
        self._places = weights["places"] * UNIT
        self._gate, self._gate_bias = weights["gate.weight"][:, :, 0, 0] / UNIT, weights["gate.bias"]
        self._constant = np.zeros((HEADS, _GATE + 1, _SIZE), np.float32)
        self._constant[:, _BIAS] = weights["place_bias"][:, 0]
        self._constant[:, _STRENGTH] = (weights["strength"] / self._sharpness)[:, 0] * UNIT

    def first(self, features: Shorts, embeddings: Shorts, values: Shorts) -> Floats:
        """Every head reads this template."""
        table = self._filled(self._constant, slice(None), embeddings, values)
        middle = features[2:6, 2:6].mean(axis=(0, 1))
        table[0, _GATE] = 1 + np.tanh(np.einsum("oi,i", self._gate, middle) + self._gate_bias)
        return table

    def with_recent(self, first: Floats, embeddings: Shorts, values: Shorts) -> Floats:
        """The last head reads this template instead."""
        return self._filled(first, slice(-1, None), embeddings, values)

    def _filled(self, before: Floats, heads: slice, embeddings: Shorts, values: Shorts) -> Floats:
        table = aligned_zeros(before.shape, np.float32)
        table[:] = before
        keys = embeddings.reshape(_SIZE, HEADS, KEY)[:, heads].transpose(1, 2, 0).astype(np.float32)
        lengths = np.sqrt(np.square(keys).sum(axis=1, keepdims=True) + _LEAST_SQUARE)
        table[heads, :KEY] = keys * (self._sharpness[heads] / lengths)
        own_values = values.reshape(_SIZE, HEADS, _SIZE)[:, heads].transpose(1, 0, 2)
        table[heads, _VALUES:_STRENGTH] = own_values + self._places[heads]
        return table


@inline
def _exp(exponents: Any) -> Any:
    """Of numbers up to 0, within 0.01%: a series for a 64th of each, squared six times."""
    small = where(exponents > -16, exponents, -16) * (1 / 64)
    power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24))))
    for _ in range(6):
        power = power * power
    return power


@inline
def _weighted_rows(table: Floats, first: int, weights: Floats, count: int) -> Any:
    sums = zeros(np.float32, _SIZE)
    for row in range(count):
        sums += load(table, first + row * _SIZE, _SIZE) * weights[row]
    return sums


@kernel
def attend(table: Floats, features: Ints, embeddings: Ints, out: Ints, memory: Shorts) -> None:
    """One head at a time, so that its table stays in the first cache."""
    numbers = np.empty(_SIZE, np.float32)
    for head in range(HEADS):
        start = head * table.shape[1] * _SIZE
        for cell in range(len(out)):
            query = convert(load(memory, embeddings[cell] + head * KEY, KEY), np.float32)
            store(numbers, 0, query * (1 / np.sqrt(total(query * query) + _LEAST_SQUARE)))
            logits = _weighted_rows(table, start, numbers, KEY) + load(table, start + _BIAS * _SIZE, _SIZE)
            shares = _exp(logits - largest(logits))
            shares = shares * (1 / total(shares))
            store(numbers, 0, shares)
            strength = total(shares * logits)
            found = _weighted_rows(table, start + _VALUES * _SIZE, numbers, _SIZE)
            found += load(table, start + _STRENGTH * _SIZE, _SIZE) * strength
            if head:
                found += convert(load(memory, out[cell], _SIZE), np.float32)
            else:
                found += convert(load(memory, features[cell], _SIZE), np.float32) * load(
                    table, _GATE * _SIZE, _SIZE
                )
            store_activations(memory, out[cell], convert(found, np.int32))
