"""Rendered scenes with a camera's noise. Each ends far from where it starts, so a still box fails."""

import functools

import cv2
import numpy as np
import pytest

from fit_tracking import Box, create_tracker
from fit_tracking.appearance.base import Refiner
from fit_tracking.frames.frame import Frame
from fit_tracking.tracking.methods import FitSpot
from fit_tracking.tracking.step import Allowance, Step

START = Box(60, 200, 50, 60)
HURRIED = Allowance(hurried=True)

each_appearance = pytest.mark.parametrize("name", ["fit_spot", "sfct"])


@functools.cache
def sprite(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (6, 5, 3), np.uint8), (50, 60))


@pytest.fixture(scope="module")
def draw(scene):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 4, (520, 640, 3)).astype(np.int16)

    def draw(*boxes, looks=None, pan=0):
        image = np.roll(scene.background, pan, axis=1)
        for box, look in zip(boxes, looks or [sprite(1)] * len(boxes), strict=True):
            x, y, w, h = map(round, box)
            image[y : y + h, x : x + w] = cv2.resize(look, (w, h))
        return cv2.add(image, noise[rng.integers(40) :][:480], dtype=cv2.CV_8U)

    return draw


def started(draw, name="fit_spot", theta=1):
    tracker = create_tracker(name, theta)
    tracker.init(draw(START), START, 0.0)
    return tracker


def assert_on(result, box, overlap=0.7):
    assert START.iou(box) < 0.3
    assert result.state == "tracking"
    assert result.box.iou(box) > overlap


@each_appearance
@pytest.mark.parametrize("theta", [1, 10])
def test_a_panning_camera(draw, name, theta):
    tracker = started(draw, name, theta)
    for frame in range(1, 40):
        pan = round(200 * (1 - np.cos(frame / 13)))
        result = tracker.update(draw(box := START.moved(pan, 0), pan=pan))
        assert result.found
    assert_on(result, box)


def test_a_jerk_of_the_camera_that_the_tracker_is_told_of(draw):
    box = START.moved(400, 0)
    result = started(draw).step(Step(Frame(draw(box, pan=400)), camera_motion=(400, 0)))
    assert_on(result, box, 0.9)
    assert result.velocity == pytest.approx((12000, 0), abs=20)


@each_appearance
def test_a_change_of_shape(draw, name):
    tracker = started(draw, name)
    for frame in range(1, 61):
        box = Box.around(85 + 3 * frame, 230, 50 + frame / 3, 60 - frame / 4)
        result = tracker.update(draw(box))
        assert result.found
    assert_on(result, box, 0.5)


