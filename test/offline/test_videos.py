"""Videos as cameras, phones and accidents leave them."""

import base64
import os
import resource
import shutil
import struct
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from fit_tracking.frames import size_changes
from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.sources import open_source

CORNER = "--box=8,8,24,24"
# OpenCV's wheels cannot write these: one picture of 32x32, another at a lower frame rate, and one of 32x16.
GREY_PICTURES = {
    "h264": (
        "AAAAAWdkAAqs2UlsBEAAAAMAQAAADIPEiWWAAAAAAWjr48siwAAAAWWIhAAr//72c3wlcljS6Hz5",
        "AAAAAWdkAAqs2UlsBEAAAAMAQAAABQPEiWWAAAAAAWjr48siwAAAAWWIhAA3//728P4DQlCWez9T4Q==",
        "AAAAAWdkAAqs2UuwEQAAAwABAAADADIPEiWWAAAAAWjr48siwAAAAWWIhAAr//72c3wlclj5",
    ),
    "hevc": [
        "AAAAAUABDAH//wFgAAADAJAAAAMAAAMAHpWYCQAAAAFCAQEBYAAAAwCQAAADAAADAB6g" + rest
        for rest in (
            "QghZZWa5MrwFoCAAAAMAIAAAAwMhAAAAAUQBwXPQiQAAASgBrx2A7iOPwmA=",
            "QghZZWa5MrwFoCAAAAMAIAAAAwFBAAAAAUQBwXPQiQAAASgBrxGA6IPX7TA=",
            "QhFllZqvK8BaAgAAAwACAAADADIQAAAAAUQBwXPQiQAAASgBrx2A7iOKrtw=",
        )
    ],
}


