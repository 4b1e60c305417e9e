"""Write a rendered scene as a bag, and play one where `ros2 bag` is not installed.

`python -m fit_tracking.ros.bag BAG` publishes a bag's images, once something subscribes.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable
from pathlib import Path

import rclpy
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image

from fit_tracking.frames.messages import stamp_ns
from fit_tracking.ros.inputs import type_name
from fit_tracking.targets.history import SECOND

_KINDS = {type_name(kind): kind for kind in (Image, CompressedImage)}
_QUEUED_FRAMES = 1000


def write_bag(folder: Path, topic: str, images: Iterable[Image]) -> None:
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connection = bag.add_connection(topic, type_name(Image), typestore=get_typestore(Stores.ROS2_HUMBLE))
        for image in images:
            bag.write(connection, stamp_ns(image.header), serialize_message(image))


def play(path: Path) -> None:
    rclpy.init()
    node = rclpy.create_node("player")
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
        connections = [each for each in bag.connections if each.msgtype in _KINDS]
        publishers = {
            each.topic: node.create_publisher(_KINDS[each.msgtype], each.topic, _QUEUED_FRAMES)
            for each in connections
        }
        while not any(publisher.get_subscription_count() for publisher in publishers.values()):
            time.sleep(0.02)
        time.sleep(0.5)  # The subscriber may not have found this publisher yet.
        started = time.monotonic()
        for connection, stamp, data in bag.messages(connections):
            time.sleep(max(started + (stamp - bag.start_time) / SECOND - time.monotonic(), 0))
            publishers[connection.topic].publish(bytes(data))
    for publisher in publishers.values():
        publisher.wait_for_all_acked(Duration(seconds=30))
    rclpy.try_shutdown()


if __name__ == "__main__":
    play(Path(sys.argv[1]))