@each_appearance
@pytest.mark.parametrize("rate", [10, 30, 100])
def test_the_velocity_is_in_pixels_a_second(draw, name, rate):
    tracker, velocities = started(draw, name), []
    for stamp in np.arange(1, rate + 1) / rate:
        result = tracker.update(draw(box := START.moved(200 * stamp, -100 * stamp)), stamp)
        velocities.append(result.velocity)
    assert_on(result, box)
    assert np.mean(velocities[rate // 2 :], axis=0) == pytest.approx((200, -100), abs=10)


@each_appearance
def test_dropped_frames_are_bridged_by_the_velocity(draw, name):
    tracker = started(draw, name)
    for frame in [*range(1, 12), 25]:
        result = tracker.update(draw(box := START.moved(16 * frame, 0)), frame / 30)
    assert_on(result, box)


@pytest.mark.parametrize("theta", [1, 10])
def test_a_look_alike_that_passes_close_by(draw, theta):
    tracker = started(draw, theta=theta)
    for frame in range(1, 70):
        box = START.moved(4 * frame, 0)
        result = tracker.update(draw(START.moved(280 - 4 * frame, 45), box))
    assert_on(result, box)


def test_a_target_that_comes_from_far_away_is_known_in_detail(draw):
    far, tracker, blurred = START.grown(0.2), create_tracker(), create_tracker()
    rng = np.random.default_rng(0)
    detail = cv2.resize(
        rng.integers(0, 100, (18, 15, 3), np.uint8), (50, 60), interpolation=cv2.INTER_NEAREST
    )
    look = cv2.add(sprite(1) // 2, detail)

    def shown(box):
        return draw(box, looks=[cv2.resize(look, (round(box.w), round(box.h)), interpolation=cv2.INTER_AREA)])

    for each in (tracker, blurred):
        each.init(shown(far), far)
    for frame in range(1, 81):
        result = tracker.update(image := shown(box := far.grown(5 ** (frame / 80)).moved(frame, 0)))
    assert_on(result, box)
    assert tracker.recognise(image, box) > blurred.recognise(image, box)


@pytest.mark.parametrize("degrees", [90, -90])
def test_the_box_of_a_tall_target_lies_down_as_the_camera_rolls(draw, degrees):
    tall, tracker = Box.around(320, 240, 20, 110), create_tracker()
    tracker.init(draw(tall), tall)
    for frame in range(1, 80):
        matrix = cv2.getRotationMatrix2D(tall.center, degrees * min(frame / 45, 1), 1)
        result = tracker.update(cv2.warpAffine(draw(tall), matrix, (640, 480), borderMode=cv2.BORDER_REFLECT))
    assert result.found
    assert result.box.iou(Box.around(*tall.center, tall.h, tall.w)) > 0.7


@pytest.mark.parametrize("place", [(600, 30), (560, 440), (30, 20)])
def test_a_small_target_that_jumps_across_the_frame_is_followed_within_ten_frames(draw, place):
    small, tracker = Box(300, 240, 16, 20), create_tracker()
    tracker.init(draw(small), small)
    for frame in range(1, 20):
        tracker.update(draw(small.moved(frame, 0)))
    box = Box(*place, small.w, small.h)
    assert [tracker.update(draw(box)) for _ in range(10)][-1].box.iou(box) > 0.5


def test_a_target_behind_another_is_predicted_on_its_course(draw):
    tracker, other, states = started(draw), Box(190, 190, 70, 80), []
    for frame in range(1, 55):
        box = START.moved(5 * frame, 0)
        result = tracker.step(Step(Frame(draw(box, other, looks=[sprite(1), sprite(2)])), others=[other]))
        states.append(result.state)
        if box.intersection(other) == box:
            assert (result.state, result.found, bool(result)) == ("predicted", False, False)
            assert result.score < 0.8
            assert result.box.iou(box) > 0.6
    assert set(states) == {"tracking", "predicted"}
    assert_on(result, box)


@pytest.mark.parametrize("rate", [10, 50])
def test_a_hurried_tracker_follows_then_guesses_for_a_second_then_is_lost(draw, rate):
    tracker = started(draw)
    for frame in range(1, 20):
        result = tracker.step(
            Step(Frame(draw(box := START.moved(3 * frame, 0))), 1 / rate, allowance=HURRIED)
        )
    assert_on(result, box)
    gone = Step(Frame(draw()), 1 / rate, allowance=HURRIED)
    assert [tracker.step(gone).state for _ in range(rate + 2)] == ["predicted"] * rate + ["lost"] * 2
    assert_on(tracker.update(draw(box)), box)


@each_appearance
@pytest.mark.parametrize("seed", [1, 2], ids=["the same look", "a new look"])
def test_a_correction_brings_a_lost_target_back(draw, name, seed):
    tracker, there = started(draw, name), START.moved(400, 100)
    assert [tracker.update(draw()).state for _ in range(35)][-1] == "lost"
    tracker.correct(draw(there, looks=[sprite(seed)]), there)
    for frame in range(1, 15):
        result = tracker.update(draw(box := there.moved(-4 * frame, 0), looks=[sprite(seed)]))
        assert_on(result, box)


@each_appearance
def test_a_correction_mends_a_loose_box(draw, name):
    tracker = create_tracker(name, tighten=False)
    tracker.init(draw(START), START.grown(1.5).moved(8, 0))
    for frame in range(1, 40):
        result = tracker.update(image := draw(box := START.moved(3 * frame, 0)))
        if frame == 15:
            assert result.box.iou(box) < 0.6
            tracker.correct(image, box)
    assert_on(result, box)


def test_a_correction_of_a_box_that_held_mostly_background_forgets_that(draw):
    tracker = create_tracker(tighten=False)
    tracker.init(draw(START), (20, 110, 220, 260))
    tracker.correct(draw(START), START)
    assert [tracker.update(draw(START)) for _ in range(5)][-1].box.iou(START) > 0.8
    assert not any(tracker.update(draw()).found for _ in range(40))
    there = START.moved(400, 120)
    assert_on([tracker.update(draw(there)) for _ in range(30)][-1], there)


def test_a_target_that_stopped_while_hidden_has_no_wild_velocity(draw):
    tracker = started(draw)
    for frame in range(1, 30):
        tracker.update(draw(START.moved(2 * frame, 0)) if frame < 15 else draw())
    results = [tracker.update(draw(box := START.moved(30, 0))) for _ in range(6)]
    assert_on(results[-1], box)
    assert max(abs(each.velocity[0]) for each in results if each.found) < 30


def test_without_detect_loss_a_hurried_tracker_always_says_found(draw):
    tracker = create_tracker(detect_loss=False)
    tracker.init(draw(START), START)
    assert all(tracker.step(Step(Frame(draw()), allowance=HURRIED)).found for _ in range(40))


def test_a_correction_keeps_the_earlier_look(draw):
    """A new tracker on the half-covered target would know only that."""
    covered = draw(START, looks=[np.vstack([sprite(1)[:25], sprite(2)[25:]])])
    corrected, restarted = started(draw), started(draw)
    corrected.correct(covered, START)
    restarted.init(covered, START)
    assert corrected.recognise(draw(START), START) > restarted.recognise(draw(START), START)
    assert corrected.recognise(draw(START), START) > 0.8


class Oracle(Refiner):
    box = Box(90, 180, 80, 30)

    def refine(self, context, appearance, candidate, frames, learn):
        return candidate._replace(box=self.box)


def test_a_refiner_replaces_the_box(draw):
    class Advised(FitSpot):
        def parts(self):
            return super().parts()._replace(refiners=[Oracle()])

    tracker = Advised(FitSpot.presets["default"])
    tracker.init(draw(START), START)
    assert tracker.update(draw(START)).box == Oracle.box
