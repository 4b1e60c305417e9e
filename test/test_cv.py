import cv2
import pytest

from fit_tracking import Box
from fit_tracking.cv import TrackerFIT_create


@pytest.mark.parametrize("settings", [{}, {"name": "sfct", "theta": 10, "scale_rate": 0.2}])
def test_a_loop_written_for_opencv(scene, clip, settings):
    tracker = TrackerFIT_create(**settings)
    assert tracker.init(clip[0][0], tuple(map(round, clip[0][1]))) is None
    for image, truth in clip[1:]:
        ok, box = tracker.update(image)
        assert ok is True
        assert list(map(type, box)) == [int] * 4
        assert Box(*box).iou(truth) > 0.55
        assert tracker.getTrackingScore() >= 0.5
    assert cv2.rectangle(0 * image, box, (0, 255, 0)).any()
    ok, box = [tracker.update(scene.background) for _ in range(5)][-1]
    assert ok is False
    assert tracker.getTrackingScore() < 0.5


def test_a_bad_option_is_refused():
    with pytest.raises(ValueError, match="speed does not apply"):
        TrackerFIT_create(speed=3)
