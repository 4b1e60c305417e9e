"""Finds labelled sequences in the folders of OTB, VOT, UAV123, GOT-10k and LaSOT, or in a user's own."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from fit_tracking.frames.arrays import ArrayReader
from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, image_folder, read_image
from fit_tracking.frames.frame import Pixels
from fit_tracking.frames.video import VIDEO_SUFFIXES, Video
from fit_tracking.offline.scoring.labels import ABSENCE_FILES, LABEL_FILE, Boxes, read_labels
from fit_tracking.text import read_lines

# OTB labels only part of these folders: name and pictures to the labelled ones.
_OTB_PARTS = {
    ("David", 770): slice(299, 770),
    ("Diving", 231): slice(215),
    ("Football1", 81): slice(74),
    ("Freeman3", 474): slice(460),
    ("Freeman4", 297): slice(283),
}
_UAV_ENTRY = re.compile(r"'name','([^']+)','path','([^']+)','startFrame',(\d+),'endFrame',(\d+)")
_MAX_DEPTH = 4


@dataclasses.dataclass
class Sequence:
    name: str
    labels: Path
    one_based: bool
    pictures: Path
    """A video or a folder of images."""
    part: slice | None = None
    """Which of a folder's images are labelled, if not all."""

    @functools.cached_property
    def truth(self) -> Boxes:
        boxes = read_labels(self.labels, self.one_based)
        for path in (self.labels.with_name(name) for name in ABSENCE_FILES):
            if path.is_file():
                flags = re.findall(r"\d+", " ".join(read_lines(path)))
                if len(flags) != len(boxes):
                    raise ValueError(f"{path} has {len(flags)} flags for {len(boxes)} labels")
                boxes[np.array(flags) != "0"] = np.nan
        return boxes

    def images(self, indices: range) -> Iterator[Pixels]:
        """These frames in 8-bit BGR, which every tracker takes."""
        if self.pictures.is_dir():
            files, reader = self._files(), ArrayReader()
            for index in indices:
                yield reader.read(read_image(files[index])).bgr()
        elif indices.step < 0:
            yield from reversed(list(self.images(indices[::-1])))
        else:
            count = 0
            for count, (_, image) in enumerate(Video(self.pictures), 1):
                if count - 1 in indices:
                    if image is None:
                        raise ValueError(f"frame {count - 1} of {self.pictures} is damaged")
                    yield image
            self._require_frames(count)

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
                "each frame needs a row, 0,0,0,0 if it has no label"
            )


def find_sequences(root: Path) -> list[Sequence]:
    """Every sequence in or under this folder, sorted by name."""
    root = root.resolve()
    sequences = list(_search(root, _MAX_DEPTH))
    if not sequences:
        raise ValueError(
            f"{root} has no sequences: expected folders that hold groundtruth_rect.txt or groundtruth.txt "
            "beside a video or images, or UAV123's configSeqs.m"
        )
    uses = Counter(sequence.name for sequence in sequences)
    for sequence in sequences:
        if uses[sequence.name] > 1:
            sequence.name = (sequence.labels.parent.parent.relative_to(root) / sequence.name).as_posix()
    return sorted(sequences, key=lambda sequence: sequence.name)


def halves(sequences: list[Sequence]) -> dict[str, list[Sequence]]:
    """One half to tune on, and one to check that a gain is real."""
    return {"tune": sequences[::2], "held-out": sequences[1::2]}


def named(sequences: list[Sequence], names: Iterable[str]) -> list[Sequence]:
    wanted = set(names)
    if unknown := wanted - {sequence.name for sequence in sequences}:
        examples = ", ".join(sequence.name for sequence in sequences[:5])
        raise ValueError(f"there is no sequence {min(unknown)!r}; the names begin {examples}")
    return [sequence for sequence in sequences if sequence.name in wanted]


def _search(folder: Path, depth: int) -> Iterator[Sequence]:
    entries = sorted(folder.iterdir())
    if labels := [path for path in entries if LABEL_FILE.fullmatch(path.name)]:
        for path in labels:
            target = "".join(path.suffixes[:-1])  # OTB numbers a video's targets, and leaves one file empty.
            if not target or path.read_bytes().strip():
                yield Sequence(folder.name + target, path, "_rect" in path.name.lower(), _pictures_in(folder))
    elif folder.parent.name == "anno" and (folder.parent.parent / "configSeqs.m").is_file():
        yield from _uav_sequences(folder)
    elif (folder / "configSeqs.m").is_file() and (folder / "data_seq").is_dir():
        for pictures in sorted((folder / "data_seq").iterdir()):
            yield from _uav_sequences(folder / "anno" / pictures.name)
    elif depth:
        for path in entries:
            if path.is_dir() and not path.name.startswith((".", "__MACOSX")):
                yield from _search(path, depth - 1)


def _pictures_in(folder: Path) -> Path:
    images, videos = image_folder(folder), files_in(folder, VIDEO_SUFFIXES)
    if len(files_in(images, IMAGE_SUFFIXES)) > 1:
        return images
    if len(videos) != 1:
        raise ValueError(
            f"{folder} must hold images or one video beside its labels; it has {len(videos)} videos"
        )
    return videos[0]


def _uav_sequences(annotations: Path) -> Iterator[Sequence]:
    """UAV123 cuts several sequences from one folder, and reuses their names for the long ones of UAV20L."""
    root = annotations.parent.parent
    entries = _UAV_ENTRY.findall("".join(read_lines(root / "configSeqs.m")).replace(" ", ""))
    for labels in sorted(annotations.glob("[!.]*.txt")):
        rows = sum(bool(line.strip()) for line in read_lines(labels))
        for name, path, first, last in entries:
            if name == labels.stem and int(last) - int(first) + 1 == rows:
                pictures = root.joinpath("data_seq", *PureWindowsPath(path).parts[-2:])
                yield Sequence(name, labels, True, pictures, slice(int(first) - 1, int(last)))
                break
        else:
            raise ValueError(
                f"{root / 'configSeqs.m'} lists no {labels.stem} of {rows} frames, as {labels} has"
            )
