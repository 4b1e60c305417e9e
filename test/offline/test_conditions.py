"""Each variant's labels stay on what its pictures show."""

import cv2
import numpy as np
import pytest

from fit_tracking import Box
from fit_tracking.offline.scoring.clips import make_clip
from fit_tracking.offline.scoring.conditions import CONDITIONS
from fit_tracking.offline.scoring.datasets import find_sequences

BACKGROUND = (20, 40, 60)


@pytest.fixture(scope="module")
def ellipse(tmp_path_factory):
    """A white ellipse drifts right for 130 frames, of which two have no label."""
    folder, rows = tmp_path_factory.mktemp("ellipse"), []
    for number in range(130):
        image, x = np.full((120, 240, 3), BACKGROUND, np.uint8), 50 + number // 4
        cv2.ellipse(image, (x, 60), (15, 9), 0, 0, 360, (255, 255, 255), cv2.FILLED)
        cv2.imwrite(str(folder / f"{number}.png"), image)
        rows.append("nan,nan,nan,nan" if number in (25, 26) else f"{x - 15},51,31,19")
    (folder / "groundtruth.txt").write_text("\n".join(rows))
    return find_sequences(folder)[0]


@pytest.mark.parametrize("variant", ["grey", *CONDITIONS])
def test_the_label_is_where_the_picture_has_the_target(ellipse, variant):
    clip = make_clip(ellipse, variant)
    assert len(clip.truth) == {"grey": 130, "low_rate": 22}.get(variant, 120)
    assert clip.first_box == tuple(clip.truth[0])
    for image, box, absent in zip(clip.images, clip.truth, clip.absent, strict=True):
        white = (image[:, :240].min(axis=2) > 128).astype(np.uint8)
        assert absent == (not white.any())
        if not np.isnan(box).any():
            np.testing.assert_allclose(
                cv2.boundingRect(white), Box(*box).intersection(Box(0, 0, *white.shape[::-1])), atol=2.5
            )


@pytest.mark.parametrize(
    ("variant", "colour"),
    [
        ("exposure", (50, 100, 150)),
        ("white_balance", (17, 40, 69)),
        ("colour_cast", (23, 34, 78)),
        ("night_mode", (44, 44, 44)),
    ],
)
def test_the_light_changes_on_frame_30(ellipse, variant, colour):
    corners = [tuple(image[0, 0]) for image in make_clip(ellipse, variant).images]
    assert corners == [BACKGROUND] * 30 + [colour] * 90


def test_the_camera_moves_as_documented(ellipse):
    np.testing.assert_allclose(make_clip(ellipse, "roll").truth[50, 2:], (19, 31))
    np.testing.assert_allclose(make_clip(ellipse, "zoom").truth[50], (120 - 46.5, 60 - 28.5, 93, 57))
    assert np.flatnonzero(make_clip(ellipse, "look_alike").absent).tolist() == list(range(50, 90))
    assert make_clip(ellipse, "turn_away").absent[40:76].all()
    assert np.isnan(make_clip(ellipse, "roll").truth[25]).all()
    assert tuple(next(make_clip(ellipse, "grey").images)[0, 0]) == (44, 44, 44)
