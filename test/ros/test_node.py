import array
import math
import re
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from fit_tracking.srv import InitTarget
from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from rig import boxes, message, stamp
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2D, Detection2DArray

from fit_tracking import TRACKERS, Box
from fit_tracking.ros.messages import header_at, init_request, set_box
from fit_tracking.ros.testing import figures


def test_a_box_reaches_the_outputs(start, clip):
    node = start()
    single = node.listen(Detection2D, "detection")
    assert node.track(node.camera, message(clip[0][0], stamp(0))).detections == []
    assert node.init_target(clip[0][1], "a", class_id="cloud").success
    image = message(clip[0][0], stamp(1))
    answer = node.track(node.camera, image)
    (detection,) = answer.detections
    assert answer.header == detection.header == image.header
    assert (detection.id, boxes(answer)["a"]) == ("a", pytest.approx(clip[0][1], abs=2))
    (result,) = detection.results
    assert (result.hypothesis.class_id, result.pose.covariance[0]) == ("cloud", -1)
    assert 0.5 < result.hypothesis.score <= 1
    node.stream_until(lambda: single)
    assert single[0].bbox == detection.bbox


def test_bad_requests_and_images_harm_no_target(start, clip):
    node = start()
    assert "will start on the first frame" in node.init_target(clip[0][1]).message
    assert node.follows(0, 1)
    for box, cause in (
        ((5, 5, 0, 9), "at least 4 px"),
        ((math.nan, 0, 9, 9), "finite"),
        ((640, 0, 20, 20), "outside"),
    ):
        reply = node.init_target(box)
        assert (reply.success, cause in reply.message) == (False, True)
    assert "or zero" in node.init_target(clip[0][1], stamp=time.time_ns()).message
    assert not node.remove_target("nobody").success
    status = node.says(
        "frames are skipped", lambda: node.camera.publish(message(clip[2][0], stamp(2), step=1280))
    )
    assert "'bgr8' (640x480, step 1280" in status.message
    assert figures(status)["skipped_frames"] > 0
    assert node.process.log.count("frames are skipped") == 1
    abandoned = node.node.create_client(InitTarget, "init_target")
    abandoned.call_async(init_request((400, 300, 50, 50), "other"))
    node.node.destroy_client(abandoned)
    for index, encoding in enumerate(("rgb8", "yuv422_yuy2", "bayer_rggb8", "nv12"), 2):
        assert node.follows(index, encoding=encoding)
    assert node.remove_target().success
    assert "" not in node.show(6)


def test_parameters_change_whole_or_not_at_all(start, clip, tmp_path):
    node = start(theta=2)
    assert repr(node.get("theta")) == "2.0"
    node.init_target(clip[0][1])
    (tmp_path / "bad.npz").write_text("no model")
    refused = [
        ({"theta": -1.0}, "theta must be finite and at least 0"),
        ({"theta": math.nan}, "theta must be finite"),
        ({"theta": "abc"}, "theta must be a number"),
        ({"theta": 5, "tracker": "kcf"}, "tracker must be one of"),
        ({"model": "a.npz"}, "model does not apply to fit_spot"),
        ({"auto_detect": True}, "auto_detect does not apply to fit_spot"),
        ({"tracker": "fit_mbt_car", "model": str(tmp_path / "bad.npz")}, "not a fit_tracking model"),
        ({"queue_depth": 0}, "from 1 to 10000"),
    ]
    for values, cause in refused:
        result = node.set(**values)
        assert (result.successful, cause in result.reason) == (False, True), result.reason
    assert (node.get("theta"), node.get("tracker")) == (2.0, "fit_spot")
    assert node.follows(0, 1)
    for index, tracker in enumerate(reversed(TRACKERS), 1):
        assert node.set(tracker=tracker).successful
        assert node.follows(2 * index, 2 * index + 1)
    assert node.set(search_radius=9).successful
    assert node.set(preset="paper").successful
    node.wait_for(lambda: node.get("colour_weight") == 0, "the preset's values to show")
    assert node.get("search_radius") == 9


def test_diagnostics_show_theta_at_work(start, clip):
    node = start(theta=0)
    node.init_target(clip[0][1])
    for theta, low, high in ((0, 0.99, 1), (10, 0.001, 0.3)):
        assert node.set(theta=theta).successful
        seen = len(node.statuses)
        node.stream_until(lambda: len(node.statuses) > seen + 1)
        status = node.statuses[-1]
        assert all(re.fullmatch(r"\d+(\.\d+)?", pair.value) for pair in status.values)
        values = figures(status)
        assert (status.level, values["theta"]) == (DiagnosticStatus.OK, theta)
        assert low <= values["feature_fraction"] <= high
        assert min(values[key] for key in ("fps", "input_fps", "tracking_ms", "latency_ms")) > 0


