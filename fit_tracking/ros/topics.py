"""The topics that the node reads."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.ros.inputs import Input
from fit_tracking.ros.options import NodeOptions

_FEWEST_QUEUED = 10
"""Frames that will be dropped are still received, so that a late box can start on one."""
_SAME_TYPE_AS_OUTPUT = {"external_detections": "detections", "image": "debug_image", "depth": "debug_image"}


class Inputs(NamedTuple):
    images: Input
    depth: Input
    camera_info: Input
    detections: Input
    clicks: Input
    debug_image_clicks: Input


def subscribe(node: Node, options: NodeOptions) -> Inputs:
    """To all of them, or none. A ValueError names a topic that cannot be read."""
    _refuse_feedback(node)
    kind, topic = Image, "image"
    if options.image_transport == "compressed":
        kind, topic = CompressedImage, _suffixed(node, "image", "/compressed")
    compressed_depth = [
        (CompressedImage, name) for name in ("depth", _suffixed(node, "depth", "/compressedDepth"))
    ]
    with contextlib.ExitStack() as undo:

        def read(*arguments: Any, **choices: Any) -> Input:
            return undo.enter_context(contextlib.closing(Input(node, *arguments, **choices)))

        inputs = Inputs(
            read(kind, topic, max(options.queue_depth, _FEWEST_QUEUED), options.reliability),
            read(Image, "depth", 4, alternatives=compressed_depth),
            read(CameraInfo, "camera_info", 1, latched=True),
            read(Detection2DArray, "external_detections", 10),
            read(PointStamped, "click", 1),
            read(Point, _suffixed(node, "debug_image", "_mouse_left"), 1),
        )
        undo.pop_all()
    return inputs


def is_remapped(node: Node, name: str) -> bool:
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))


def _refuse_feedback(node: Node) -> None:
    """Many detectors publish on `detections` too. The node would confirm its own boxes for ever."""
    for name, output in _SAME_TYPE_AS_OUTPUT.items():
        if (topic := node.resolve_topic_name(name)) == node.resolve_topic_name(output):
            raise ValueError(
                f"{name} is {topic}, where the node publishes its own {output}: "
                f"give the node another namespace, or remap {output}"
            )


def _suffixed(node: Node, base: str, suffix: str) -> str:
    """It follows a remapping of `base`, unless it has one of its own."""
    if is_remapped(node, base + suffix):
        return base + suffix
    return f"{node.resolve_topic_name(base).removesuffix(suffix)}{suffix}"
