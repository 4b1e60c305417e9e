"""One target's labels, and the pictures that they belong to."""

from __future__ import annotations

import dataclasses
import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, read_frame
from fit_tracking.frames.frame import Pixels
from fit_tracking.frames.levels import Levels
from fit_tracking.frames.video import Video
from fit_tracking.offline.arguments import naming_failures
from fit_tracking.offline.scoring.labels import ABSENCE_FILES, Boxes, Flags, read_boxes, without_empty
from fit_tracking.text import read_lines

ZEROS = ("auto", "absent", "unlabelled")

# OTB labels only part of these folders: name and pictures to the labelled ones.
_OTB_PARTS = {
    ("David", 770): slice(299, 770),
    ("Diving", 231): slice(215),
    ("Football1", 81): slice(74),
    ("Freeman3", 474): slice(460),
    ("Freeman4", 297): slice(283),
}


@dataclasses.dataclass
class Sequence:
    name: str
    labels: Path
    one_based: bool
    pictures: Path
    """A video or a folder of images."""
    part: slice | None = None
    """Which of a folder's images are labelled, if not all."""
    zeros: str = "auto"
    """What a row of zeros means: one of `ZEROS`."""
    nan_is_absent: bool = False

    @property
    def truth(self) -> Boxes:
        """NaN where the target is absent, and where the frame is not labelled."""
        return self._labelled[0]

    @property
    def absent(self) -> Flags:
        """The frames that are known not to show the target."""
        return self._labelled[1]

    def images(self, indices: range) -> Iterator[Pixels]:
        """These frames in 8-bit BGR, which every tracker takes."""
        if self.pictures.is_dir():
            files, levels = self._files(), Levels()
            for index in indices:
                yield read_frame(files[index], levels).bgr()
        elif indices.step < 0:
            yield from _backwards(self.images(indices[::-1]))
        else:
            count = 0
            for count, (_, image) in enumerate(Video(self.pictures), 1):
                if count - 1 in indices:
                    if image is None:
                        raise ValueError(f"frame {count - 1} of {self.pictures} is damaged")
                    yield image
            self._require_frames(count)

    @functools.cached_property
    def _labelled(self) -> tuple[Boxes, Flags]:
        return self._read()

    def _read(self) -> tuple[Boxes, Flags]:
        boxes = read_boxes(self.labels, self.one_based)
        absent = boxes[:, 2] == 0
        if self.zeros == "unlabelled" or (self.zeros == "auto" and _is_sparse(boxes[:, 2] > 0)):
            absent[:] = False
        elif self.zeros == "auto" and not absent[-2:].all():
            absent[-1] = False  # Labels that were one row short get padded so.
        absent |= np.isnan(boxes[:, 2]) & self.nan_is_absent
        for path in (self.labels.with_name(name) for name in ABSENCE_FILES):
            if path.is_file():
                flags = re.findall(r"\d+", " ".join(read_lines(path)))
                if len(flags) != len(boxes):
                    raise ValueError(f"{path} has {len(flags)} flags for {len(boxes)} labels")
                absent |= np.array(flags) != "0"
        boxes[absent] = np.nan
        return without_empty(boxes), absent

    def _files(self) -> list[Path]:
        files = files_in(self.pictures, IMAGE_SUFFIXES)
        if len(files) != len(self.truth):
            files = files[self.part or _OTB_PARTS.get((self.labels.parent.name, len(files)), slice(None))]
        self._require_frames(len(files))
        return files

    def _require_frames(self, count: int) -> None:
        if count != len(self.truth):
            raise ValueError(
                f"{self.labels} has {len(self.truth)} rows, but {self.pictures} has {count} frames: "
                "each frame needs a row, NaN,NaN,NaN,NaN if it has no label"
            )


def _backwards(images: Iterator[Pixels]) -> Iterator[Pixels]:
    """Through a file, since a minute of 1080p takes 11 GB."""
    with naming_failures(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        places = []
        for image in images:
            places.append((file.tell(), image.shape))
            file.write(image.tobytes())
        for start, shape in reversed(places):
            file.seek(start)
            file.readinto((image := np.empty(shape, np.uint8)).data)
            yield image


def _is_sparse(has_box: Flags) -> bool:
    """Whether only key frames were labelled: a real target does not vanish after most frames that show it."""
    return bool((has_box[:-1] & ~has_box[1:]).sum() > has_box[:-1].sum() / 2)
