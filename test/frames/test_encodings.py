import math
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from cameras import ENCODINGS, GREY, encode
from hypothesis import given, settings
from hypothesis import strategies as st

from fit_tracking import create_tracker
from fit_tracking.frames.messages import MessageReader


def centres(images, box):
    reader, tracker = MessageReader(), create_tracker()
    tracker.init(reader.read(images[0]), box)
    results = [tracker.update(reader.read(image)) for image in images[1:]]
    assert all(result.found for result in results)
    return [result.box.center for result in results]


def farthest(first, second):
    return max(map(math.dist, first, second))


@pytest.fixture(scope="module")
def short(clip):
    return [image for image, _ in clip[:30]], clip[0][1]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_is_tracked_like_bgr8(short, encoding):
    images, box = short
    reference = centres([encode(image, "bgr8") for image in images], box)
    assert farthest(centres([encode(image, encoding, padding=6) for image in images], box), reference) < (
        4 if encoding in GREY else 2
    )


@pytest.mark.parametrize("encoding", sorted(set(ENCODINGS) - GREY))
def test_colours_are_in_the_right_order(encoding):
    picture = np.zeros((32, 48, 3), np.uint8)
    picture[:, :16], picture[:, 16:32, 2], picture[:, 32:] = (200, 100, 40), 255, 0
    pixels = MessageReader().read(encode(picture, encoding)).region(5, 7, 12, 20)
    assert pixels.shape == (13, 7, 3)
    assert np.abs(pixels.astype(int) - (200, 100, 40)).max() <= 6


@given(st.sampled_from(ENCODINGS), st.lists(st.tuples(*[st.integers(0, 23)] * 4), min_size=1, max_size=4))
def test_a_region_is_that_part_of_the_whole(encoding, regions):
    message = encode(np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8), encoding)
    whole, frame = MessageReader().read(message).region(0, 0, 24, 24), MessageReader().read(message)
    for x1, x2, y1, y2 in regions:
        left, top, right, bottom = min(x1, x2), min(y1, y2), max(x1, x2) + 1, max(y1, y2) + 1
        np.testing.assert_allclose(
            frame.region(left, top, right, bottom), whole[top:bottom, left:right], atol=1
        )


def test_padding_that_is_no_whole_pixel_changes_nothing(short):
    images = [np.pad(image, ((0, 0), (0, 1), (0, 0)), "edge") for image in short[0]]
    padded = [encode(image, "rgb8", padding=61) for image in images]
    assert padded[0].step == 1984
    assert centres(padded, short[1]) == centres([encode(image, "rgb8") for image in images], short[1])


@pytest.mark.parametrize("levels", [(0, 1023), (0, 4095), (29000, 29400)])
@pytest.mark.parametrize("big_endian", [False, True])
def test_thermal_counts_are_steady_when_something_hot_enters(short, levels, big_endian):
    images, box = short
    messages = [encode(image, "mono16", big_endian=big_endian, levels=levels) for image in images]
    for message in messages[15:]:
        counts = np.frombuffer(message.data, ">u2" if big_endian else "<u2").reshape(480, 640).copy()
        counts[20:90, 540:610] = 60000
        message.data = counts.tobytes()
    assert farthest(centres(messages, box), centres([encode(image, "mono8") for image in images], box)) < 2


def test_levels_follow_a_change_of_exposure(short):
    reader, picture = MessageReader(), short[0][0]
    before = reader.read(encode(picture, "mono16", levels=(0, 400))).bgr()
    after = reader.read(encode(picture, "mono16", levels=(30000, 40000))).bgr()
    assert np.abs(before.astype(int) - after).max() <= 2


