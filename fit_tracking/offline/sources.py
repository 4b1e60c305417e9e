"""The frames of a video, an image folder, a webcam or a ROS bag, one at a time."""

from __future__ import annotations

import functools
import logging
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fit_tracking.frames.arrays import ArrayReader
from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, image_folder, read_frame
from fit_tracking.frames.frame import Frame
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.messages import MessageReader, stamp_ns
from fit_tracking.frames.stack import STACK_SUFFIXES, count_pages, read_page
from fit_tracking.frames.video import USUAL_FPS, VIDEO_SUFFIXES, Video
from fit_tracking.offline.bags.timing import Times, frame_seconds

_BAG_SUFFIXES = {".mcap", ".db3", ".bag", ".active", ".zstd"}
_ANIMATION_CHUNK = re.compile(rb"\0\0\0\x08acTL|ANIM\x06\0\0\0|ftypavis")
_NOTICEABLE_STRETCH = 0.01
_log = logging.getLogger("fit_tracking")


class Shot(NamedTuple):
    number: int
    """The frame's zero-based place in the source."""
    seconds: float
    """When it was taken, by a clock that never stands still or steps back."""
    frame: Frame


class Source(NamedTuple):
    shots: Iterator[Shot]
    """A damaged frame is left out, with a warning."""
    fps: float
    length: int | None
    files: list[Path]
    """What it reads, and so what no output may replace."""


def open_source(name: str, topic: str | None = None, start: int = 0) -> Source:
    if not name:
        raise ValueError("the source's name is empty")
    if re.match(r"\w+://", name):
        raise ValueError("a URL cannot be read: save the stream to a file, or track it with the ROS node")
    path = Path(name)
    if path.name == "metadata.yaml" and path.is_file():
        path = path.parent
    folder = image_folder(path) if path.is_dir() else None
    images = files_in(folder, IMAGE_SUFFIXES) if folder else []
    if _is_bag(path, has_images=len(images) > 1):
        return _open_bag(path, topic, start)
    if topic:
        path.stat()
        raise ValueError(f"--topic is for ROS bags, and {path} is not one")
    if folder:
        videos = files_in(path, VIDEO_SUFFIXES)
        if len(images) == 1 and not videos and images[0].suffix.lower() in STACK_SUFFIXES:
            return open_source(str(images[0]), start=start)
        if len(images) > 1 or (images and not videos):
            _warn_of_mixed_series(images)
            shots = _still_shots(lambda n, levels: read_frame(images[n], levels), len(images), start)
            return Source(shots, USUAL_FPS, len(images), [folder, *images])
        if len(videos) > 1:
            raise ValueError(f"{path} holds several videos: name one, such as {videos[0]}")
        if not videos:
            kinds = ", ".join(sorted(IMAGE_SUFFIXES))
            raise ValueError(f"{path} has no images ({kinds}) and no video, and is not a ROS bag")
        path = videos[0]
    if path.suffix.lower() in STACK_SUFFIXES:
        pages = count_pages(path)
        return Source(
            _still_shots(functools.partial(read_page, path), pages, start), USUAL_FPS, pages, [path]
        )
    if _is_still(path):
        return Source(
            _still_shots(lambda _, levels: read_frame(path, levels), 1, start), USUAL_FPS, 1, [path]
        )
    video = Video(int(name) if name.isdecimal() and not path.exists() else path)
    if abs(video.pixel_aspect - 1) > _NOTICEABLE_STRETCH:
        _log.warning(
            "%s has pixels %.3g times as wide as high: boxes count those, not a player's stretched ones",
            path,
            video.pixel_aspect,
        )
    return Source(_video_shots(video, path, start), video.fps or USUAL_FPS, video.length, [path])


def _is_still(path: Path) -> bool:
    """An animated PNG, WebP or AVIF is a video."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not _ANIMATION_CHUNK.search(path.read_bytes())


def _is_bag(path: Path, has_images: bool) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _BAG_SUFFIXES
    has_storage = bool(files_in(path, _BAG_SUFFIXES))
    return has_storage + (path / "metadata.yaml").is_file() > has_images


def _skip(number: int, start: int, reason: object) -> None:
    """The boxes were drawn on the first frame, so no other can stand in for it."""
    if number == start:
        raise ValueError(f"frame {number} cannot be read: {reason} (--start picks another)") from None
    _log.warning("frame %d is skipped: %s", number, reason)


def _warn_of_mixed_series(files: list[Path]) -> None:
    """Such as rgb_1.png beside depth_1.png, or a preview."""
    examples = {re.sub(r"\d+", "0", file.name.lower()): file.name for file in reversed(files)}
    if 1 < len(examples) < len(files):
        names = " and ".join(sorted(examples.values())[:2])
        _log.warning("%s has images named in several ways, such as %s: all are read", files[0].parent, names)


def _still_shots(read: Callable[[int, Levels], Frame], count: int, start: int) -> Iterator[Shot]:
    levels = Levels()
    for number in range(start, count):
        try:
            yield Shot(number, number / USUAL_FPS, read(number, levels))
        except (ValueError, OSError) as error:
            _skip(number, start, error)


def _video_shots(video: Video, path: Path, start: int) -> Iterator[Shot]:
    reader, count, seconds = ArrayReader(), 0, 0.0
    # Seeking lands on the wrong frame in many formats, so earlier ones are read and passed over.
    for count, (seconds, image) in enumerate(video, 1):
        if count > start and image is None:
            _skip(count - 1, start, "it is damaged")
        elif count > start and image is not None:
            yield Shot(count - 1, seconds, reader.read(image))
    # Many headers give only a duration, which a camera that left frames out still fills.
    if (
        video.length
        and count < video.length
        and (seconds + seconds / count) * (video.fps or 0) < video.length - 0.5
    ):
        _log.warning(
            "%s ends after %d frames, although its header promises %d: it is cut short or trimmed, "
            "or its sound lasts longer",
            path,
            count,
            video.length,
        )


def _open_bag(path: Path, topic: str | None, start: int) -> Source:
    from fit_tracking.offline.bags.bag import Bag  # Its libraries are slow to load.

    bag = Bag(path, topic)
    fps = bag.fps or USUAL_FPS
    waiting: deque[tuple[int, Frame]] = deque()  # A frame's time is known once the next is read.

    def read() -> Iterator[Times]:
        reader = MessageReader()
        for number, entry in enumerate(bag.entries[start:], start):
            try:
                message = bag.message(entry)
                waiting.append((number, reader.read(message)))
            except ValueError as error:
                _skip(number, start, error)
            else:
                yield Times(stamp_ns(message.header), entry.recorded_ns)

    def shots() -> Iterator[Shot]:
        with bag:
            for seconds in frame_seconds(read(), fps):
                number, frame = waiting.popleft()
                yield Shot(number, seconds, frame)

    return Source(shots(), fps, len(bag.entries), [path, path / "metadata.yaml", *bag.files])
