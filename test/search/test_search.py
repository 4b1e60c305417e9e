import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fit_tracking.features.haar import PLANES, Integral, Projection
from fit_tracking.features.hog import UNIT
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.search.bayes import Classifier, best_box
from fit_tracking.search.cells import Boxes, Filter
from fit_tracking.search.fit import Rule, box_table

exact_rules = st.builds(Rule.of, st.floats(1e-3, 1), st.floats(0.02, 1), st.booleans())
EXHAUSTIVE = Rule.of(0, 1)


def problem(seed, clear=0.1):
    """Random cells up to their limits, a filter, and each box's score in floats."""
    rng = np.random.default_rng(seed)
    cells = rng.choice([0, 0.1, 0.4], (14, 16, 32)) * (seed % 7 > 0)
    cells[..., 27:] = rng.choice([-0.7, 0, 0.7], (14, 16, 5)) * (seed % 7 > 0) * (seed % 3 > 0)
    weights = rng.normal(0, 0.02, (4, 5, 32)) * rng.random((4, 5, 1)) ** 2
    weights += clear * (cells[3:7, 6:11] - cells.mean(axis=(0, 1)))
    grid = np.arange(14 * 16).reshape(14, 16)
    boxes = Boxes((cells * UNIT).round().astype(np.int16).ravel(), grid[:11, :12], grid[:4, :5])
    boxes.starts[:] = -rng.random((11, 12)) * (seed % 3)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (4, 5, 32))[:, :, 0]
    scores = (windows * weights).sum(axis=(2, 3, 4)) + boxes.starts
    return boxes, Filter(weights.reshape(20, 32).astype(np.float32)), scores


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.1]), exact_rules)
def test_theta_up_to_one_gives_the_exhaustive_box(seed, clear, rule):
    boxes, model, scores = problem(seed, clear)
    whole, pruned = boxes.best(model, EXHAUSTIVE), boxes.best(model, rule)
    assert pruned[:4] == whole[:4]
    assert pruned.terms <= whole.terms == 11 * 12 * 20
    assert whole.score == pytest.approx(scores.max(), abs=0.01)


@given(st.integers(0, 10**6), exact_rules, st.floats(-1, 1))
def test_every_box_above_a_floor_is_found(seed, rule, floor):
    boxes, model, scores = problem(seed)
    found, values = boxes.above(model, rule, floor)
    assert found.tolist() == boxes.above(model, EXHAUSTIVE, floor)[0].tolist()
    assert set(np.flatnonzero(scores > floor + 0.01)) <= set(found)
    np.testing.assert_allclose(values, scores.ravel()[found], atol=0.01)


@pytest.mark.parametrize("published", [False, True])
def test_a_higher_theta_sums_fewer_terms_and_keeps_a_clear_winner(published):
    boxes, model, _ = problem(3, clear=0.3)
    peaks = [boxes.best(model, Rule.of(theta, 0.1, published)) for theta in (0, 1, 10, 1e30)]
    assert {peak.box for peak in peaks} == {3 * 12 + 6}
    assert peaks[0].terms > peaks[1].terms > peaks[2].terms >= peaks[3].terms
    assert peaks[3].terms < 0.15 * peaks[0].terms


def test_boxes_can_be_left_out_or_fall_below_the_floor():
    boxes, model, scores = problem(1)
    assert boxes.best(model, EXHAUSTIVE, floor=scores.max() + 1).box == -1
    boxes.starts[3, 6], scores[3, 6] = -math.inf, -math.inf
    assert boxes.best(model, EXHAUSTIVE).box == scores.argmax()


@settings(max_examples=100)
@given(st.integers(0, 10**6), exact_rules, st.sampled_from([1, PLANES]), st.sampled_from([1.0, 3.0, 50.0]))
def test_theta_up_to_one_gives_the_exhaustive_naive_bayes_window(seed, rule, planes, limit):
    rng = np.random.default_rng(seed)
    projection, patch = Projection(20, 12, 14, 0.6), Patch(34, 36)
    integral, model = Integral(patch), Classifier(projection, planes, limit)
    offsets, moves = projection.offsets(integral.stride), np.argwhere(np.ones((21, 21))).astype(np.int32) - 10
    picture = rng.integers(0, 1 + seed % 5 * 60, (12, 12, 3), np.uint8)
    for shift in (0, rng.normal()):
        patch.sample(Frame(picture), 6 + shift, 6.0, 0.3, 0.3)
        integral.compute()
        if not shift:
            model.learn(integral.sums, offsets, 10, 10, 20, moves[219:222].copy(), moves[::7].copy(), 1.0)

    def search(rule):
        work = np.zeros(len(moves), np.int32), box_table(len(moves)), model.plans[rule.shares]
        return best_box(
            integral.sums, offsets, moves, 10, 10, 20, 10, 0.01, *work, rule.doubt, rule.slack, *model.arrays
        )

    assert search(rule)[:3] == search(EXHAUSTIVE)[:3]
    assert search(rule)[3] <= search(EXHAUSTIVE)[3] == 441 * 20
