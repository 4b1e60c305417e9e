"""Bags for tests: write one of a rendered scene, and replay one.

Where `ros2 bag` is not installed, `python -m fit_tracking.ros.bag BAG` publishes a bag's images instead.
"""

from __future__ import annotations

import importlib.util
import math
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.offline.scene import Scene
from fit_tracking.ros.inputs import type_name
from fit_tracking.ros.messages import header_at, image_message
from fit_tracking.ros.testing import PATIENCE, Probe
from fit_tracking.targets.history import SECOND
from fit_tracking.text import user_path

_KINDS = {type_name(kind): kind for kind in (Image, CompressedImage)}
_QUEUED_FRAMES = 1000


def write_scene(folder: Path, topic: str, scene: Scene, frames: int) -> None:
    """An MCAP bag at 30 Hz, whose first image is stamped 1 s."""
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connection = bag.add_connection(topic, type_name(Image), typestore=get_typestore(Stores.ROS2_HUMBLE))
        for index in range(frames):
            stamp = SECOND + index * SECOND // 30
            image = image_message(scene.image(index), header_at(stamp, "camera"))
            bag.write(connection, stamp, serialize_message(image))


def count_images(bag: Path | str, topic: str | None = None) -> int:
    """`topic` may be left out if only one has images."""
    with Reader(user_path(str(bag))) as reader:
        counts = {name: each.msgcount for name, each in reader.topics.items() if each.msgtype in _KINDS}
    chosen = [count for name, count in counts.items() if topic in (None, name)]
    if len(chosen) != 1:
        raise ValueError(f"name one of the image topics of {bag}: {', '.join(counts) or 'it has none'}")
    return chosen[0]


def replay(
    probe: Probe, bag: Path | str, frames: int | None = None, topic: str | None = None
) -> list[Detection2DArray]:
    """Play a bag, and wait for the tracker's answers to so many frames: by default, to all on `topic`."""
    bag, frames = user_path(str(bag)), frames or count_images(bag, topic)
    command = [sys.executable, "-m", __name__, str(bag)]
    if importlib.util.find_spec("ros2bag"):
        command = ["ros2", "bag", "play", str(bag), "--delay", "2", "--wait-for-all-acked", "30000"]
    seen = len(probe.answers)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as player:
        try:
            probe.wait_for(lambda: player.poll() is not None, "the bag to end", math.inf)
            if player.returncode:
                raise ChildProcessError(f"{bag} could not be played: see the player's message above")
            probe.wait_for(lambda: len(probe.answers) >= seen + frames, f"the answers to {frames} frames")
        finally:
            player.terminate()
    return probe.answers[seen:]


def play(path: Path) -> None:
    rclpy.init()
    node = rclpy.create_node("player")
    with Reader(path) as bag:
        connections = [each for each in bag.connections if each.msgtype in _KINDS]
        publishers = {
            each.topic: node.create_publisher(_KINDS[each.msgtype], each.topic, _QUEUED_FRAMES)
            for each in connections
        }
        deadline = time.monotonic() + PATIENCE
        while not any(publisher.get_subscription_count() for publisher in publishers.values()):
            if time.monotonic() > deadline:
                sys.exit(f"nothing subscribes to {', '.join(publishers)}")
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
