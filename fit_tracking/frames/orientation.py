"""How a viewer turns a video or a photograph. OpenCV's releases ignore the tag, or differ on its sign."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2

from fit_tracking.frames.compressed import tiff_integers
from fit_tracking.frames.frame import Pixels

_EXIF_CHUNKS = {b"RIF": rb"EXIF....(?:Exif\0\0)?", b"\x89PN": rb"eXIf", b"\xff\xd8\xff": rb"Exif\0\0"}
"""How a file begins, and what comes before its EXIF data."""
_EXIF_ORIENTATION = 274


class Orientation(NamedTuple):
    transposed: bool = False
    mirrored: bool = False
    upside_down: bool = False

    def apply(self, image: Pixels) -> Pixels:
        if self.transposed:
            image = cv2.transpose(image)
        if self.mirrored:
            image = cv2.flip(image, 1)
        return cv2.flip(image, 0) if self.upside_down else image


def exif_orientation(data: bytes) -> Orientation | None:
    """That of a WebP, PNG or JPEG file. Every OpenCV applies TIFF's, but 4.x misses JPEG's behind XMP."""
    chunk = _EXIF_CHUNKS.get(data[:3])
    if not (found := chunk and re.search(chunk + rb"(?=II\*\0|MM\0\*)", data, re.DOTALL)):
        return None
    try:
        (tag,) = tiff_integers(memoryview(data)[found.end() :], _EXIF_ORIENTATION)
    except (KeyError, struct.error):
        return None
    return Orientation(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))


def avif_orientation(data: bytes) -> Orientation | None:
    """AVIF keeps it as quarter turns to the left, and then a mirror's axis."""
    header = data.partition(b"mdat")[0] if data[4:12] == b"ftypavif" else b""
    if not (boxes := dict(re.findall(rb"\0\0\0\x09(irot|imir)([\0-\3])", header))):
        return None
    turns, axis = ord(boxes.get(b"irot", b"\0")), boxes.get(b"imir")
    return Orientation(
        turns in (1, 3), (turns in (2, 3)) != (axis == b"\1"), (turns in (1, 2)) != (axis == b"\0")
    )


def read_orientation(path: Path) -> Orientation | None:
    """From the matrix of an MP4 or QuickTime file's first picture track. None for another kind of file."""
    with path.open("rb") as file:
        for end in _boxes(file, path.stat().st_size, (b"moov", b"trak", b"tkhd")):
            # In both of its versions, a track's header ends with the 3 × 3 matrix, the width and the height.
            file.seek(max(end - 44, 0))
            a, b, c, d, width = struct.unpack(">2i4x2i16xI4x", file.read(44).ljust(44, b"\0"))
            if width:
                return (
                    Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
                )
    return None


def _boxes(file: BinaryIO, end: int, path: tuple[bytes, ...]) -> Iterator[int]:
    """Where each box at this path ends, from the file's position on."""
    start = file.tell()
    while start + 16 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8), "big") if size == 1 else size or end - start
        if size < 8 or start + size > end:
            return
        if kind == path[0]:
            yield from _boxes(file, start + size, path[1:]) if path[1:] else [start + size]
        start += size
