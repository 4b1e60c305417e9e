import pytest

from fit_tracking import Box
from fit_tracking.motion.filter import Motion

START = Box(100, 100, 40, 20)


def moving(rate, seconds):
    motion = Motion(START, 640, 480)
    for frame in range(1, round(rate * seconds) + 1):
        motion.correct(START.moved(60 * frame / rate, -30 * frame / rate), 1 / rate)
    return motion


@pytest.mark.parametrize("rate", [10, 30, 100])
def test_the_velocity_is_learned_as_fast_at_any_rate(rate):
    assert moving(rate, 0.1).velocity == pytest.approx((39.42, -19.71))
    motion = moving(rate, 2)
    assert motion.velocity == pytest.approx((60, -30))
    assert motion.predict(0.2) == pytest.approx(START.moved(132, -66))


def test_neither_growth_nor_the_camera_is_velocity():
    motion = Motion(START, 640, 480)
    motion.shift((30, 5))
    motion.correct(START.moved(30, 5).grown(1.5), 1 / 30)
    assert motion.velocity == (0, 0)


def test_a_course_is_not_extended_over_a_long_gap():
    assert moving(30, 2).predict(60) == pytest.approx(START.moved(150, -75))


@pytest.mark.parametrize(("brake", "distance"), [(False, 60), (True, 4)])
def test_coasting(brake, distance):
    motion = moving(30, 2)
    for _ in range(30):
        motion.coast(1 / 30, brake)
    assert motion.box.x == pytest.approx(220 + distance)


def test_a_new_image_size_scales_the_box_and_the_velocity():
    motion = moving(30, 2)
    motion.resize(320, 480)
    assert (*motion.box, *motion.velocity) == pytest.approx((110, 40, 20, 20, 30, -30))


@pytest.mark.parametrize(
    ("box", "limited"),
    [(START.moved(900, -900), (639, -19, 40, 20)), (START.grown(0.1), START), (START.grown(40), START)],
)
def test_a_box_stays_trackable(box, limited):
    assert Motion(START, 640, 480).limited(box) == pytest.approx(limited)


def test_a_camera_that_turns_away_and_back_brings_the_box_back():
    motion = Motion(box := Box(100, 100, 40, 40), 640, 480)
    for step in [-50] * 10 + [50] * 10:
        motion.shift((step, 0))
        assert motion.box.x + motion.box.w >= 1
    assert motion.box == box