def test_floats_may_hold_nan_and_infinity():
    values = np.linspace(0, 1, 64 * 64, dtype=np.float32).reshape(64, 64)
    values[0, :3] = np.nan, np.inf, -np.inf
    message = SimpleNamespace(
        encoding="32FC1", width=64, height=64, step=256, is_bigendian=0, data=values.tobytes()
    )
    pixels = MessageReader().read(message).region(0, 0, 64, 64)[..., 0]
    assert pixels[0, 1:3].tolist() == [255, 0]
    assert pixels[32, 0] == pytest.approx(128, abs=3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"step": 0}, "step of at least 1920"),
        ({"step": 1280}, "step of at least 1920"),
        ({"data": b"123"}, "at least 921600 bytes"),
        ({"width": 0, "height": 0}, "empty: 0x0"),
        ({"encoding": "hsv9"}, "'hsv9' .640x480"),
        ({"width": 100000}, "over the limit"),
        ({"encoding": "nv12", "step": 1920}, "bytes"),
        ({"encoding": "yuyv", "width": 639}, "even width"),
    ],
)
def test_a_bad_image_is_refused_with_the_cause(short, change, cause):
    with pytest.raises(ValueError, match=cause):
        MessageReader().read(SimpleNamespace(**vars(encode(short[0][0], "rgb8")) | change))


@settings(max_examples=400)
@given(
    st.sampled_from(ENCODINGS),
    *[st.integers(0, 12)] * 2,
    st.integers(0, 60),
    st.booleans(),
    st.binary(max_size=700),
)
def test_any_raw_message_is_read_or_refused(encoding, width, height, step, big, data):
    message = SimpleNamespace(
        encoding=encoding, width=width, height=height, step=step, is_bigendian=big, data=data * 3
    )
    try:
        frame = MessageReader().read(message)
    except ValueError:
        return
    assert frame.bgr().shape == (height, width, 3)


def compressed(picture, suffix, format=""):
    return SimpleNamespace(format=format, data=cv2.imencode(suffix, picture)[1].tobytes())


@pytest.mark.parametrize(
    ("suffix", "format"),
    [
        (".jpg", "rgb8; jpeg compressed bgr8"),
        (".png", "png"),
        (".tiff", "bgr8; tiff compressed bgr8"),
        (".jpg", ""),
    ],
)
def test_compressed_images_are_tracked(short, suffix, format):
    images, box = short
    reference = centres([encode(image, "bgr8") for image in images], box)
    assert farthest(centres([compressed(image, suffix, format) for image in images], box), reference) < 2


def test_a_huge_compressed_image_is_refused_by_its_header():
    message = compressed(np.zeros((8, 8), np.uint8), ".png")
    message.data = message.data[:16] + struct.pack(">II", 30000, 30000) + message.data[24:]
    with pytest.raises(ValueError, match="30000x30000 image is over the limit"):
        MessageReader().read(message)


@pytest.mark.parametrize("order", "<>")
def test_a_huge_tiff_is_refused_by_its_header(order):
    sides = struct.pack(f"{order}IHHHIH2xHHII", 8, 2, 256, 3, 1, 30000, 257, 4, 1, 70000)
    message = SimpleNamespace(format="tiff", data=(b"II*\0" if order == "<" else b"MM\0*") + sides)
    with pytest.raises(ValueError, match="30000x70000 image is over the limit"):
        MessageReader().read(message)


@given(
    st.sampled_from([".jpg", ".png", ".tiff"]),
    st.integers(0, 700),
    st.integers(0, 700),
    st.binary(max_size=3),
)
def test_any_compressed_message_is_read_or_refused(suffix, length, at, damage):
    message = compressed(np.random.default_rng(0).integers(0, 256, (9, 14, 3), np.uint8), suffix)
    message.data = (message.data[:at] + damage + message.data[at + len(damage) :])[:length]
    try:
        frame = MessageReader().read(message)
    except ValueError as error:
        assert "image" in str(error)
    else:
        assert frame.bgr().shape == (frame.height, frame.width, 3)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_tracked_as_a_plain_array(clip):
    grey, box = clip[0][0][..., 1], clip[0][1]
    assert create_tracker().init(np.matrix(grey), box) == create_tracker().init(grey, box)
