"""The `debug_image` topic.

A DDS participant's messages share one small segment of shared memory. A picture overwrites the detections
that wait there, which then come seconds late. So pictures have their own participant, in a hidden node.
"""

from __future__ import annotations

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from fit_tracking.frames.frame import Frame
from fit_tracking.ros.messages import image_message
from fit_tracking.targets.drawing import draw
from fit_tracking.targets.pipeline import Report


class DebugImage:
    def __init__(self, tracker: Node) -> None:
        self._context = rclpy.Context()
        self._context.init(initialize_logging=False, domain_id=tracker.context.get_domain_id())
        self._node = rclpy.create_node(
            f"_{tracker.get_name()}_debug_image",
            namespace=tracker.get_namespace(),
            context=self._context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._publisher = self._node.create_publisher(Image, tracker.resolve_topic_name("debug_image"), 1)

    @property
    def watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, header: Header, frame: Frame, report: Report) -> None:
        """Raises ImportError where cv_bridge does not load."""
        self._publisher.publish(image_message(draw(frame, report.sightings, report.theta), header))

    def close(self) -> None:
        self._node.destroy_node()
        self._context.try_shutdown()
