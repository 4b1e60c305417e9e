"""What the node publishes for a frame."""

from __future__ import annotations

import time

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from fit_tracking.frames.frame import Frame
from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.messages import DetectionWriter, image_message, pose_message
from fit_tracking.targets.depth import DepthSource, Point
from fit_tracking.targets.drawing import draw
from fit_tracking.targets.stream import MAX_TARGETS
from fit_tracking.targets.target import Sighting

_KEPT_FRAMES = 100
"""For a consumer that falls behind during a fast replay."""


class Outputs:
    def __init__(self, node: Node, diagnostics: Diagnostics) -> None:
        self._diagnostics, self._writer = diagnostics, DetectionWriter()
        self._detections = node.create_publisher(Detection2DArray, "detections", _KEPT_FRAMES)
        self._detection = node.create_publisher(Detection2D, "detection", 4 * MAX_TARGETS)
        self._pose = node.create_publisher(PoseStamped, "target_pose", 10)
        self._debug = node.create_publisher(Image, "debug_image", 1)
        self.depth = DepthSource()

    def publish(self, header: Header, frame: Frame, sightings: list[Sighting], pose_target: str) -> None:
        found = [each for each in sightings if each.result.found]
        points = self._points(header, frame, found) if found and self.depth.in_use else {}
        message = self._writer.write(header, found, points)
        self._detections.publish(message)
        for detection in message.detections:
            self._detection.publish(detection)
        if pose_target in points:
            self._pose.publish(pose_message(header, points[pose_target]))

    def publish_debug(self, header: Header, frame: Frame, sightings: list[Sighting], theta: float) -> None:
        if self._debug.get_subscription_count():
            try:
                self._debug.publish(image_message(draw(frame, sightings, theta), header))
            except ImportError as error:
                self._diagnostics.problem(
                    "debug", f"no debug_image, because cv_bridge does not load: {error}"
                )
            except ValueError as error:
                self._diagnostics.problem("debug", f"no debug_image: {error}")

    def _points(self, header: Header, frame: Frame, found: list[Sighting]) -> dict[str, Point]:
        try:
            view = self.depth.view(header, frame.width, frame.height, time.monotonic())
        except ValueError as error:
            self._diagnostics.problem("depth", f"no 3D position: {error}")
            return {}
        return {each.id: point for each in found if (point := view.locate(each.result.box))}
