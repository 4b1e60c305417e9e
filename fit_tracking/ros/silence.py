"""Why nothing comes on a topic, and what to do about it."""

from __future__ import annotations

import difflib

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from fit_tracking.ros.inputs import Input, is_best_effort, type_name

RAW, COMPRESSED = type_name(Image), type_name(CompressedImage)
TRANSPORT_REMEDY = (
    "make the camera reliable, or start it with the Fast DDS profile config/large_images.xml "
    "(see docs/troubleshooting.md)"
)


def explain_silence(images: Input) -> str:
    wanted = type_name(images.kind)
    publishers = images.publishers()
    offers = [info.qos_profile for info in publishers if info.topic_type == wanted]
    if not publishers:
        return f"nothing publishes on {images.topic}{_other_cameras(images.node, images.topic)}"
    if not offers:
        found = publishers[0].topic_type
        remedy = f"; {_how_to_read(images.topic, found)}" if found in (RAW, COMPRESSED) else ""
        return f"{images.topic} has type {found}, not {wanted}{remedy}"
    if not all(map(is_best_effort, offers)):
        return f"no frames arrive on {images.topic}: its publisher has stopped or paused, or the link is down"
    if images.reliability == "reliable":
        return (
            f"incompatible QoS on {images.topic}: the publisher is best effort and the parameter "
            "reliability is reliable; set it to auto"
        )
    return (
        f"no frames arrive on {images.topic}: its best-effort publisher has stopped, or they are lost in "
        f"transport. If it is running, {TRANSPORT_REMEDY}"
    )


def explain_absence(name: str, optional: Input) -> str:
    """For an optional input that was remapped, and so is expected."""
    if optional.has_publisher:
        return ""
    if publishers := optional.publishers():
        return (
            f"no {name}: {optional.topic} has type {publishers[0].topic_type}, not {type_name(optional.kind)}"
        )
    # A viewer is open only now and then.
    return "" if name == "click" else f"no {name}: nothing publishes on {optional.topic}"


def _other_cameras(node: Node, topic: str) -> str:
    own = node.resolve_topic_name("debug_image")
    cameras = {
        name: kind
        for name, kinds in node.get_topic_names_and_types()
        for kind in kinds
        if kind in (RAW, COMPRESSED) and name != own and node.count_publishers(name)
    }
    if cameras.get(f"{topic}/compressed") == COMPRESSED:
        return f", only on {topic}/compressed; set image_transport to compressed"
    if cameras.get(raw := topic.removesuffix("/compressed")) == RAW:
        return f", only on {raw}; set image_transport to raw"
    similar = difflib.get_close_matches(topic, cameras, n=3, cutoff=0)
    if not similar:
        return ", nor on any image topic; start the camera, with the same ROS_DOMAIN_ID"
    return f"; there are images on {', '.join(similar)}: {_how_to_read(similar[0], cameras[similar[0]])}"


def _how_to_read(topic: str, kind: str) -> str:
    if kind == RAW:
        return f"start the node with image:={topic} and image_transport raw"
    remap = topic.removesuffix("/compressed")
    name = "image" if remap != topic else "image/compressed"
    return f"start the node with {name}:={remap} and image_transport compressed"
