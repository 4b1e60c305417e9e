"""Boxes, stamps and pictures to messages, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2DArray, Point2D

from fit_tracking.box import Box
from fit_tracking.frames.frame import Pixels
from fit_tracking.srv import FindTarget, InitTarget, InitTargetAt
from fit_tracking.targets.handoff import Detection
from fit_tracking.targets.history import SECOND


def header_at(stamp: int, frame_id: str = "") -> Header:
    return Header(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame_id)


def box_of(bbox: BoundingBox2D) -> Box:
    return Box.around(bbox.center.position.x, bbox.center.position.y, bbox.size_x, bbox.size_y)


def set_box(bbox: BoundingBox2D, box: Sequence[float]) -> None:
    # Anything but a float in these fields aborts the process when the message is sent.
    x, y, bbox.size_x, bbox.size_y = map(float, box)
    bbox.center.position.x, bbox.center.position.y = x + bbox.size_x / 2, y + bbox.size_y / 2


def init_request(box: Sequence[float], id: str = "", stamp: int = 0, class_id: str = "") -> Any:
    request = InitTarget.Request(header=header_at(stamp), id=id, class_id=class_id)
    set_box(request.bbox, box)
    return request


def point_request(point: Sequence[float], id: str = "", stamp: int = 0, class_id: str = "") -> Any:
    x, y = map(float, point)
    return InitTargetAt.Request(header=header_at(stamp), point=Point2D(x=x, y=y), id=id, class_id=class_id)


def find_request(
    picture: Pixels, box: Sequence[float] | None = None, id: str = "", class_id: str = ""
) -> Any:
    request = FindTarget.Request(image=image_message(picture, Header()), id=id, class_id=class_id)
    set_box(request.bbox, box or (0, 0, 0, 0))
    return request


def detections_of(message: Detection2DArray) -> list[Detection]:
    """Each under its likeliest class."""
    detections = []
    for each in message.detections:
        best = max(
            (result.hypothesis for result in each.results), key=lambda guess: guess.score, default=None
        )
        detections.append(
            Detection(box_of(each.bbox), best.class_id if best else "", best.score if best else 1.0, each.id)
        )
    return detections


def image_message(picture: Pixels, header: Header) -> Image:
    """Raises ImportError where cv_bridge cannot load, as beside a NumPy that it was not built for."""
    try:
        from cv_bridge import CvBridge

        message = CvBridge().cv2_to_imgmsg(picture, "bgr8")
    except (AttributeError, KeyError, SystemError) as error:
        raise ImportError(f"{type(error).__name__}: {error}") from None
    message.header = header
    return message
