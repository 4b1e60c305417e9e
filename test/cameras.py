"""Pictures as cameras encode them."""

from types import SimpleNamespace

import cv2
import numpy as np

BAYER = [f"bayer_{pattern}" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
ENCODINGS = [
    *("mono8", "8UC1", "rgb8", "bgr8", "8UC3", "rgba8", "bgra8", "8UC4"),
    *("mono16", "16UC1", "32FC1", "rgb16", "bgr16", "rgba16", "bgra16"),
    *(pattern + bits for pattern in BAYER for bits in ("8", "16")),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"),
]
GREY = {"mono8", "8UC1", "mono16", "16UC1", "32FC1"}


def encode(bgr, encoding, padding=0, big_endian=False, levels=(0, 4095)):
    """The fields of a sensor_msgs/Image. Padding is noise."""
    height, width, _ = bgr.shape
    rows = _values(bgr, encoding)
    rows = rows.reshape(len(rows), -1)
    if encoding == "32FC1":
        rows = (rows / 10 + 20).astype(">f4" if big_endian else "<f4")
    elif encoding.endswith("16") or encoding.startswith("16"):
        rows = (
            (levels[0] + rows / 255 * (levels[1] - levels[0])).round().astype(">u2" if big_endian else "<u2")
        )
    rows = np.ascontiguousarray(rows).view(np.uint8)
    noise = np.random.default_rng(0).integers(0, 256, (len(rows), padding), np.uint8)
    data = np.hstack([rows, noise]) if encoding != "nv24" else rows
    return SimpleNamespace(
        encoding=encoding,
        width=width,
        height=height,
        step=data.shape[1],
        is_bigendian=big_endian,
        data=data.tobytes(),
    )


def _values(bgr, encoding):
    height, width, _ = bgr.shape
    if encoding in GREY:
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    if encoding.startswith("bayer"):
        mosaic = np.empty((height, width), np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            mosaic[place // 2 :: 2, place % 2 :: 2] = bgr[
                place // 2 :: 2, place % 2 :: 2, "bgr".index(colour)
            ]
        return mosaic
    if encoding == "nv24":
        yuv = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV)
        return np.vstack([yuv[..., 0], yuv[..., 1:].reshape(-1, width)])
    if "yu" in encoding or "uy" in encoding or encoding.startswith("nv"):
        planar = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
        luma, (u, v) = planar[:height], planar[height:].reshape(2, height // 2, width // 2)
        chroma = np.dstack([v, u] if encoding == "nv21" else [u, v]).reshape(-1, width)
        if encoding.startswith("nv"):
            return np.vstack([luma, chroma])
        return np.dstack([luma, chroma.repeat(2, axis=0)][:: -1 if encoding in ("yuv422", "uyvy") else 1])
    colours = bgr[..., ::-1] if encoding.startswith("rgb") else bgr
    return (
        np.dstack([colours, np.full_like(bgr[..., 0], 255)])
        if "a" in encoding or "C4" in encoding
        else colours
    )
