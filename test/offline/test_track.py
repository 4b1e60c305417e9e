import csv
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

from fit_tracking import TRACKERS, Box, create_tracker
from fit_tracking.offline.sources import open_source


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def box_of(row):
    return Box(*(float(row[name]) for name in "xywh"))


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_folder_gives_the_python_interfaces_boxes(command, sequence, clip, box, tracker):
    status, out, _ = command("track", sequence, box, "--tracker", tracker)
    assert status == 0
    assert out.startswith("frame,id,x,y,w,h,score,found,feature_fraction,state,vx,vy\n0,1,")
    direct = create_tracker(tracker)
    direct.init(*clip[0])
    expected = [clip[0][1], *(direct.update(image).box for image, _ in clip[1:13])]
    np.testing.assert_allclose([box_of(row) for row in rows(out)], expected, atol=0.006)


def test_several_boxes_and_a_later_start(command, video, clip):
    first = ",".join(map(str, clip[37][1]))
    _, out, _ = command("track", video, "--box", first, "--box", "-5,400,60,60", "--start", 37, "--frames", 5)
    assert [(row["frame"], row["id"]) for row in rows(out)] == [
        (str(n), id) for n in range(37, 42) for id in "12"
    ]
    assert box_of(rows(out)[-2]).iou(clip[41][1]) > 0.8


def test_mot_text_and_annotated_video(command, video, clip, box, tmp_path):
    outputs = [f"--output={tmp_path / name}" for name in ("out.txt", "out.MP4", "out.csv", "out.csv")]
    for _ in range(2):  # Its own earlier output is not taken for labels.
        assert command("track", video, box, *outputs)[0] == 0
    assert len(rows((tmp_path / "out.csv").read_text())) == 60
    mot = np.loadtxt(tmp_path / "out.txt", delimiter=",")
    assert mot.shape == (60, 10)
    assert mot[0].tolist() == pytest.approx([1, 1, *clip[0][1].moved(1, 1), 1, -1, -1, -1], abs=0.01)
    assert cv2.VideoCapture(str(tmp_path / "out.MP4")).get(cv2.CAP_PROP_FRAME_COUNT) == 60


def test_16_bit_files_lost_frames_and_a_damaged_one(command, scene, clip, box, tmp_path):
    for index, image in enumerate([image for image, _ in clip[:8]] + [scene.background] * 6):
        cv2.imwrite(
            str(tmp_path / f"{index}.png"), cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) + 29000
        )
    (tmp_path / "4.png").write_bytes(b"")
    status, out, said = command("track", tmp_path, box)
    assert (status, [int(row["frame"]) for row in rows(out)]) == (0, [0, 1, 2, 3, *range(5, 14)])
    assert box_of(rows(out)[6]).iou(clip[7][1]) > 0.8
    assert rows(out)[-1]["found"] == "0"
    assert "frame 4 is skipped" in said


@pytest.mark.parametrize("kind", [np.uint16, np.float32])
def test_a_thermal_cameras_tiff_files_and_stack(command, clip, box, tmp_path, kind):
    pages = [(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) + 2900.0).astype(kind) for image, _ in clip[:12]]
    (folder := tmp_path / "folder").mkdir()
    for number, page in enumerate(pages):
        cv2.imwrite(str(folder / f"{number}.tiff"), page)
    cv2.imwritemulti(str(tmp_path / "stack.tif"), pages)
    status, out, said = command("track", folder, box)
    assert (status, len(rows(out)), said) == (0, 12, "")
    assert box_of(rows(out)[-1]).iou(clip[11][1]) > 0.8
    assert command("track", tmp_path / "stack.tif", box) == (0, out, "")
    assert command("track", tmp_path, box) == (0, out, "")


@pytest.mark.parametrize(
    "stems",
    [
        ["9.75", "12", "12.25", "12.5"],
        ["left_9.75", "left_12.0", "left_12.25", "left_12.5"],
        ["take 1.2", "take 1.9", "take 1.10", "take 1.11"],
        ["17.9000", "17.33000000", "17.100000000", "18.5"],
    ],
    ids=["times", "named times", "counts", "nanoseconds"],
)
def test_images_are_read_in_the_order_of_their_numbers(tmp_path, stems):
    for level, stem in enumerate(stems):
        cv2.imwrite(str(tmp_path / f"{stem}.png"), np.full((8, 8), level, np.uint8))
    assert [shot.frame.bgr().max() for shot in open_source(str(tmp_path)).shots] == [0, 1, 2, 3]