def write_video(path, codec="mp4v", count=20, size=(96, 64)):
    """Frame n has the grey level 10 n + 20, and a white square at its top left."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 30, size)
    for number in range(count):
        image = np.full((64, 96, 3), 10 * number + 20, np.uint8)
        image[12:28, 12:28] = 255
        writer.write(cv2.resize(image, size))
    writer.release()
    return bytearray(path.read_bytes())


def number_of(image):
    return round((image[40:, 60:].mean() - 18) / 10)


def played(path):
    """Which frame shows at each moment, and the moments."""
    shots = list(open_source(str(path)).shots)
    return [number_of(shot.frame.bgr()) for shot in shots], [shot.seconds for shot in shots]


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), lambda image: image),
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
    ids=["landscape", "portrait", "upside down", "portrait, the other way", "mirrored"],
)
def test_a_phones_video_is_upright(tmp_path, matrix, shown):
    data = write_video(path := tmp_path / "phone.mp4", count=2)
    stored = next(open_source(str(path)).shots).frame.bgr()
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    np.testing.assert_array_equal(next(open_source(str(path)).shots).frame.bgr(), shown(stored))


@pytest.mark.parametrize("damaged", [[7], [7, 8, 9], [1, 18]])
def test_damaged_frames_are_skipped_and_the_rest_keep_their_numbers(tmp_path, caplog, damaged):
    data = write_video(path := tmp_path / "video.avi", "MJPG")
    start = data.index(b"movi")
    for number in range(20):
        start = data.index(b"00dc", start + 1)
        (size,) = struct.unpack_from("<I", data, start + 4)
        if number in damaged:
            data[start + 8 : start + 8 + size] = bytes(size)
    path.write_bytes(data)
    kept = [number for number in range(20) if number not in damaged]
    shots = list(open_source(str(path)).shots)
    assert [shot.number for shot in shots] == [number_of(shot.frame.bgr()) for shot in shots] == kept
    assert caplog.messages == [f"frame {number} is skipped: it is damaged" for number in damaged]


def assert_scaled_or_refused(path, expected):
    try:
        images = [shot.frame.bgr() for shot in open_source(str(path)).shots]
    except ValueError as error:
        images = str(error)
    if isinstance(images, str):
        assert "changes its picture's size or pixel format" in images
    else:
        assert [image.shape for image in images[-len(expected) :]] == [each.shape for each in expected]
        assert np.abs(np.array(images[-len(expected) :], float) - expected).mean() < 4


@pytest.mark.parametrize("size", [(48, 32), (192, 128), (48, 64)], ids=str)
@pytest.mark.parametrize(
    ("codec", "suffix", "header"),
    [("mp4v", "ts", 0), ("mpg2", "ts", 0), ("VP80", "ivf", 32), ("VP90", "ivf", 32)],
)
def test_a_change_of_size_is_scaled_or_refused(tmp_path, codec, suffix, header, size):
    first = write_video(path := tmp_path / f"call.{suffix}", codec)
    expected = [shot.frame.bgr() for shot in open_source(str(path)).shots]
    path.write_bytes(first + write_video(path, codec, size=size)[header:])
    assert_scaled_or_refused(path, expected[-10:])


@pytest.mark.parametrize("first", [np.s_[:32], np.s_[..., 0]], ids=["size", "pixel format"])
def test_a_change_in_motion_jpeg_is_followed_or_refused(tmp_path, first):
    image = np.full((64, 96, 3), (200, 100, 0), np.uint8)
    packets = [cv2.imencode(".jpg", each)[1].tobytes() for each in (255 - image[first], image)]
    (path := tmp_path / "trail.mjpeg").write_bytes(b"".join(packets))
    assert_scaled_or_refused(path, [image[: len(image[first])]])


@pytest.mark.parametrize("codec", GREY_PICTURES)
def test_a_new_header_matters_only_if_its_size_is_new(tmp_path, codec):
    first, slower, shorter = map(base64.b64decode, GREY_PICTURES[codec])
    (path := tmp_path / f"joined.{codec}").write_bytes(first * 3 + slower * 3)
    assert [shot.frame.height for shot in open_source(str(path)).shots] == [32] * 6
    path.write_bytes(first * 3 + shorter * 3)
    assert_scaled_or_refused(path, [np.full((32, 32, 3), 128)] * 3)


@pytest.mark.parametrize(("third", "sizes"), [("8600409273f17f840044", 1), ("8600c09000ef8086c09f", 2)])
def test_vp9_may_change_size_without_a_key_frame(third, sizes):
    packets = list(map(bytes.fromhex, ["824983420027f0167634", "8600409273f17f840044", third]))
    assert len({size_changes._plain_layout(each, packets[0]) for each in packets} - {None}) == sizes


def test_a_video_with_no_readable_frame_says_so(command, tmp_path):
    data = write_video(path := tmp_path / "video.mp4")
    start, end = data.index(b"mdat") + 4, data.rindex(b"moov") - 4
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    status, _, said = command("track", path, CORNER)
    assert (status, "lacks its codec" in said) == (1, True)


def test_a_video_whose_camera_left_frames_out_is_whole(tmp_path, caplog):
    data = write_video(path := tmp_path / "video.avi", "MJPG")
    start = data.index(b"movi")
    for _ in range(8):
        start = data.index(b"00dc", start + 1)
    # AVI marks a frame that was left out with an empty chunk.
    (size,) = struct.unpack_from("<I", data, start + 4)
    struct.pack_into("<I4sI", data, start + 4, 0, b"JUNK", size - 8)
    struct.pack_into("<I", data, data.rindex(b"idx1") + 8 + 16 * 7 + 12, 0)
    path.write_bytes(data)
    assert (played(path)[0], caplog.messages) == ([*range(7), *range(8, 20)], [])


def test_pixels_that_a_player_stretches_are_reported(command, tmp_path):
    data = write_video(path := tmp_path / "video.mp4")
    assert command("track", path, CORNER)[2] == ""
    at = data.rindex(b"tkhd") + 80
    struct.pack_into(">I", data, at, 128 << 16)  # The width at which it is shown.
    path.write_bytes(data)
    assert "has pixels 1.33 times as wide as high" in command("track", path, CORNER)[2]


def test_a_variable_frame_rate_keeps_its_timing(command, tmp_path):
    data = write_video(path := tmp_path / "video.mp4")
    # The table of durations gets a second entry, so that the last ten frames last three times as long.
    at = data.rindex(b"stts")
    (tick,) = struct.unpack_from(">I", data, at + 16)
    data[at + 8 : at + 20] = struct.pack(">5I", 2, 10, tick, 10, 3 * tick)
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        at = data.rindex(box) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + 8)
    path.write_bytes(data.replace(b"edts", b"free"))
    times = np.r_[np.arange(10) / 30, 1 / 3 + np.arange(10) / 10]
    np.testing.assert_allclose(played(path)[1], times, atol=1e-3)

    assert command("track", path, CORNER, "--output", tmp_path / "out.avi")[0] == 0
    numbers, moments = played(tmp_path / "out.avi")
    assert numbers[-1] == 19
    np.testing.assert_allclose(times[numbers], moments, atol=0.11)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".csv"])
def test_a_full_disk_is_one_line_and_a_failure(command, video, box, tmp_path, suffix):
    assert command("track", video, box, "--output", output := tmp_path / f"out{suffix}")[0] == 0
    room = output.stat().st_size * 3 // 4
    done = subprocess.run(
        [sys.executable, "-m", "fit_tracking.offline", "track", video, box, "--output", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    # OpenCV 4.5.4 has no way to silence FFmpeg.
    lines = [line for line in done.stderr.splitlines() if " @ 0x" not in line or cv2.__version__ != "4.5.4"]
    assert (done.returncode, len(lines)) == (1, 1)
    assert str(output) in done.stderr


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "50%d", "12:30"], ids=ascii)
def test_any_file_name_works(video, box, tmp_path, name):
    (folder := tmp_path / name).mkdir()
    shutil.copy(video, folder / f"{name}.avi")
    (folder / "groundtruth.txt").write_text("100,100,40,40\n" * 60)
    for words in (
        ["eval", ".", "--tracker=still", "--per-sequence", "--plots=plots"],
        ["track", f"{name}.avi", box, "--output", f"{name}.mp4"],
    ):
        command = [sys.executable, "-m", "fit_tracking.offline", *words]
        done = subprocess.run(command, cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stderr
    assert len(played((folder / f"{name}.mp4").rename(tmp_path / "out.mp4"))[0]) == 60


def test_a_folder_with_one_video_is_that_video(command, video, box):
    assert command("track", video.parent, box, "--frames=3") == command("track", video, box, "--frames=3")
    assert "is an input" in command("track", video.parent, box, "--output", video)[2]


def test_a_video_is_reversed_without_being_held_in_memory(tmp_path):
    write_video(tmp_path / "video.avi", "MJPG", size=(640, 480))
    (tmp_path / "groundtruth.txt").write_text("8,8,24,24\n" * 20)
    (sequence,) = find_sequences(tmp_path)
    tracemalloc.start()
    try:
        numbers = [number_of(image[::8, ::8]) for image in sequence.images(range(20)[-2::-1])]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert numbers == [*range(19)][::-1]
    assert peak < 6 * 640 * 480 * 3
