"""What the node publishes for a frame."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from fit_tracking.msg import TrackArray
from fit_tracking.ros.debug_image import DebugImage
from fit_tracking.ros.diagnostics import Diagnostics
from fit_tracking.ros.options import NodeOptions
from fit_tracking.ros.results import DetectionWriter, TrackWriter, pose_message, transform_message
from fit_tracking.targets.pipeline import Report
from fit_tracking.targets.target_set import MAX_TARGETS, named

_KEPT_FRAMES = 100
"""For a consumer that falls behind during a fast replay."""


class Outputs:
    def __init__(self, node: Node, diagnostics: Diagnostics) -> None:
        self._node, self._diagnostics, self._options = node, diagnostics, NodeOptions()
        self._detection_writer, self._track_writer = DetectionWriter(), TrackWriter()
        self._detections = node.create_publisher(Detection2DArray, "detections", _KEPT_FRAMES)
        self._detection = node.create_publisher(Detection2D, "detection", 4 * MAX_TARGETS)
        self._tracks = node.create_publisher(TrackArray, "tracks", _KEPT_FRAMES)
        self._pose = node.create_publisher(PoseStamped, "target_pose", 10)
        self._tf: Any = None
        self.debug_image = DebugImage(node)

    def configure(self, options: NodeOptions) -> None:
        if options.publish_tf and self._tf is None:
            from tf2_msgs.msg import TFMessage

            self._tf = self._node.create_publisher(TFMessage, "/tf", _KEPT_FRAMES)
        self._options = options

    def publish(self, header: Header, report: Report) -> None:
        message = self._detection_writer.write(
            header, [each for each in report.sightings if each.result.found]
        )
        self._detections.publish(message)
        if self._tracks.get_subscription_count():
            self._tracks.publish(self._track_writer.write(header, report))
        for detection in message.detections:
            self._detection.publish(detection)
        if points := {each.id: each.position.point for each in report.sightings if each.position}:
            self._publish_points(header, report, points)

    def _publish_points(self, header: Header, report: Report, points: dict[str, Any]) -> None:
        chosen = self._options.pose_target
        if chosen in points:
            self._pose.publish(pose_message(header, points[chosen]))
        elif all(each.id != chosen for each in (*report.sightings, *report.waiting)):
            self._diagnostics.problem(
                "pose",
                f"no target_pose: pose_target names {named(chosen)}, which does not exist; "
                f"{named(next(iter(points)))} has a position",
            )
        if self._options.publish_tf and not header.frame_id:
            self._diagnostics.problem("tf", "no TF frames: the images have no frame_id")
        elif self._options.publish_tf:
            transforms = [
                transform_message(header, self._frame_of(id), point) for id, point in points.items()
            ]
            self._tf.publish(self._tf.msg_type(transforms=transforms))

    def _frame_of(self, id: str) -> str:
        """The namespace keeps two cameras' targets apart."""
        return f"{self._node.get_namespace()}/target{'_' * bool(id)}{id}".lstrip("/")
