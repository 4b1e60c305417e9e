"""Bags as recorders, and their crashes, leave them."""

import contextlib
import re
import shutil
import sqlite3
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from fit_tracking.offline.sources import open_source

STORE = get_typestore(Stores.ROS2_JAZZY)
MCAP, SQLITE = StoragePlugin.MCAP, StoragePlugin.SQLITE3
each_storage = pytest.mark.parametrize("storage", [MCAP, SQLITE], ids=["mcap", "sqlite"])


def serialised(image, compressed=False, stamp=0):
    types, kind = STORE.types, f"sensor_msgs/msg/{'Compressed' * compressed}Image"
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "")
    height, width = image.shape[:2]
    fields = (
        ("png", cv2.imencode(".png", image)[1].ravel())
        if compressed
        else (height, width, "bgr8", 0, 3 * width, image.ravel())
    )
    return bytes(STORE.serialize_cdr(types[kind](header, *fields), kind))


def write_bag(path, messages, storage, topics=("/camera",), compressed=False, zstd=None, times=None):
    """The camera runs at 10 Hz, and starts a minute after a topic whose type rosbags hashes wrongly."""
    kind = f"sensor_msgs/msg/{'Compressed' * compressed}Image"
    bag = Writer(path, version=9, storage_plugin=storage)
    if zstd:
        bag.set_compression(zstd, CompressionFormat.ZSTD)
    with bag:
        other = bag.add_connection(
            "/key", "std_msgs/msg/Char", msgdef="char data", rihs01="RIHS01_" + "3" * 64
        )
        bag.write(other, 0, b"\0\1\0\0k")
        connections = [bag.add_connection(topic, kind, typestore=STORE) for topic in topics]
        for index, message in enumerate(messages):
            for connection in connections:
                bag.write(connection, times[index] if times else (600 + index) * 10**8, message)
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


@pytest.fixture(scope="module")
def messages(clip):
    return [serialised(image) for image, _ in clip[:13]]


@pytest.fixture
def read(clip):
    """The numbers of a bag's frames, each of which is checked against its picture."""

    def numbers(path):
        shots = list(open_source(str(path)).shots)
        assert all(np.array_equal(shot.frame.bgr(), clip[shot.number][0]) for shot in shots)
        return [shot.number for shot in shots]

    return numbers


