"""The image messages of a ROS bag, read without ROS."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_KINDS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


def is_bag(path: Path) -> bool:
    return (
        path.suffix.lower() in (".mcap", ".db3", ".bag")
        and path.is_file()
        or (path / "metadata.yaml").is_file()
    )


class Bag:
    """One topic's messages, in order. `topic` may be left out if only one has images."""

    def __init__(self, path: Path, topic: str | None) -> None:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore

        self._path = path
        with self._explained():
            self._reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            self._reader.open()
        cameras = {
            name: each
            for name, each in self._reader.topics.items()
            if each.msgtype in _KINDS and each.msgcount
        }
        chosen = [name for name in cameras if topic is None or name.strip("/") == topic.strip("/")]
        if len(chosen) != 1:
            self._reader.close()
            listing = ", ".join(f"{name} ({each.msgcount} frames)" for name, each in cameras.items())
            problem = f"has no image topic {topic}" if topic else "has several image topics"
            raise ValueError(
                f"{path} {problem}; choose with --topic: {listing}" if cameras else f"{path} has no images"
            )
        self._topic = cameras[chosen[0]]
        self.length: int = self._topic.msgcount
        rate = (self.length - 1) * 1e9 / max(self._reader.duration, 1)
        self.fps = rate if 0 < rate < 1000 else None

    def __iter__(self) -> Iterator[Any]:
        with contextlib.closing(self._reader), self._explained():
            for connection, _, data in self._reader.messages(self._topic.connections):
                yield self._reader.deserialize(data, connection.msgtype)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each storage and compression has errors of its own.
            raise ValueError(f"{self._path} is damaged, or is not a ROS bag: {error}") from None
