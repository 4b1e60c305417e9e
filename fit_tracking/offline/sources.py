"""The frames of a video, an image folder, a webcam or a ROS bag, one at a time."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fit_tracking.frames.arrays import ArrayReader
from fit_tracking.frames.files import IMAGE_SUFFIXES, Video, files_in, read_image
from fit_tracking.frames.frame import Frame
from fit_tracking.frames.messages import MessageReader
from fit_tracking.offline.bags import Bag, is_bag

_USUAL_FPS = 30.0
_log = logging.getLogger("fit_tracking")


class Source(NamedTuple):
    frames: Iterator[tuple[int, Frame]]
    """Each with its zero-based place in the source. A damaged one is left out, with a warning."""
    fps: float
    length: int | None


def open_source(name: str, topic: str | None = None, start: int = 0) -> Source:
    path, arrays = Path(name), ArrayReader()
    if is_bag(path):
        bag = Bag(path, topic)
        return Source(_frames(bag, MessageReader().read, start), bag.fps or _USUAL_FPS, bag.length)
    if topic:
        raise ValueError(f"--topic is for ROS bags, and {path} is not one")
    if path.is_dir():
        # Benchmarks keep a sequence's images a level down.
        folders = [each for each in (path, path / "img", path / "color") if each.is_dir()]
        if not (files := max((files_in(each, IMAGE_SUFFIXES) for each in folders), key=len)):
            raise ValueError(
                f"{path} has no images ({', '.join(sorted(IMAGE_SUFFIXES))}), and is not a ROS bag"
            )
        return Source(
            _frames(files, lambda file: arrays.read(read_image(file)), start), _USUAL_FPS, len(files)
        )
    video = Video(int(name) if name.isdecimal() and not path.exists() else path)
    return Source(
        _frames(_to_the_end(video, name), arrays.read, start), video.fps or _USUAL_FPS, video.length
    )


def _frames(items: Iterable[Any], read: Callable[[Any], Frame], start: int) -> Iterator[tuple[int, Frame]]:
    # Seeking in a video lands on the wrong frame in many formats, so earlier ones are read and passed over.
    for index, item in itertools.islice(enumerate(items), start, None):
        try:
            frame = read(item)
            frame.load()
        except ValueError as error:
            if index == start:
                raise
            _log.warning("frame %d is skipped: %s", index, error)
        else:
            yield index, frame


def _to_the_end(video: Video, name: str) -> Iterator[Any]:
    count = 0
    for image in video:
        count += 1
        yield image
    if video.length and 0 < count < video.length:
        _log.warning("%s ends after %d frames, although its header promises %d", name, count, video.length)
