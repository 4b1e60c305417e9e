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
    size: tuple[int, ...] | None = None
    """The width and height that the boxes were drawn at, if that is known."""

    @property
    def is_negative(self) -> bool:
        """Whether it shows none of the class, not even a difficult one."""
        return not (self.boxes or self.ignored)

    def frame(self) -> Frame:
        """The image, read from its file."""
        frame = read_frame(self.image)
        require_size(self.image, self.size, frame.width, frame.height)
        return frame


def require_size(image: Path | str, labelled: tuple[int, ...] | None, width: int, height: int) -> None:
    """Refuse an image that is not the size that it was labelled at."""
    if labelled and labelled != (width, height):
        raise ValueError(
            f"{image} is {width}x{height}, but was labelled at {labelled[0]}x{labelled[1]}: "
            "if it has been resized or turned, so must its boxes and <size> be"
        )


def read_examples(folder: Path, class_id: str, split: str, label: str = "") -> list[Example]:
    """`label` is the objects' name in the annotations, if not `class_id`.

    With no list to train on, all images are, but for those listed for the test.
    """
    images = {path.stem: path for path in files_in(folder / "JPEGImages", IMAGE_SUFFIXES)}
    marks = _listed(folder, class_id, split, images)
    if marks is None:
        tests = _listed(folder, class_id, "test", images) or {}
        marks = dict.fromkeys(name for name in images if split == "train" and name not in tests)
    annotations = {path.stem: path for path in files_in(folder / "Annotations", {".xml"})}
    examples, names = [], set()
    for name, mark in marks.items():
        annotation = annotations.get(name, folder / "Annotations" / f"{name}.xml")
        if mark is None and name not in annotations:
            raise ValueError(
                f"{annotation} is missing: for an image with no objects, write <annotation/> in it"
            )
        objects = [] if mark in (0, -1) else read_objects(annotation)
        names |= {kind for kind, _, _ in objects}
        own = [(box, hard) for kind, box, hard in objects if kind == (label or class_id).casefold()]
        if own or mark in (-1, None):
            boxes, ignored = ([box for box, hard in own if hard == h] for h in (False, True))
            examples.append(Example(images[name], boxes, ignored, labelled_size(annotation) if own else None))
    if marks and not any(example.boxes for example in examples):
        raise ValueError(
            f"the {split} images of {folder} have no {label or class_id!r}: "
            f"set --label to one of {', '.join(sorted(names)) or 'their objects, but they have none'}"
        )
    return examples


def _listed(folder: Path, class_id: str, split: str, images: dict[str, Path]) -> dict[str, int | None] | None:
    """From the class's list for the split, or else the split's."""
    lists = [folder / "ImageSets" / "Main" / f"{name}.txt" for name in (f"{class_id}_{split}", split)]
    return next((_read_list(path, images) for path in lists if path.is_file()), None)


def labelled_size(path: Path) -> tuple[int, ...] | None:
    """An annotation's width and height. Some tools leave them out, or write zeros."""
    annotation = ElementTree.parse(path)
    sides = [re.search(r"\d+", annotation.findtext(f"size/{side}", "")) for side in ("width", "height")]
    size = tuple(int(side[0]) if side else 0 for side in sides)
    return size if all(size) else None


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
