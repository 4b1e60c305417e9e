import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fit_tracking import Box
from fit_tracking.targets.assignment import assign, ious

GAINS = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=5),
    elements=st.integers(-3, 6) | st.floats(-1, 1),
    fill=st.nothing(),
)


@settings(max_examples=300)
@given(GAINS)
def test_no_pairing_gains_more(gains):
    pairs = assign(gains)
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
    assert all(gains[pair] > 0 for pair in pairs)
    wide = (gains if len(gains) <= gains.shape[1] else gains.T).clip(0)
    orders = itertools.permutations(range(wide.shape[1]), len(wide))
    best = max(sum(wide[pair] for pair in enumerate(order)) for order in orders)
    assert sum(gains[pair] for pair in pairs) == pytest.approx(best)


def test_overlaps_are_those_of_single_boxes():
    boxes = [Box(0, 0, 0, 0), *(Box(*row) for row in np.random.default_rng(0).uniform(1, 50, (8, 4)))]
    np.testing.assert_allclose(ious(boxes, boxes[:5]), [[a.iou(b) for b in boxes[:5]] for a in boxes])
    assert ious([], boxes).shape == (0, 9)
