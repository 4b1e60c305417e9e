"""Finds labelled sequences in the folders of OTB, VOT, UAV123, GOT-10k, LaSOT and MOT, or a user's own."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, image_folder
from fit_tracking.frames.video import VIDEO_SUFFIXES
from fit_tracking.offline.scoring.crowds import MOT_LABELS, people
from fit_tracking.offline.scoring.labels import LABEL_FILE
from fit_tracking.offline.scoring.sequence import Sequence
from fit_tracking.text import read_lines

_UAV_ENTRY = re.compile(r"'name','([^']+)','path','([^']+)','startFrame',(\d+),'endFrame',(\d+)")
_MAX_DEPTH = 4


def find_sequences(root: Path, zeros: str = "auto") -> list[Sequence]:
    """Every sequence in or under this folder, sorted by name."""
    root = Path(os.path.realpath(root))  # Path.resolve raises a RuntimeError on a loop of links.
    sequences = list(_search(root, _MAX_DEPTH))
    if not sequences:
        raise ValueError(
            f"{root} has no sequences: expected folders that hold groundtruth_rect.txt or groundtruth.txt "
            "beside a video or images, MOTChallenge's gt/gt.txt, or UAV123's configSeqs.m"
        )
    uses = Counter(sequence.name for sequence in sequences)
    for sequence in sequences:
        sequence.zeros = zeros
        if uses[sequence.name] > 1 and sequence.labels.parent != root:
            sequence.name = (sequence.labels.parent.relative_to(root).parent / sequence.name).as_posix()
    uses = Counter(sequence.name for sequence in sequences)
    for sequence in sequences:
        if uses[sequence.name] > 1:  # One folder has two label files.
            sequence.name += f"/{sequence.labels.name}"
    return sorted(sequences, key=lambda sequence: sequence.name)


def halves(sequences: list[Sequence]) -> dict[str, list[Sequence]]:
    """One half to tune on, and one to check that a gain is real."""
    return {"tune": sequences[::2], "held-out": sequences[1::2]}


def named(sequences: list[Sequence], lines: Iterable[str]) -> list[Sequence]:
    """A line is a name, a comment, or a spreadsheet's row of names."""
    names, wanted = [normalize("NFC", sequence.name) for sequence in sequences], set[str]()
    for line in (normalize("NFC", each.strip()) for each in lines):
        if line in names:
            wanted.add(line)
        elif not line.startswith("#"):
            wanted.update(cell.strip(' "') for cell in re.findall(r'"[^"]*"|[^,;\t]+', line))
    if unknown := wanted - {"", *names}:
        raise ValueError(f"there is no sequence {min(unknown)!r}; the names begin {', '.join(names[:5])}")
    return [sequence for sequence, name in zip(sequences, names, strict=True) if name in wanted]


def _search(folder: Path, depth: int) -> Iterator[Sequence]:
    entries = sorted(folder.iterdir())
    if labels := [path for path in entries if LABEL_FILE.fullmatch(path.name)]:
        for path in labels:
            target = "".join(path.suffixes[:-1])  # OTB numbers a video's targets, and leaves one file empty.
            if not target or path.read_bytes().strip():
                one_based, is_vot = "_rect" in path.name.lower(), (folder / "sequence").is_file()
                yield Sequence(
                    folder.name + target, path, one_based, _pictures_in(folder), nan_is_absent=is_vot
                )
    elif (folder / MOT_LABELS).is_file():
        yield from people(folder)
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
    # An entry that is commented out counts only if no other fits.
    lines = sorted(read_lines(root / "configSeqs.m"), key=lambda line: line.lstrip().startswith("%"))
    entries = _UAV_ENTRY.findall(re.sub(r"\s|\.\.\.", "", "".join(lines)).replace('"', "'"))
    for labels in sorted(annotations.glob("[!.]*.txt")):
        rows = sum(bool(line.strip()) for line in read_lines(labels))
        for name, path, first, last in entries:
            if name == labels.stem and int(last) - int(first) + 1 == rows:
                pictures = root.joinpath("data_seq", *PureWindowsPath(path).parts[-2:])
                part = slice(int(first) - 1, int(last))
                yield Sequence(name, labels, True, pictures, part, nan_is_absent=True)
                break
        else:
            raise ValueError(
                f"{root / 'configSeqs.m'} lists no {labels.stem} of {rows} frames, as {labels} has"
            )
