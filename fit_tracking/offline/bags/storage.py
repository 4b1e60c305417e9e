"""What the storage formats have in common."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


class Entry(NamedTuple):
    """An image message that has been located, but not read."""

    topic: str
    type: str
    recorded_ns: int
    read: Callable[[], bytes]
    is_ros1: bool = False
    """Whether it is serialised as ROS 1 does, and not in CDR."""


def warn_incomplete(path: Path) -> None:
    logging.getLogger("fit_tracking").warning("%s is cut short or damaged: reading what is there", path.name)
