import array
import math
import struct
import time

import cv2
import numpy as np
import pytest
from fit_tracking.msg import Track, TrackArray
from rig import message, stamp
from sensor_msgs.msg import CameraInfo, CompressedImage
from tf2_msgs.msg import TFMessage

from fit_tracking.ros.messages import box_of, header_at

K = [500.0, 0.0, 319.5, 0.0, 500.0, 239.5, 0.0, 0.0, 1.0]
P = [250.0, 0.0, 319.5, 0.0, 0.0, 250.0, 239.5, 0.0, 0.0, 0.0, 1.0, 0.0]


def xyz(vector):
    return vector.x, vector.y, vector.z


def test_tracks_tell_waiting_from_tracking_from_lost_from_removed(start, scene, clip):
    node = start()
    arrays = node.listen(TrackArray, "tracks")
    node.stream_until(lambda: arrays, lambda: node.show(0))

    def tracks(picture, index):
        header = node.track(node.camera, message(picture, stamp(index))).header
        node.wait_for(lambda: arrays[-1].header == header, "the frame's tracks")
        return arrays[-1].tracks

    node.init_target(clip[3][1], "a", stamp(3), "balloon")
    (track,) = tracks(clip[1][0], 1)
    assert (track.id, track.class_id, track.state, track.last_seen.sec) == ("a", "balloon", Track.WAITING, 0)
    assert xyz(track.bearing) == (0, 0, 0)
    node.publisher("camera_info", CameraInfo).publish(CameraInfo(width=640, height=480, k=K))
    (track,) = [tracks(clip[index][0], index) for index in range(2, 30)][-1]
    assert (track.state, track.last_seen, track.has_position) == (
        Track.TRACKING,
        arrays[-1].header.stamp,
        False,
    )
    assert box_of(track.bbox).iou(clip[29][1]) > 0.7
    speed = 15 * np.subtract(clip[29][1].center, clip[27][1].center)
    assert math.dist((track.velocity.x, track.velocity.y), speed) < 0.3 * math.hypot(*speed)
    ray = np.append(np.subtract(box_of(track.bbox).center, (320, 240)), 500)
    assert xyz(track.bearing) == pytest.approx(ray / np.linalg.norm(ray))
    (track,) = [tracks(scene.background, index) for index in range(30, 75)][-1]
    assert (track.state, track.last_seen.sec, track.bearing.z > 0) == (
        Track.LOST,
        pytest.approx(100.5, abs=0.5),
        True,
    )
    node.remove_target("a")
    assert tracks(scene.background, 75) == []


@pytest.mark.parametrize("depth_topic", ["depth", "depth/compressedDepth"])
def test_compressed_depth_and_a_rectified_image_give_a_tf_frame(start, namespace, clip, depth_topic):
    node = start("-r", "image:=image_rect_color", publish_tf=True)
    arrays, frames = node.listen(TrackArray, "tracks"), node.listen(TFMessage, "/tf")
    camera, depth = node.publisher("image_rect_color"), node.publisher(depth_topic, CompressedImage)
    node.publisher("camera_info", CameraInfo).publish(CameraInfo(width=640, height=480, k=K, p=P))
    wall = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", np.full((480, 640), 1500, "u2"))[1].tobytes()
    node.init_target((395, 115, 50, 50), "7")

    def publish():
        header = header_at(time.time_ns(), "camera")
        depth.publish(
            CompressedImage(header=header, format="16UC1; compressedDepth", data=array.array("B", wall))
        )
        node.track(camera, message(clip[0][0], time.time_ns()))

    node.stream_until(lambda: frames and arrays and arrays[-1].tracks[0].has_position, publish)
    (frame,), (track,) = frames[-1].transforms, arrays[-1].tracks
    assert (frame.header.frame_id, frame.child_frame_id) == ("camera", f"{namespace[1:]}/target_7")
    assert frame.transform.rotation.w == 1
    for point in (frame.transform.translation, track.position):
        assert xyz(point) == pytest.approx((0.6, -0.6, 1.5), abs=0.02)
    assert np.linalg.eigvalsh(track.position_covariance.reshape(3, 3)).min() > 0
