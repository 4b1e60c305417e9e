"""Labelled images in PASCAL VOC's layout."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from fit_tracking.box import Box
from fit_tracking.frames.files import IMAGE_SUFFIXES, files_in, read_frame
from fit_tracking.frames.frame import Frame
from fit_tracking.text import read_lines

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Example(NamedTuple):
    image: Path
    boxes: list[Box]
    ignored: list[Box]
    """The difficult ones, which count neither way."""

    @property
    def is_negative(self) -> bool:
        """Whether it shows none of the class, not even a difficult one."""
        return not (self.boxes or self.ignored)

    def frame(self) -> Frame:
        """The image, read from its file."""
        return read_frame(self.image)


def read_examples(folder: Path, class_id: str, split: str, label: str = "") -> list[Example]:
    """`label` is the objects' name in the annotations, if not `class_id`.

    Images come from the class's list for the split, or else the split's; with no lists, all are to train on.
    """
    images = {path.stem: path for path in files_in(folder / "JPEGImages", IMAGE_SUFFIXES)}
    lists = [folder / "ImageSets" / "Main" / f"{name}.txt" for name in (f"{class_id}_{split}", split)]
    listed = next(filter(Path.is_file, lists), None)
    marks = _read_list(listed, images) if listed else dict.fromkeys(images if split == "train" else ())
    annotations = {path.stem: path for path in files_in(folder / "Annotations", {".xml"})}
    examples, names = [], set()
    for name, mark in marks.items():
        annotation = annotations.get(name, folder / "Annotations" / f"{name}.xml")
        objects = [] if mark in (0, -1) else read_objects(annotation)
        names |= {kind for kind, _, _ in objects}
        own = [(box, hard) for kind, box, hard in objects if kind == (label or class_id).casefold()]
        if own or mark in (-1, None):
            examples.append(
                Example(images[name], *([box for box, hard in own if hard == h] for h in (False, True)))
            )
    if marks and not any(example.boxes for example in examples):
        raise ValueError(
            f"the {split} images of {folder} have no {label or class_id!r}: "
            f"set --label to one of {', '.join(sorted(names)) or 'their objects, but they have none'}"
        )
    return examples


def _read_list(path: Path, images: dict[str, Path]) -> dict[str, int | None]:
    marks: dict[str, int | None] = {}
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        marked = None if line in images else re.fullmatch(r"(.*?)[\s,;]+\+?(-1|0|1)", line)
        name = marked[1] if marked else line
        if name and name not in images and (name := Path(name).stem) not in images:
            raise ValueError(
                f"{path}, line {number}: {line[:60]!r} is not the name of an image, and 1, 0 or -1"
            )
        if name:
            marks[name] = int(marked[2]) if marked else None
    return marks


def read_objects(path: Path) -> list[tuple[str, Box, bool]]:
    """Each object's name, zero-based box and whether it is difficult, or a ValueError."""
    try:
        annotation: Any = ElementTree.parse(path)
        objects = []
        for each in annotation.findall("object"):
            left, top, right, bottom = (float(each.findtext(f"bndbox/{name}")) for name in _CORNERS)
            box = Box(left - 1, top - 1, right - left + 1, bottom - top + 1)
            if not (box.w > 0 and box.h > 0 and box.area < 1e10):
                raise ValueError(f"{box} is not a box")
            hard = each.findtext("difficult", "").strip().lower() in ("1", "true")
            objects.append((each.findtext("name", "").strip().casefold(), box, hard))
        return objects
    except (ElementTree.ParseError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a VOC annotation with {', '.join(_CORNERS)} for each object: {error}"
        ) from None
