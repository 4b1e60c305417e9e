"""No exception in a callback ends the node, or leaves a caller waiting."""

from __future__ import annotations

import contextlib
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.node import Node

from fit_tracking.ros.rclpy_private import RosError

_PAUSE_SECONDS = 0.01
"""After a failure, so that one which repeats cannot take a whole core."""


def explained(error: Exception) -> str:
    """One line. An error that nothing foresaw also says where it arose."""
    if isinstance(error, ValueError | RosError):
        return str(error).partition(", at /")[0]
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"


@contextlib.contextmanager
def surviving(report: Callable[[str], None]) -> Iterator[None]:
    """For the body of a thread's loop."""
    try:
        yield
    except Exception as error:
        report(explained(error))
        time.sleep(_PAUSE_SECONDS)


def guard_services(node: Node) -> None:
    """Make each service refuse a request on which it raises. rclpy's own raise on a wrong transition."""
    log = node.get_logger()

    def guarded(callback: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def answer(request: Any, response: Any) -> Any:
            try:
                return callback(request, response)
            except Exception as error:
                log.warning(f"refused: {explained(error)}", throttle_duration_sec=1.0)
                return _refusal(request, response, explained(error))

        return answer

    for service in node.services:
        service.callback = guarded(service.callback)


def _refusal(request: Any, response: Any, reason: str) -> Any:
    """`success` is false in a new response."""
    refused = SetParametersResult(successful=False, reason=reason)
    if isinstance(response, SetParameters.Response):
        response.results = [*response.results, *[refused] * (len(request.parameters) - len(response.results))]
    elif isinstance(response, SetParametersAtomically.Response):
        response.result = refused
    elif hasattr(response, "message"):
        response.success, response.message = False, reason
    return response
