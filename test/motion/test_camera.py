import numpy as np
import pytest

from fit_tracking.frames.frame import Frame
from fit_tracking.motion.camera import Thumbnail


def shift(before, after):
    return Thumbnail(Frame(after)).shift_since(Thumbnail(Frame(before)))


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (7, 0), (-30, 12), (20, -20)])
@pytest.mark.parametrize("exposure", [1, 0.5])
def test_a_pan_is_measured(scene, dx, dy, exposure):
    before = scene.background[40:440, 50:590]
    after = (exposure * scene.background[40 - dy : 440 - dy, 50 - dx : 590 - dx]).astype(np.uint8)
    assert shift(before, after) == pytest.approx((dx, dy), abs=4)


def test_nothing_moves_in_a_still_picture_across_a_cut_or_in_a_tiny_frame(scene):
    picture = scene.background
    noise = np.random.default_rng(0).integers(0, 256, picture.shape, np.uint8)
    assert shift(picture, picture) == shift(picture, noise) == shift(0 * picture, picture) == (0, 0)
    assert shift(picture[:9, :9], picture[2:11, :9]) == (0, 0)