def test_a_lost_target_is_reported_and_then_removed(start, scene, clip):
    node = start(lost_timeout=4)
    node.init_target(clip[0][1], "a")
    assert node.follows(0, 1, 2, id="a")

    def empty():
        node.camera.publish(message(scene.background, time.time_ns()))

    assert node.says("lost: target 'a'", empty).level == DiagnosticStatus.WARN
    assert node.answers[-1].detections == []
    node.says("target 'a' was removed: lost for 4 s", empty)
    assert node.says("no frames arrive").level == DiagnosticStatus.ERROR
    assert node.says("no target", empty).level == DiagnosticStatus.OK


def test_stamps_may_be_zero_equal_or_step_back(start, clip):
    node = start(use_sim_time=True)
    node.init_target(clip[0][1])
    for index, at in enumerate([0, 0, 0, stamp(30), stamp(30), stamp(15), stamp(16)]):
        answer = node.track(node.camera, message(clip[index][0], at))
        assert boxes(answer)[""].iou(clip[index][1]) > 0.8
    assert node.status().name == node.tracker_name
    small = cv2.resize(clip[7][0], (320, 240))
    assert (
        boxes(node.track(node.camera, message(small, stamp(17))))[""].iou(clip[7][1].scaled(0.5, 0.5)) > 0.7
    )
    node.wait_for(lambda: node.process.log.count("size changed from 640x480 to 320x240") == 1, "one warning")


def test_a_slow_node_takes_the_newest_frame_and_a_late_box_may_use_a_dropped_one(start, clip):
    node = start(theta=0, cells=400, search_radius=24, coarse_cells=True, learned=False)
    for number in range(40):
        node.init_target(clip[0][1], str(number))
    node.show(0)
    first = len(node.statuses)
    for index in range(1, 9):
        node.camera.publish(message(clip[index][0], stamp(index)))
    assert node.get("theta") == 0
    node.show(9)
    assert len(node.answers) < 10
    assert node.init_target(clip[7][1], "late", stamp(7)).success
    assert node.follows(10, id="late")
    node.status()
    node.status()
    assert sum(figures(each)["dropped_frames"] for each in node.statuses[first:]) + len(node.answers) == 11


def test_compressed_images_follow_a_remapped_name(start, namespace, clip):
    node = start("-r", f"image:={namespace}/cam/raw", image_transport="compressed")
    camera = node.publisher("cam/raw/compressed", CompressedImage)
    node.init_target(clip[0][1])
    for index, suffix in enumerate([".jpg", ".png", ".tiff"]):
        data = array.array("B", cv2.imencode(suffix, clip[index][0])[1].tobytes())
        answer = node.track(
            camera, CompressedImage(header=header_at(stamp(index)), format=suffix[1:], data=data)
        )
        camera.publish(CompressedImage())
        node.says("is not a JPEG, PNG or TIFF") if index == 0 else node.spin_until(time.monotonic() + 0.1)
        assert boxes(answer)[""].iou(clip[index][1]) > 0.8


def test_the_subscription_follows_the_cameras(start, clip, long):
    node, small = start(), cv2.resize(clip[0][0], (80, 60))
    node.init_target(clip[0][1].scaled(1 / 8, 1 / 8))
    for kinds in [(True,), (False,)] * (10 if long else 1) + [(True, False), (True,)]:
        cameras = [node.publisher(reliable=reliable) for reliable in kinds]
        for camera in cameras:
            image = message(small, time.time_ns())
            node.stream_until(
                lambda: node.answers and node.answers[-1].header == image.header,
                lambda: camera.publish(image),
            )
            assert boxes(node.answers[-1]).keys() == {""}
        wanted = "RELIABLE" if all(kinds) else "BEST_EFFORT"
        node.wait_for(
            lambda: (
                [
                    each.qos_profile.reliability.name
                    for each in node.node.get_subscriptions_info_by_topic("image")
                ]
                == [wanted]
            ),
            f"a {wanted} subscription",
        )
        for camera in cameras:
            node.node.destroy_publisher(camera)


