"""What the node publishes for a frame."""

from __future__ import annotations

from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from fit_tracking.frames.frame import Frame
from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.messages import DetectionWriter, image_message, pose_message
from fit_tracking.targets.drawing import draw
from fit_tracking.targets.target import Sighting
from fit_tracking.targets.target_set import MAX_TARGETS

_KEPT_FRAMES = 100
"""For a consumer that falls behind during a fast replay."""


class Outputs:
    def __init__(self, node: Node, diagnostics: Diagnostics) -> None:
        self._diagnostics, self._writer = diagnostics, DetectionWriter()
        self._detections = node.create_publisher(Detection2DArray, "detections", _KEPT_FRAMES)
        self._detection = node.create_publisher(Detection2D, "detection", 4 * MAX_TARGETS)
        self._pose = node.create_publisher(PoseStamped, "target_pose", 10)
        self._debug = node.create_publisher(Image, "debug_image", 1)
        self.pose_target = ""

    def publish(self, header: Header, sightings: list[Sighting]) -> None:
        found = [each for each in sightings if each.result.found]
        message = self._writer.write(header, found)
        self._detections.publish(message)
        for detection in message.detections:
            self._detection.publish(detection)
        for each in found:
            if each.position and each.id == self.pose_target:
                self._pose.publish(pose_message(header, each.position))

    def publish_debug(
        self, header: Header, frame: Callable[[], Frame], sightings: list[Sighting], theta: float
    ) -> None:
        if self._debug.get_subscription_count():
            try:
                self._debug.publish(image_message(draw(frame(), sightings, theta), header))
            except ImportError as error:
                self._diagnostics.problem(
                    "debug", f"no debug_image, because cv_bridge does not load: {error}"
                )
            except ValueError as error:
                self._diagnostics.problem("debug", f"no debug_image: {error}")
