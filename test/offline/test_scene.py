import numpy as np
import pytest

from fit_tracking.offline.scene import CROSSING, Scene


@pytest.mark.parametrize(
    ("width", "height", "target", "grey"), [(640, 480, 64, False), (320, 240, 8, True), (161, 120, 96, False)]
)
def test_the_box_is_tight_around_what_is_drawn(width, height, target, grey):
    scene = Scene(width, height, target, trunk=0, grey=grey)
    for index in (0, 77, CROSSING, 1000):
        image, box = scene.image(index), scene.box(index)
        assert image.shape == ((height, width) if grey else (height, width, 3))
        rows, columns = np.nonzero(np.atleast_3d(image != scene.background).any(axis=2))
        drawn = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert drawn == pytest.approx((box.x, box.y, box.x + box.w, box.y + box.h), abs=1.5)


def test_the_seed_decides_the_picture():
    first, again, other = (Scene(160, 120, 20, seed).image(5) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_wide_trunk_hides_the_target():
    scene = Scene(320, 240, 32, trunk=2)
    hidden = [index for index in range(CROSSING) if scene.visible(index) < 1e-9]
    assert np.array_equal(scene.image(hidden[len(hidden) // 2]), scene.background)
    assert scene.visible(0) == scene.visible(CROSSING) == 1


def test_a_target_too_large_is_refused():
    with pytest.raises(ValueError, match="does not fit a 320x240"):
        Scene(320, 240, 300)
