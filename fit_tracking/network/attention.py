"""Attention from each cell of a search crop to the cells of the template."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fit_tracking.compiled.arrays import Floats, Ints, Shorts, aligned_zeros
from fit_tracking.compiled.kernel import inline, kernel
from fit_tracking.compiled.lanes import convert, largest, load, store, total, where, zeros
from fit_tracking.network.convolution import store_activations
from fit_tracking.network.geometry import HEADS, UNIT

_SIZE = 64
"""Both the template's cells and each cell's channels, so every row below is one vector."""
_KEY = _SIZE // HEADS
_BIAS, _VALUES, _STRENGTH, _GATE = _KEY, _KEY + 1, _KEY + 1 + _SIZE, _KEY + 2 + _SIZE
"""Rows of a head's table, after those of its keys."""


class Cells(NamedTuple):
    """Where each cell lies in the memory, in three maps."""

    features: Ints
    embeddings: Ints
    out: Ints


def attention_table(features: Floats, embeddings: Floats, weights: Mapping[str, Floats]) -> Floats:
    """All that `attend` needs of a template, from its maps [row, column, channel]."""

    def linear(name: str, inputs: Floats) -> Any:
        return (
            np.einsum("...i,oi->...o", inputs, weights[f"{name}.weight"][:, :, 0, 0])
            + weights[f"{name}.bias"]
        )

    keys = embeddings.reshape(_SIZE, HEADS, _KEY).transpose(1, 2, 0)
    sharpness = np.exp(weights["log_sharpness"])
    values = linear("values", features).reshape(_SIZE, HEADS, _SIZE).transpose(1, 0, 2)
    table = aligned_zeros((HEADS, _GATE + 1, _SIZE), np.float32)
    table[:, :_KEY] = keys * sharpness / np.sqrt(np.square(keys).sum(axis=1, keepdims=True) + 1e-4)
    table[:, _BIAS] = weights["place_bias"][:, 0]
    table[:, _VALUES:_STRENGTH] = (values + weights["places"]) * UNIT
    table[:, _STRENGTH] = (weights["strength"] / sharpness)[:, 0] * UNIT
    table[0, _GATE] = 1 + np.tanh(linear("gate", features[2:6, 2:6].mean(axis=(0, 1))))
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
            query = convert(load(memory, embeddings[cell] + head * _KEY, _KEY), np.float32)
            store(numbers, 0, query * (1 / np.sqrt(total(query * query) + 1e-4 * UNIT * UNIT)))
            logits = _weighted_rows(table, start, numbers, _KEY) + load(table, start + _BIAS * _SIZE, _SIZE)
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
