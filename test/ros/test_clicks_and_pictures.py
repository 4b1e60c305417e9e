"""Targets that start from a click or a picture."""

import math

import cv2
import numpy as np
import pytest
from fit_tracking.msg import Track, TrackArray
from fit_tracking.srv import FindTarget, InitTargetAt
from geometry_msgs.msg import Point, PointStamped
from rig import message, stamp

from fit_tracking.ros.messages import find_request, header_at, point_request


def pixel(x, y):
    return Point(x=float(x), y=float(y))


def on_target(found, box, id=""):
    return id in found and found[id].iou(box) > 0.5


@pytest.mark.parametrize("at", [stamp(5), 0, 2**60], ids=["frame's stamp", "none", "viewer's clock"])
def test_a_click_starts_the_default_target(start, clip, at):
    node = start()
    clicks = node.publisher("click", PointStamped)
    node.show(*range(30))
    index = 5 if at == stamp(5) else 29
    click = PointStamped(header=header_at(at, "camera"), point=pixel(*clip[index][1].center))
    started = f"started on the frame stamped {stamp(index) / 1e9:.3f}"
    node.stream_until(lambda: started in node.process.log, lambda: clicks.publish(click))
    assert on_target(node.show(30), clip[30][1])


@pytest.mark.parametrize("topic", ["debug_image", "view"])
def test_a_click_on_the_debug_image_does_too(start, clip, topic):
    node = start("-r", f"debug_image:={topic}")
    clicks = node.publisher(f"{topic}_mouse_left", Point)
    node.stream_until(lambda: node.show(0), lambda: clicks.publish(pixel(*clip[0][1].center)))
    assert on_target(node.show(1), clip[1][1])


def test_a_bad_click_is_explained_and_harms_no_target(start, clip):
    node = start()
    clicks = node.publisher("click", PointStamped)
    node.init_target(clip[0][1])
    node.show(0)
    for click, cause in (
        (PointStamped(point=pixel(math.nan, 5)), "(nan, 5) is outside"),
        (PointStamped(point=pixel(700, 5)), "(700, 5) is outside"),
        (PointStamped(header=header_at(0, "map")), "'map' is another camera's"),
        (PointStamped(header=header_at(1)), "older than the history"),
    ):
        assert "a click was ignored: " in node.says(cause, lambda: clicks.publish(click)).message
    assert node.follows(1, 2)


def test_a_point_may_name_its_target_and_is_answered(start, clip):
    node = start()
    request = point_request(clip[0][1].center, "a", class_id="balloon")
    assert "will start" in node.call(InitTargetAt, "init_target_at", request).message
    assert on_target(node.show(0, 1), clip[1][1], "a")
    assert node.answers[-1].detections[0].results[0].hypothesis.class_id == "balloon"
    node.track(node.camera, message(np.zeros_like(clip[0][0]), stamp(2)))
    reply = node.call(InitTargetAt, "init_target_at", point_request((300, 200), "b"))
    assert (reply.success, "nothing in it" in reply.message) == (False, True), reply.message


@pytest.mark.parametrize("whole", [False, True], ids=["cut out", "with a box"])
def test_a_pictures_target_is_lost_until_it_appears(start, scene, clip, whole):
    node = start()
    arrays = node.listen(TrackArray, "tracks")
    x, y, w, h = map(round, clip[0][1].grown(1.3))
    picture = clip[0][0] if whole else cv2.resize(clip[0][0][y : y + h, x : x + w], None, fx=2, fy=2)
    request = find_request(picture, clip[0][1] if whole else None, "a", "balloon")
    assert node.call(FindTarget, "find_target", request).success
    node.stream_until(lambda: len(arrays) > 10, lambda: node.track(node.camera, message(scene.background, 0)))
    assert {(each.tracks[0].id, each.tracks[0].state) for each in arrays} == {("a", Track.LOST)}
    assert on_target(node.show(*range(20, 60)), clip[59][1], "a")


def test_a_bad_picture_is_refused_and_harms_no_target(start, clip):
    node = start()
    node.init_target(clip[0][1])
    cut_short = find_request(clip[0][0])
    cut_short.image.height = 481
    for request, cause in (
        (FindTarget.Request(), "encoding"),
        (cut_short, "640x481"),
        (find_request(np.zeros((90, 90, 3), np.uint8)), "nothing"),
        (find_request(clip[0][0], (700, 0, 50, 50)), "outside"),
        (find_request(clip[0][0], (10, 10, 0, 50)), "at least 4 px"),
        (find_request(clip[0][0], (10, 10, math.nan, math.nan)), "finite"),
    ):
        reply = node.call(FindTarget, "find_target", request)
        assert (reply.success, cause in reply.message) == (False, True), reply.message
    assert node.follows(0, 1)
