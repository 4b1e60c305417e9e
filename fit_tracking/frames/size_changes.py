"""Finds where a video's pictures change size or pixel format, from the headers of its undecoded packets.

Unless OpenCV scales such pictures, it freezes, crops or garbles them, or crashes, and no property tells.
"""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Hashable, Iterator
from pathlib import Path

import cv2
import numpy as np

_PLAIN_HEADERS = {
    rb"\xff\xd8": rb".*?\xff[\xc0-\xc2]\0(?:\x0b\x08(....)|\x11\x08(....)\x03.(.)..(.))",  # JPEG
    rb"...\x9d\x01\x2a": rb"...\x9d\x01\x2a(....)",  # VP8
    rb"(\x12\0)?\x0a.\0\0\0": rb"(?:\x12\0)?\x0a.\0\0\0(.....)",  # AV1
}
"""How a stream's first packet begins, and where its packets have the size. OpenCV 4.6 names few codecs."""
_PACKED_HEADERS = {
    "h264": (rb"\0\0\0\x01", rb"[\x27\x47\x67]"),
    "hevc": (rb"\0?\0\0\x01", rb"\x42\x01"),
    "m4v": (rb"\0\0\x01[\0\xb0]", rb"\0\0\0\x01\x20"),
    "m2v": (rb"\0\0\x01\xb3", rb"\xb3(?!...\0\0\x01)"),
}
"""How a packet begins, and its header after a start code. OpenCV reads that, from a file with this suffix."""
_HEADER_BYTES = 8192
_VP9_SYNC = rb".\x49\x83\x42"
_VP9_BITS = re.compile(
    r"""10 (?: 00 00.{26} .{4} | 01 00.{26} .{5} | 10 00.{26} (?:111.|.{7})  # A key frame, by its profile.
             | (?:0.|10) 01 (?:11|10..|010|000..) .{20} 000  # Another, that is the size of no reference.
           ) (.{32})""",
    re.VERBOSE,
)


def changes(name: str) -> Iterator[bool]:
    """For each packet of this file, whether its picture is unlike the first in a way that OpenCV garbles."""
    if _opencv_scales():
        return
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # It would turn the packets.
    first, opened, layouts = b"", set[bytes](), set[Hashable]()
    while capture.grab():
        data = capture.retrieve()[1]
        packet = b"" if data is None else data.tobytes()
        first = first or packet
        layouts.update(filter(None, [_plain_layout(packet, first), *_packed_layouts(packet, opened)]))
        yield len(layouts) > 1


def _plain_layout(packet: bytes, first: bytes) -> Hashable:
    for start, header in _PLAIN_HEADERS.items():
        if re.match(start, first, re.DOTALL) and (found := re.match(header, packet, re.DOTALL)):
            return found.groups()
    if not re.match(_VP9_SYNC, first, re.DOTALL):
        return None
    bits = _VP9_BITS.match("".join(f"{byte:08b}" for byte in packet[:10]))
    return bits[1] if bits else None


def _packed_layouts(packet: bytes, opened: set[bytes]) -> Iterator[Hashable]:
    """Those of the headers that are not yet in `opened`."""
    for suffix, (start, header) in _PACKED_HEADERS.items():
        if not re.match(start, packet):
            continue
        headers = re.compile(rb"\0\0\x01" + header + rb".*?(?=\0\0\x01)", re.DOTALL)
        for each in set(headers.findall(packet, 0, _HEADER_BYTES)) - opened:
            opened.add(each)
            # FFmpeg may have added the file's first header to the packet, where it would prevail.
            capture = _open(each.join(headers.split(packet)), suffix)
            size = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            if min(size) > 0:
                yield size, capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)


@functools.cache
def _opencv_scales() -> bool:
    """It depends on FFmpeg's version too, so it is tried: on a black picture, then a shorter, white one."""
    pictures = np.zeros((32, 16, 3), np.uint8), np.full((16, 16, 3), 255, np.uint8)
    capture = _open(b"".join(cv2.imencode(".jpg", each)[1].tobytes() for each in pictures), "mjpeg")
    capture.read()
    second = capture.read()[1]
    return second is not None and second.shape == pictures[0].shape and bool(second.all())


def _open(data: bytes, suffix: str) -> cv2.VideoCapture:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"probe.{suffix}")).write_bytes(data)
        return cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