@each_storage
def test_a_bag_gives_the_same_rows_as_its_pictures(command, sequence, clip, box, tmp_path, storage):
    messages = [serialised(image, True, (90 + n) * 10**9 // 30) for n, (image, _) in enumerate(clip[:13])]
    write_bag(tmp_path / "bag", messages, storage, compressed=True)
    assert command("track", tmp_path / "bag", box) == command("track", sequence, box)


@each_storage
@pytest.mark.parametrize("zstd", [None, CompressionMode.MESSAGE, CompressionMode.FILE])
def test_every_form_of_a_bag_is_read(messages, read, tmp_path, caplog, storage, zstd):
    file = write_bag(tmp_path / "bag", messages, storage, zstd=zstd)
    bag = file.parent.rename(tmp_path / "run #2? 50%")
    metadata, whole = bag / "metadata.yaml", list(range(13))
    assert read(bag) == read(bag / file.name) == whole
    metadata.write_text(re.sub("storage_identifier: .*", "storage_identifier: ''", metadata.read_text()))
    assert read(bag) == whole
    metadata.write_text("")
    assert read(bag) == whole
    metadata.unlink()
    assert read(bag) == whole
    assert ([each.name for each in bag.iterdir()], caplog.text) == ([file.name], "")


@each_storage
def test_a_split_bag_whose_last_part_is_empty(messages, read, tmp_path, caplog, storage):
    (bag := tmp_path / "bag").mkdir()
    for number, part in ((9, messages[:5]), (10, messages[5:])):
        file = write_bag(tmp_path / str(number), part, storage)
        file.rename(bag / f"bag_{number}{file.suffix}")
    (bag / f"bag_11{file.suffix}").touch()
    assert read(bag) == list(range(13))
    assert "bag_11" in caplog.text
    (bag / f"another_0{file.suffix}").touch()
    with pytest.raises(ValueError, match="several bags"):
        read(bag)


@each_storage
def test_a_damaged_message_is_skipped(messages, read, tmp_path, caplog, storage):
    write_bag(tmp_path / "bag", [*messages[:4], messages[4][:999], *messages[5:]], storage)
    assert read(tmp_path / "bag") == [0, 1, 2, 3, *range(5, 13)]
    assert "frame 4 is skipped" in caplog.text


def test_a_damaged_chunk_costs_only_its_own_frames(messages, read, tmp_path, caplog):
    data = bytearray(
        (file := write_bag(tmp_path / "bag", messages, MCAP, zstd=CompressionMode.STORAGE)).read_bytes()
    )
    third_chunk = [match.end() for match in re.finditer(b"\4\0\0\0zstd", data)][2]
    data[third_chunk + 8 : third_chunk + 99] = bytes(91)
    file.write_bytes(data)
    assert read(file) == [0, 1, 2, 3, *range(6, 13)]
    assert "frame 5 is skipped" in caplog.text


@pytest.mark.parametrize(
    ("storage", "zstd"),
    [(MCAP, None), (MCAP, CompressionMode.STORAGE), (MCAP, CompressionMode.FILE), (SQLITE, None)],
)
def test_a_bag_that_was_cut_short_gives_what_is_there(messages, read, tmp_path, caplog, storage, zstd):
    data = (file := write_bag(tmp_path / "bag", messages, storage, zstd=zstd)).read_bytes()
    file.write_bytes(data[: len(data) * 15 // 26])
    numbers = read(file.parent)
    assert numbers == list(range(len(numbers) if zstd else 7))
    assert 0 < len(numbers) < 13
    assert re.search("cut short|is skipped", caplog.text)


def test_messages_that_are_still_in_sqlites_log(messages, read, tmp_path):
    file = write_bag(tmp_path / "bag", messages[:12], SQLITE)
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        recorder.execute("INSERT INTO messages VALUES (99, 2, ?, ?)", (10**11, messages[12]))
        shutil.copytree(file.parent, tmp_path / "killed")
    assert read(tmp_path / "killed") == list(range(13))


@pytest.fixture(scope="module")
def small_mcap(tmp_path_factory):
    return write_bag(
        tmp_path_factory.mktemp("small") / "bag", [serialised(np.ones((4, 4, 3), "B"))] * 5, MCAP
    )


@given(st.floats(0, 1), st.binary(max_size=9), st.booleans())
def test_any_fault_in_an_mcap_is_survived_or_named(small_mcap, place, junk, cut):
    data = bytearray(small_mcap.read_bytes())
    at = int(place * len(data))
    data[at : None if cut else at + len(junk)] = junk
    (file := small_mcap.with_name("changed.mcap")).write_bytes(data)
    try:
        assert len(list(open_source(str(file)).shots)) <= 6
    except ValueError as error:
        assert re.search("changed.mcap|frame 0", str(error))


def test_a_ros_1_bag(clip, read, tmp_path):
    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/Image"
    with rosbag1.Writer(tmp_path / "old.bag") as bag:
        connection = bag.add_connection("/camera", kind, typestore=store)
        for index, (image, _) in enumerate(clip[:4]):
            bag.write(connection, index, b"damaged" if index == 2 else ros1_message(image))
    assert read(tmp_path / "old.bag") == [0, 1, 3]


@pytest.mark.parametrize(("pause", "frames"), [(0, 13), (2, 33), (86400, 312)])
def test_the_annotated_video_has_the_cameras_timing(command, clip, tmp_path, pause, frames):
    times = [(600 + n) * 10**8 + n % 2 * 3 * 10**7 + (n > 9) * pause * 10**9 for n in range(13)]
    messages = [serialised(image[200:296, 160:288]) for image, _ in clip[:13]]
    write_bag(tmp_path / "bag", messages, MCAP, times=times)
    assert command("track", tmp_path / "bag", "--box=20,20,60,60", "--output", tmp_path / "out.mp4")[0] == 0
    video = open_source(str(tmp_path / "out.mp4"))
    assert (video.fps, video.length) == (10, frames)


@pytest.mark.parametrize("recorded_ms", [0, 2, 50, 500], ids=["at once", "converted", "fast", "slow"])
def test_a_simulations_video_has_every_frame_once(command, clip, tmp_path, recorded_ms):
    messages = [serialised(clip[n][0][200:296, 160:288], stamp=(50 + n) * 10**8) for n in range(13)]
    write_bag(tmp_path / "bag", messages, MCAP, times=[10**9 + n * recorded_ms * 10**6 for n in range(13)])
    assert command("track", tmp_path / "bag", "--box=20,20,60,60", "--output", tmp_path / "out.mp4")[0] == 0
    video = open_source(str(tmp_path / "out.mp4"))
    assert (video.fps, video.length) == (10, 13)


@pytest.mark.parametrize(
    "tenths",
    [
        lambda n: n - 5 * (n == 5),
        lambda n: n + 5 * (n == 5),
        lambda n: n // 3 * 3,
        lambda n: n // 10 * 10,
        lambda n: n % 6,
        lambda n: n / 500,
    ],
    ids=["one early", "one late", "a coarse clock", "whole seconds", "a loop", "another unit"],
)
def test_odd_stamps_add_no_time(clip, tmp_path, tenths):
    messages = [serialised(clip[n][0][:8, :8], stamp=round((50 + tenths(n)) * 10**8)) for n in range(13)]
    write_bag(tmp_path / "bag", messages, MCAP)
    source = open_source(str(tmp_path / "bag"))
    assert source.fps == pytest.approx(10)
    assert [shot.seconds for shot in source.shots] == pytest.approx(np.arange(13) / 10)


def test_a_bag_with_two_cameras_lists_them(command, messages, box, tmp_path):
    write_bag(tmp_path / "bag", messages, MCAP, ("/left", "/right"))
    status, _, said = command("track", tmp_path / "bag", box)
    assert status == 1
    assert "--topic: /left (13 frames), /right (13 frames)" in said
    assert len(command("track", tmp_path / "bag", box, "--topic", "right")[1].splitlines()) == 14


def ros1_message(image):
    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/Image"
    header = store.types["std_msgs/msg/Header"](0, store.types["builtin_interfaces/msg/Time"](0, 0), "")
    height, width = image.shape[:2]
    message = store.types[kind](header, height, width, "bgr8", 0, 3 * width, image.ravel())
    return bytes(store.serialize_ros1(message, kind))


def test_an_mcap_that_was_converted_from_ros_1(tmp_path, clip, read):
    def record(opcode, *parts):
        content = b"".join(struct.pack("<I", len(p)) + p.encode() if isinstance(p, str) else p for p in parts)
        return struct.pack("<BQ", opcode, len(content)) + content

    records = [
        record(1, "ros1", ""),
        record(3, b"\1\0", "sensor_msgs/Image", "ros1msg", ""),
        record(4, b"\1\0\1\0", "/camera", "ros1", ""),
        *(record(5, struct.pack("<HIQQ", 1, n, n * 10**8, 0), ros1_message(clip[n][0])) for n in range(3)),
        record(2, bytes(20)),
    ]
    (tmp_path / "old.mcap").write_bytes(b"".join(records).join([b"\x89MCAP0\r\n"] * 2))
    assert read(tmp_path / "old.mcap") == [0, 1, 2]


def test_a_ros_1_bag_that_was_never_closed_names_the_cure(command, box, tmp_path):
    with rosbag1.Writer(tmp_path / "a.bag"):
        pass
    (unclosed := tmp_path / "a.bag.active").write_bytes((tmp_path / "a.bag").read_bytes()[:40])
    assert "rosbag reindex" in command("track", unclosed, box)[2]


def test_a_bag_may_be_named_by_its_metadata_and_hold_the_output(command, messages, box, tmp_path, read):
    write_bag(bag := tmp_path / "bag", messages, MCAP)
    assert read(bag / "metadata.yaml") == list(range(13))
    assert [command("track", bag, box, "--output", bag / "out.csv")[0] for _ in range(2)] == [0, 0]


@each_storage
def test_a_recorders_clock_that_stepped_back_is_named(messages, tmp_path, caplog, storage):
    times = [(600 + index - 8 * (index > 5)) * 10**8 for index in range(13)]
    write_bag(tmp_path / "bag", messages, storage, times=times)
    assert len(list(open_source(str(tmp_path / "bag")).shots)) == 13
    assert "clock stepped back by 0.7 s" in caplog.text


def test_a_ros_1_recorders_clock_that_stepped_back_is_named(clip, tmp_path, caplog):
    kind = "sensor_msgs/msg/Image"
    with rosbag1.Writer(tmp_path / "old.bag") as bag:
        camera = bag.add_connection("/camera", kind, typestore=get_typestore(Stores.ROS1_NOETIC))
        for second in (5, 6, 3, 4):
            bag.write(camera, second * 10**9, STORE.cdr_to_ros1(serialised(clip[0][0]), kind))
    assert len(list(open_source(str(tmp_path / "old.bag")).shots)) == 4
    assert "clock stepped back by 3 s" in caplog.text