def test_silence_is_explained(start, namespace):
    node = start(reliability="reliable")
    node.says(f"nothing publishes on {namespace}/image")
    for kind, topic, qos, text in (
        (Image, "image_raw", 1, f"image:={namespace}/image_raw"),
        (CompressedImage, "image/compressed", 1, "set image_transport to compressed"),
        (Image, "image", 1, "has stopped"),
        (Image, "image", qos_profile_sensor_data, "incompatible QoS"),
    ):
        publisher = node.node.create_publisher(kind, topic, qos)
        node.says(text)
        node.wait_for(lambda: text in node.process.log, "the log")
        node.node.destroy_publisher(publisher)


def test_a_detector_starts_targets(start, clip):
    node = start()
    detector, detection = node.publisher("external_detections", Detection2DArray), Detection2D()
    node.show(*range(10))
    for index in range(10, 20):
        set_box(detection.bbox, clip[index - 9][1])
        detector.publish(Detection2DArray(header=header_at(stamp(index - 9)), detections=[detection]))
        # The next image would overwrite it in the probe's shared memory.
        node.spin_until(time.monotonic() + 0.1)
        node.show(index)
    assert node.follows(20, id="1")


def test_depth_gives_the_chosen_targets_pose(start, clip):
    node = start(pose_target=7)
    poses, depth, info = (
        node.listen(PoseStamped, "target_pose"),
        node.publisher("depth"),
        node.publisher("camera_info", CameraInfo),
    )
    node.init_target(Box.around(420, 140, 50, 50), "7")
    node.init_target(clip[0][1])
    wall = np.full((480, 640), 1500, "<u2").tobytes()

    def publish():
        image = message(clip[0][0], time.time_ns())
        depth.publish(message(clip[0][0], time.time_ns(), "16UC1", data=wall))
        node.track(node.camera, image)

    node.says("not calibrated", publish)
    assert poses == []
    info.publish(CameraInfo(width=640, height=480, k=[500.0, 0.0, 319.5, 0.0, 500.0, 239.5, 0.0, 0.0, 1.0]))
    node.stream_until(lambda: poses, publish)
    position = poses[-1].pose.position
    assert (position.x, position.y, position.z) == pytest.approx((0.3, -0.3, 1.5), abs=0.01)
    assert [0 < each.results[0].pose.covariance[0] < 0.01 for each in node.answers[-1].detections] == [
        True
    ] * 2
    node.remove_target("7")
    node.status()
    count = len(poses)
    node.says("pose_target names target '7', which does not exist", publish)
    assert len(poses) == count


def test_the_debug_image_shows_the_box(start, clip):
    node = start()
    pictures = node.listen(Image, "debug_image")
    node.init_target((100, 100, 80, 80))
    node.stream_until(lambda: pictures)
    assert (pictures[-1].encoding, pictures[-1].header.frame_id) == ("bgr8", "camera")
    assert np.frombuffer(pictures[-1].data, np.uint8).reshape(480, 640, 3)[180, 140].tolist() == [80, 230, 60]


def test_the_debug_image_does_not_share_the_detections_transport(start):
    """In one participant's shared memory, a picture overwrites detections, which come seconds late."""
    node = start()
    participants = [
        node.wait_for(lambda: node.node.get_publishers_info_by_topic(topic), topic)[0].endpoint_gid[:12]
        for topic in ("detections", "detection", "debug_image")
    ]
    assert participants[0] == participants[1] != participants[2]


def test_an_inactive_node_takes_no_images_and_keeps_its_targets(start, clip):
    node = start(autostart=False)
    node.says("inactive")
    assert node.node.count_subscribers("image") == 0
    assert node.transition("configure", "activate")
    node.init_target(clip[0][1])
    assert node.follows(0, 1)
    assert node.transition("deactivate")
    node.wait_for(lambda: not node.camera.get_subscription_count(), "the subscription to end")
    assert node.transition("activate")
    node.wait_for(node.camera.get_subscription_count, "a new subscription")
    assert node.follows(2, 3)


def test_a_budget_that_cannot_be_met_is_reported(start, clip):
    node = start(budget_ms=0.001)
    node.init_target(clip[0][1])
    status = node.says("budget_ms 0.001 cannot be met", lambda: node.show(0))
    assert (figures(status)["theta"] > 29, node.get("theta")) == (True, 1.0)
    node.set(budget_ms=0)
    assert figures(node.says("tracking 1 target", lambda: node.show(0)))["theta"] == 1
