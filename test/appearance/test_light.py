import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fit_tracking.appearance.light import Light
from fit_tracking.frames.frame import Frame

MIXES = [np.eye(3), np.eye(3) * 2.5, np.eye(3) * 0.3, np.diag([1.15, 0.85, 1.3]), np.full((3, 3), 1 / 3)]


def scene(seed, size=(320, 240)):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8), size)


@pytest.mark.parametrize("mix", MIXES)
@given(st.integers(0, 99))
def test_a_picture_is_shown_in_the_light_of_a_frame_that_has_moved(mix, seed):
    before = scene(seed)
    after = cv2.transform(np.roll(before, (9, 14), (0, 1)), mix)
    part = before[100:160, 100:160].copy()
    relit = Light(Frame(before)).changed_to(Light(Frame(after)), part)
    assert cv2.absdiff(relit, cv2.transform(part, mix)).mean() < 10


@pytest.mark.parametrize("other", [scene(1, (3, 2)), scene(1)[:, :, :1], np.zeros((9, 9, 3), np.uint8)])
def test_any_two_frames_give_a_picture(other):
    lights, part = (Light(Frame(scene(0))), Light(Frame(other))), scene(2, (20, 20))
    for before, after in lights, lights[::-1]:
        relit = before.changed_to(after, part)
        assert (relit.shape, relit.dtype) == (part.shape, part.dtype)
