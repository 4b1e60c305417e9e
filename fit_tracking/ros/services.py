"""The services that start and remove targets."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from fit_tracking.frames.messages import MessageReader, stamp_ns
from fit_tracking.ros.fair_lock import FairLock
from fit_tracking.ros.messages import box_of
from fit_tracking.srv import FindTarget, InitTarget, InitTargetAt, RemoveTarget
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.target_set import MAX_TARGETS

_REQUESTS = QoSProfile(depth=4 * MAX_TARGETS)
"""Room for every target to be started at once, by several clients."""


def offer_services(node: Node, pipeline: Pipeline, lock: FairLock, shut_down: threading.Event) -> None:
    """A request that raises is left for `guard_services` to refuse."""

    def answer(act: Callable[[Pipeline, Any], str], request: Any, response: Any) -> Any:
        if shut_down.is_set():
            raise ValueError("the node has been shut down")
        with lock:
            response.success, response.message = True, act(pipeline, request)
        node.get_logger().info(response.message, throttle_duration_sec=0.2)
        return response

    # Clients take init_target as the sign that the node is ready, so it comes last.
    for kind, name, act in (
        (RemoveTarget, "remove_target", _remove),
        (FindTarget, "find_target", _find),
        (InitTargetAt, "init_target_at", _start_at),
        (InitTarget, "init_target", _start),
    ):
        node.create_service(kind, name, functools.partial(answer, act), qos_profile=_REQUESTS)


def _start(pipeline: Pipeline, request: Any) -> str:
    header = request.header
    return pipeline.start(
        request.id, box_of(request.bbox), stamp_ns(header), request.class_id, header.frame_id
    )


def _start_at(pipeline: Pipeline, request: Any) -> str:
    header, point = request.header, (request.point.x, request.point.y)
    return pipeline.start_at(request.id, point, stamp_ns(header), request.class_id, header.frame_id)


def _find(pipeline: Pipeline, request: Any) -> str:
    box = box_of(request.bbox) if request.bbox.size_x or request.bbox.size_y else None
    return pipeline.start_from(request.id, MessageReader().read(request.image), box, request.class_id)


def _remove(pipeline: Pipeline, request: Any) -> str:
    return pipeline.targets.remove(request.id)
