"""ROS 1's .bag files."""

from __future__ import annotations

import contextlib
import functools
from pathlib import Path
from typing import Any

from rosbags.rosbag1 import Reader, ReaderError

from fit_tracking.offline.bags.storage import IMAGE_TYPES, Entry


def read_ros1(path: Path, stack: contextlib.ExitStack) -> list[Entry]:
    try:
        reader = stack.enter_context(Reader(path))
    except ReaderError as error:
        raise ValueError(f"{error} (`rosbag reindex` mends one that was cut short)") from None

    def read(connection: Any, place: Any) -> bytes:
        # With an index of one message, a fault in another cannot stop the reader.
        reader.indexes[connection.id] = [place]
        return bytes(next(reader.messages([connection]))[2])

    return [
        Entry(
            connection.topic,
            connection.msgtype,
            place.time,
            functools.partial(read, connection, place),
            is_ros1=True,
        )
        for connection in reader.connections
        if connection.msgtype in IMAGE_TYPES
        for place in sorted(reader.indexes[connection.id], key=lambda place: (place.chunk_pos, place.offset))
    ]
