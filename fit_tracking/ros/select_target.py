"""`ros2 run fit_tracking select_target`: start a target from a drag, a click or a picture."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import CompressedImage, Image

from fit_tracking.box import Box
from fit_tracking.frames.files import read_frame
from fit_tracking.frames.frame import Pixels
from fit_tracking.frames.messages import MessageReader, stamp_ns
from fit_tracking.offline import arguments
from fit_tracking.offline.selection import choose_target, require_display
from fit_tracking.ros.inputs import Input, type_name
from fit_tracking.ros.messages import find_request, init_request, point_request
from fit_tracking.srv import FindTarget, InitTarget, InitTargetAt
from fit_tracking.text import user_path

_PATIENCE = 10.0
_SERVICES = {InitTarget: "init_target", InitTargetAt: "init_target_at", FindTarget: "find_target"}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="select_target", description="Click on a target, or drag a box around it, to track it."
    )
    parser.add_argument("--box", type=arguments.box, metavar="X,Y,W,H", help="send this box, with no window")
    parser.add_argument(
        "--point", type=arguments.point, metavar="X,Y", help="send this pixel, with no window"
    )
    parser.add_argument(
        "--picture",
        type=user_path,
        metavar="FILE",
        help="search for the object in this image, or in its --box",
    )
    parser.add_argument("--id", default="", help="the target's id (default: the default target)")
    parser.add_argument("--class", dest="class_id", default="", metavar="NAME", help="its class_id")
    parser.add_argument(
        "--image", metavar="TOPIC", help="the camera (default: the one that the tracker reads)"
    )
    words = list(sys.argv if argv is None else ["select_target", *argv])
    try:
        own_words = remove_ros_args(words)[1:]
    except (RuntimeError, UnicodeError) as error:  # ROS cannot parse its own, or one is not UTF-8.
        print(f"select_target: {str(error).partition(', at /')[0]}", file=sys.stderr)
        return 2
    args = parser.parse_args(arguments.with_negative_values_attached(own_words))
    if args.point and (args.box or args.picture):
        parser.error("--point goes with neither --box nor --picture")
    rclpy.init(args=words)
    try:
        print(_select(rclpy.create_node("select_target"), args))
    except (ValueError, OSError, ImportError) as error:
        print(f"select_target: {error}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, ExternalShutdownException):
        return 130
    finally:
        rclpy.try_shutdown()
    return 0


def _select(node: Node, args: argparse.Namespace) -> str:
    chosen, stamp, picture = args.box or args.point, 0, args.picture and read_frame(args.picture)
    if not (chosen or args.picture):
        require_display()
    # All are found first, so that a drawn box is sent while its frame is in the history.
    clients = {kind: node.create_client(kind, name) for kind, name in _SERVICES.items()}
    if not all(client.wait_for_service(_PATIENCE) for client in clients.values()):
        raise ValueError(
            f"no tracker serves {node.resolve_service_name('init_target')}; "
            "for another namespace add --ros-args -r __ns:=/NAME"
        )
    if not (chosen or args.picture):
        chosen, stamp = _chosen_in_window(node, args.image)
    if args.picture:
        request = find_request(picture.bgr(), args.box, args.id, args.class_id)
        reply = clients[FindTarget].call_async(request)
    elif isinstance(chosen, Box):
        reply = clients[InitTarget].call_async(init_request(chosen, args.id, stamp, args.class_id))
    else:
        reply = clients[InitTargetAt].call_async(point_request(chosen, args.id, stamp, args.class_id))
    rclpy.spin_until_future_complete(node, reply, timeout_sec=_PATIENCE)
    if not reply.done() or not reply.result().success:
        raise ValueError(reply.result().message if reply.done() else "the tracker did not answer")
    return str(reply.result().message)


def _chosen_in_window(node: Node, topic: str | None) -> tuple[Sequence[float], int]:
    """The picture runs on while the box is dragged, so its frame is still in the tracker's history."""
    name, kind = _wait_for(lambda: _camera(node, topic), "found no camera topic: name it with --image")
    images, reader = Input(node, kind, name, depth=1), MessageReader()
    latest: list[Any] = []

    def picture() -> Pixels | None:
        images.follow()
        latest[:] = [each.message for each in images.take()] or latest
        return reader.read(latest[-1]).bgr() if latest else None

    _wait_for(lambda: picture() is not None, f"no frames arrive on {name}")
    return choose_target(picture), stamp_ns(latest[-1].header)


def _camera(node: Node, topic: str | None) -> tuple[str, type] | None:
    kinds = {type_name(kind): kind for kind in (Image, CompressedImage)}
    if topic:
        name = node.resolve_topic_name(topic)
        offers = [info.topic_type for info in node.get_publishers_info_by_topic(name)]
        return next(((name, kinds[each]) for each in offers if each in kinds), None)
    status = next(
        (
            each
            for each in _statuses(node)
            if each.name.rpartition("/")[0] == node.get_namespace().rstrip("/")
        ),
        None,
    )
    return _camera(node, status.hardware_id) if status else None


def _statuses(node: Node) -> list[Any]:
    """A tracker names its camera in its diagnostics."""
    statuses: list[Any] = []
    listener = node.create_subscription(
        DiagnosticArray, "/diagnostics", lambda each: statuses.extend(each.status), 100
    )
    until = time.monotonic() + 1.3
    while time.monotonic() < until:
        rclpy.spin_once(node, timeout_sec=0.1)
    node.destroy_subscription(listener)
    return [
        each
        for each in statuses
        if each.hardware_id and "feature_fraction" in [pair.key for pair in each.values]
    ]


def _wait_for(find: Callable[[], Any], problem: str) -> Any:
    deadline = time.monotonic() + _PATIENCE
    while not (found := find()):
        if time.monotonic() > deadline:
            raise ValueError(problem)
        time.sleep(0.05)
    return found