def test_a_video_that_ends_early_is_reported(command, video, box, tmp_path):
    (cut := tmp_path / "cut.avi").write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    status, out, said = command("track", cut, box)
    assert status == 0
    assert f"ends after {len(rows(out))} frames, although its header promises 60" in said


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("{tmp}/nothing.mp4 {box}", "No such file"),
        ("{tmp}/nothing.tif {box}", "No such file"),
        ("{tmp}/bad.tif {box}", "not an image"),
        ("file://{video} {box}", "a URL cannot be read"),
        ("{video} {box} --output {tmp}/crowd.txt", "holds labels"),
        ("{tmp}/empty {box}", "has no images"),
        ("{tmp}/old.csv {box}", "not a video"),
        ("{tmp}/bad.mcap {box}", "not a ROS bag"),
        ("{video} {box} --output {video}", "is an input"),
        ("{video} {box} --output {tmp}/no/out.csv", "there is no folder"),
        ("{video} {box} --output {tmp}/out.gif", "must end in"),
        ("{video} {box} --output {tmp}/mine.txt", "holds labels"),
        ("{video} {box} --output {tmp}/groundtruth_rect.txt", "holds labels"),
        ("{video} {box} --output {tmp}/old.csv --output {tmp}/out.gif", "must end in"),
        ("{video} {box} --topic a --topic b", "--topic is given twice"),
        ("{video} {box} --output {tmp}/new/", "is a folder"),
        ("{video} {box} --select", "not allowed with"),
        ("{video} {box} --start 99", "has no frame 99"),
        ("{video} {box} --option model=x", "does not apply to fit_spot"),
        ("{video} {box} --theta -1", "at least 0"),
        ("{video} --box 1,2,3", "four numbers"),
        ("{video} --box 900,0,20,20 --output {tmp}/old.csv", "outside the 640x480"),
        ("{video}", "no display"),
    ],
)
def test_a_mistake_is_one_line_and_harms_nothing(command, video, box, tmp_path, monkeypatch, words, cause):
    monkeypatch.delenv("DISPLAY", raising=False)
    (tmp_path / "empty").mkdir()
    for name in ("old.csv", "bad.mcap", "bad.tif", "groundtruth_rect.txt"):
        (tmp_path / name).write_text("kept")
    (tmp_path / "mine.txt").write_text("1,2,30,40")
    (tmp_path / "crowd.txt").write_text("1,1,10,20,30,40,1,1,0.8")
    status, out, said = command(
        "track", *(word.format(tmp=tmp_path, video=video, box=box) for word in words.split())
    )
    assert (status > 0, out, len(said.splitlines())) == (True, "", 1)
    assert cause in said
    assert (tmp_path / "old.csv").read_text() == "kept"


def test_it_says_when_auto_detection_finds_nothing(command, tmp_path):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((240, 320), 90, np.uint8))
    status, out, said = command("track", tmp_path, "--tracker=fit_mbt_car")
    assert (status, rows(out)) == (0, [])
    assert "fit_mbt_car found no target" in said


def test_a_dash_is_standard_output_and_a_tilde_is_home(command, sequence, box, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    status, out, _ = command("track", sequence, box, "--output", "-", "--output=~/out.csv")
    assert (status, len(rows(out)), (tmp_path / "out.csv").read_text()) == (0, 13, out)


def test_it_warns_of_a_stray_image_of_another_size(command, clip, box, tmp_path):
    for name, step in (("1.png", 1), ("2.png", 1), ("preview.png", 2)):
        cv2.imwrite(str(tmp_path / name), clip[0][0][::step, ::step])
    said = command("track", tmp_path, box)[2]
    assert "such as 1.png and preview.png" in said
    assert "frame 2: the image size changed" in said


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_the_rows_so_far(sequence, box, tmp_path, stop):
    for number in range(3000):
        (tmp_path / f"{number}.png").symlink_to(sequence / "img" / "1.png")
    words = [sys.executable, "-m", "fit_tracking.offline", "track", tmp_path, box]
    words += ["--output=-", "--output", tmp_path / "out.mp4"]
    process = subprocess.Popen(
        words, stdout=-1, stderr=-1, text=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    )
    early = [process.stdout.readline() for _ in range(3)]
    process.send_signal(stop)
    out = process.stdout.read()
    assert process.wait() == 130
    assert process.stderr.read().splitlines()[-1] == "fit-tracking: interrupted"
    assert {line.count(",") for line in early + out.splitlines()} == {11}
    assert cv2.VideoCapture(str(tmp_path / "out.mp4")).read()[0]


def test_help_loads_nothing_heavy():
    code = "import sys, fit_tracking.offline.cli as cli; cli.main(['--help'])"
    code += "; print({'numpy', 'cv2', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_boxes_points_and_pictures_start_targets(command, video, clip, tmp_path):
    x, y, w, h = map(round, clip[0][1].grown(1.25))
    cv2.imwrite(str(tmp_path / "balloon.png"), clip[0][0][y : y + h, x : x + w])
    for start in (["--point", "{},{}".format(*clip[0][1].center)], ["--picture", tmp_path / "balloon.png"]):
        status, out, _ = command("track", video, *start, "--box=400,300,50,50", "--threads", 2)
        last = rows(out)[-1]
        assert (status, last["id"], last["state"]) == (0, "2", "tracking")
        assert box_of(last).iou(clip[59][1]) > 0.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--point", "700,5"], "outside the 640x480 image"),
        (["--point", "5"], "a point is two numbers"),
        (["--point", "5,5", "--select"], "not allowed with"),
        (["--picture", "missing.png"], "missing.png"),
        (["--picture", __file__], "is not an image"),
    ],
)
def test_a_bad_point_or_picture_replaces_no_output(command, video, tmp_path, words, cause):
    status, _, err = command("track", video, *words, "--output", tmp_path / "out.csv")
    assert status
    assert cause in err
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("text", ["# x1,y1,x2,y2\n1,2,30,40", "file,xmin,ymin,xmax,ymax\n1.png,1,2,30,40"])
def test_labels_in_another_tools_columns_are_not_replaced(command, sequence, box, tmp_path, text):
    (path := tmp_path / "boxes.csv").write_text(text)
    status, _, said = command("track", sequence, box, "--output", path)
    assert (status, "holds labels" in said, path.read_text()) == (1, True, text)
