"""The best one-to-one pairing of two sets, by the Hungarian method."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fit_tracking.box import Box

Matrix = NDArray[np.float64]


def intersections(rows: Sequence[Box], columns: Sequence[Box]) -> Matrix:
    """The area that every box of `rows` shares with every box of `columns`."""
    a, b = np.array(rows, float).reshape(-1, 1, 4), np.array(columns, float).reshape(1, -1, 4)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    areas: Matrix = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)
    return areas


def ious(rows: Sequence[Box], columns: Sequence[Box]) -> Matrix:
    """The same as IoU, which is 0 for a box with no area."""
    shared = intersections(rows, columns)
    unions = np.add.outer([box.area for box in rows], [box.area for box in columns]) - shared
    overlaps: Matrix = shared / np.maximum(unions, 1e-9)
    return overlaps


def assign(gains: Matrix) -> list[tuple[int, int]]:
    """The (row, column) pairs with the largest sum, no two in a row or column. Only gains above 0 pair."""
    gains = np.where(gains > 0, gains, 0.0)
    rows, columns = np.flatnonzero(gains.any(axis=1)), np.flatnonzero(gains.any(axis=0))
    # Columns of zeros let any row stay single.
    costs = np.zeros((len(rows), max(len(rows), len(columns))))
    costs[:, : len(columns)] = -gains[np.ix_(rows, columns)]
    pairs = [(row, column) for column, row in enumerate(_owners(costs)) if row >= 0 and costs[row, column]]
    return sorted((int(rows[row]), int(columns[column])) for row, column in pairs)


def _owners(costs: Matrix) -> list[int]:
    """Each column's row, or -1. Rows join one by one, along the cheapest path that ends at a free column."""
    count = costs.shape[1]
    owners = [-1] * count
    row_prices, column_prices = np.zeros(len(costs)), np.zeros(count)
    for new_row in range(len(costs)):
        distances, before, reached = np.full(count, np.inf), np.full(count, -1), np.zeros(count, bool)
        row, column, distance = new_row, -1, 0.0
        while row >= 0:
            through_row = distance + costs[row] - row_prices[row] - column_prices
            shorter = (through_row < distances) & ~reached
            distances[shorter], before[shorter] = through_row[shorter], column
            column = int(np.where(reached, np.inf, distances).argmin())
            row, distance, reached[column] = owners[column], distances[column], True
        row_prices[new_row] += distance
        for each in np.flatnonzero(reached):
            column_prices[each] -= distance - distances[each]
            if owners[each] >= 0:
                row_prices[owners[each]] += distance - distances[each]
        while column >= 0:
            owners[column] = owners[before[column]] if before[column] >= 0 else new_row
            column = int(before[column])
    return owners
