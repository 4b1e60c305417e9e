"""One camera's messages in a bag. Nothing is read of the other topics, so they cannot be in the way."""

from __future__ import annotations

import contextlib
import itertools
import logging
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML, YAMLError

from fit_tracking.frames.files import files_in
from fit_tracking.frames.messages import stamp_ns
from fit_tracking.offline.bags.mcap import read_mcap
from fit_tracking.offline.bags.ros1 import read_ros1
from fit_tracking.offline.bags.sqlite import read_sqlite
from fit_tracking.offline.bags.storage import Entry, zstd
from fit_tracking.offline.bags.timing import Times, frame_rate

_READERS = {".mcap": read_mcap, ".db3": read_sqlite, ".bag": read_ros1, ".active": read_ros1}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_RATE_SAMPLES = 9
_log = logging.getLogger("fit_tracking")


class Bag(contextlib.ExitStack):
    """`topic` may be left out if only one has images."""

    def __init__(self, path: Path, topic: str | None) -> None:
        super().__init__()
        self.files = _storage_files(path)
        try:
            parts = self._locate_images()
            chosen = _choose_topic(path, Counter(entry.topic for part in parts for entry in part), topic)
        except BaseException:
            self.close()
            raise
        self.entries = [entry for part in parts for entry in _in_time_order(part, chosen)]
        self._is_ros1 = self.entries[0].is_ros1
        self._types = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_HUMBLE)

    @property
    def fps(self) -> float | None:
        """The camera's usual rate, whenever it started and however long it paused."""
        middle, sample = max(len(self.entries) - _RATE_SAMPLES, 0) // 2, []
        for entry in self.entries[middle : middle + _RATE_SAMPLES]:
            with contextlib.suppress(ValueError):
                sample.append(Times(stamp_ns(self.message(entry).header), entry.recorded_ns))
        return frame_rate([entry.recorded_ns for entry in self.entries], sample)

    def message(self, entry: Entry) -> Any:
        try:
            data = entry.read()
            if self._is_ros1:
                return self._types.deserialize_ros1(data, entry.type)
            is_compressed = data.startswith(_ZSTD_MAGIC)
            return self._types.deserialize_cdr(zstd.decompress(data) if is_compressed else data, entry.type)
        except Exception as error:  # Each storage and compression has errors of its own.
            raise ValueError(f"its message is damaged: {error}") from None

    def _locate_images(self) -> list[list[Entry]]:
        """Each file's, as they were written."""
        parts, faults = [], []
        for file in self.files:
            try:
                parts.append(_READERS[_format(file)](self._unpacked(file), self))
            except OSError:
                raise
            except Exception as error:
                faults.append(f"{file} is damaged, or is not a ROS bag: {error}")
        if len(faults) == len(self.files):
            raise ValueError(faults[0])
        for fault in faults:
            _log.warning("%s; its frames are left out", fault)
        return parts

    def _unpacked(self, file: Path) -> Path:
        if file.suffix.lower() != ".zstd":
            return file
        unpacked = Path(self.enter_context(tempfile.TemporaryDirectory()), file.stem)
        # If it is cut short, the storage's reader says so.
        with zstd.open(file) as source, unpacked.open("wb") as target, contextlib.suppress(EOFError):
            target.writelines(iter(source.read1, b""))
        return unpacked


def _in_time_order(entries: list[Entry], topic: str) -> list[Entry]:
    entries = [entry for entry in entries if entry.topic == topic]
    steps = (last.recorded_ns - now.recorded_ns for last, now in itertools.pairwise(entries))
    if (back := max(steps, default=0)) > 0:
        _log.warning(
            "the recorder's clock stepped back by %.3g s: frames are read in the order of its times, as a "
            "player sends them, which may not be the camera's",
            back / 1e9,
        )
    return sorted(entries, key=lambda entry: entry.recorded_ns)


def _choose_topic(path: Path, cameras: Counter[str], topic: str | None) -> str:
    chosen = [name for name in cameras if topic is None or name.strip("/") == topic.strip("/")]
    if len(chosen) == 1:
        return chosen[0]
    if not cameras:
        raise ValueError(f"{path} has no images: no topic is a sensor_msgs Image or CompressedImage")
    listing = ", ".join(f"{name} ({count} frames)" for name, count in sorted(cameras.items()))
    problem = f"has no image topic {topic}" if topic else "has several image topics"
    raise ValueError(f"{path} {problem}; choose with --topic: {listing}")


def _format(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".zstd")).suffix


def _storage_files(path: Path) -> list[Path]:
    if not path.is_dir():
        if _format(path) not in _READERS:
            raise ValueError(f"{path} is not a ROS bag: its name has neither .mcap nor .db3")
        return [path]
    files = [file for file in files_in(path, {*_READERS, ".zstd"}) if _format(file) in _READERS]
    # A file that was unpacked by hand lies beside its original.
    files = [file for file in files if file.with_suffix("") not in files]
    listed = _listed_files(path / "metadata.yaml")
    if named := [file for file in files if file.name.removesuffix(".zstd") in listed]:
        if missing := listed - {file.name.removesuffix(".zstd") for file in named}:
            _log.warning("%s lacks %s: reading the rest", path, ", ".join(sorted(missing)))
        return named
    if not files:
        raise ValueError(f"{path} is not a ROS bag: it has no .mcap or .db3 file")
    if len({re.sub(r"_\d+(?=\.)|\.zstd$", "", file.name) for file in files}) > 1:
        raise ValueError(f"{path} holds several bags: name one, such as {files[0]}")
    return files


def _listed_files(metadata: Path) -> set[str]:
    """Empty if the recorder was stopped before it wrote the list."""
    try:
        names = YAML(typ="safe").load(metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
        return {Path(name).name.removesuffix(".zstd") for name in names}
    except (OSError, YAMLError, LookupError, TypeError, ValueError):
        return set()
