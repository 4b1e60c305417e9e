import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.scoring.labels import read_labels
from fit_tracking.offline.timing import python as python_timing
from fit_tracking.offline.timing.cases import Case


def labels(tmp_path, text):
    (path := tmp_path / "labels.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_labels(path, one_based=False)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\n5,6,7,8",
        "\ufeff1.5\t2\t30\t40\r\n5\t6\t7\t8\r\n\r\n",
        "1,5;2;30;40\n\n5;6;7;8\n;;;\n",
        "1.500;2.000;30.000;40.000\n5;6;7;8",
        " 1.5  2 30 40 \n5, 6, 7, 8,\n",
        "My labels\n\nX,Y,W,H\n1.5,2,30,40\n5,6,7,8",
        'frame,width,height,x,y\n0,30,40,"1.5",2\n1,7,8,5,6',
        "1.5,2,31.5,2,31.5,42,1.5,42\n5,6,12,6,12,14,5,14",
        "x1,y1,x2,y2,x3,y3,x4,y4\n1.5,2,31.5,2,31.5,42,1.5,42\n5,6,12,6,12,14,5,14",
        "w,h,x,y,note\n30,40,1.5,2,\n7,8,5,6,blurred",
        "frame\tx\ty\tw\th\tnote\n0\t1.5\t2\t30\t40\t\n1\t5\t6\t7\t8\tblurred",
        "# y x h w\n2 1.5 40 30\n6 5 8 7",
        "# columns: x y w h\n1.5 2 30 40\n5 6 7 8",
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    assert labels(tmp_path, text).tolist() == [[1.5, 2, 30, 40], [5, 6, 7, 8]]


@pytest.mark.parametrize("row", ["0,0,0,0", "NaN,NaN,NaN,NaN", "0"])
def test_a_frame_may_have_no_label(tmp_path, row):
    assert np.isnan(labels(tmp_path, f"1,2,3,4\n{row}\n1,2,3,4")[:, 0]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,3", "line 2: expected x,y,w,h"),
        ("1,2,3,4\n1,2,x,4", "line 2: 'x' is not a number"),
        ("#DIV/0!,2,3,4\n1,2,3,4", "line 1: '#DIV/0!' is not a number"),
        ("x1,y1,x2,y2\n1,2,3,4", "must be x, y, w, h"),
        ("# x1,y1,x2,y2\n1,2,3,4", "must be x, y, w, h"),
        ("x1,y1,x2,y2,note\n1,2,3,4,", "must be x, y, w, h"),
        ("frame,id,xmin,ymin,xmax,ymax,score,class\n0,1,10,20,30,40,1,2", "must be x, y, w, h"),
        ("frame,x,y,w,h\n0,1,2,3,", "line 2: '' is not a number"),
        ("Frame,x,y,w,h\n1,1,2,3,4\n10,1,2,3,4\n2,1,2,3,4", "line 4: frame 2 follows frame 10"),
        ("frame,id,x,y,w,h\n0,1,1,2,3,4\n0,2,1,2,3,4", "line 3: frame 0 follows frame 0"),
        ("frame_id,x,y,w,h\n10,1,2,3,4\n2,1,2,3,4", "line 3: frame 2 follows frame 10"),
        ("Frame No.,x,y,w,h\n10.0,1,2,3,4\n2.0,1,2,3,4", "line 3: frame 2.0 follows frame 10.0"),
        ("file,x,y,w,h\nf10.png,1,2,3,4\nf2.png,1,2,3,4", "line 3: frame f2 follows frame f10"),
        ("1,234;2;3;4", "thousands or decimals"),
        ("1;2;3;4\n1.200;2;3;4", "line 2: the point in 1.200 may mark thousands"),
        ("1.200\t2,5\t3\t4", "thousands or decimals"),
        ("1,1,24.00,96.00,40.00,50.00,1.000,-1,-1,-1", "a MOTChallenge row"),
        ("1,2,3,4".encode("utf-16"), "not UTF-8"),
        ("", "no x,y,w,h rows"),
    ],
)
def test_doubtful_labels_name_the_line_and_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"labels.txt.*{cause}"):
        labels(tmp_path, text)


@given(st.text('0123456789,;. \t\n"-enaxm#', max_size=60))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    try:
        assert labels(tmp_path_factory.mktemp("labels"), text).shape[1] == 4
    except ValueError as error:
        assert "labels.txt" in str(error)


@pytest.mark.parametrize(
    ("pictures", "label_file", "name", "x"),
    [
        ("Cat/img", "Cat/groundtruth_rect.txt", "Cat", 9),
        ("cat/color", "cat/groundtruth.txt", "cat", 10),
        ("val/GOT-10k_Val_000001", "val/GOT-10k_Val_000001/groundtruth.txt", "GOT-10k_Val_000001", 10),
        ("cat/cat-1/img", "cat/cat-1/groundtruth.txt", "cat-1", 10),
        ("data_seq/UAV123/cat1", "anno/UAV123/cat1_2.txt", "cat1_2", 9),
    ],
    ids=["OTB", "VOT", "GOT-10k", "LaSOT", "UAV123"],
)
def test_benchmark_layouts(tmp_path, pictures, label_file, name, x):
    first = 3 if "UAV" in pictures else 1
    for folder in (tmp_path / pictures, (tmp_path / label_file).parent):
        folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, first + 3):
        cv2.imwrite(
            str(tmp_path / pictures / f"{number:06}.png"), np.full((40, 40), number - first + 9, np.uint8)
        )
    (tmp_path / label_file).write_text("10,10,20,20\n" * 3)
    if "UAV" in pictures:
        entry = r"struct('name','cat1_2','path','D:\data_seq\UAV123\cat1\','startFrame',3,'endFrame',5)"
        (tmp_path / "configSeqs.m").write_text(entry)
    (sequence,) = find_sequences(tmp_path)
    assert (sequence.name, sequence.truth[0].tolist()) == (name, [x, x, 20, 20])
    assert [image[0, 0, 0] for image in sequence.images(range(3))] == [9, 10, 11]


@pytest.mark.parametrize(
    "config",
    [
        "% struct('name','cat','path','UAV123/cat/','startFrame',1,'endFrame',3)\n"
        "struct('name','cat','path','UAV123/cat/','startFrame',3,'endFrame',5)",
        "struct('name',\t'cat', 'path', 'UAV123/cat/', ...\r\n\t'startFrame', 3, 'endFrame', 5)",
        'struct("name","cat","path","UAV123/cat/","startFrame",3,"endFrame",5)',
    ],
    ids=["commented out", "wrapped", "strings"],
)
def test_an_edited_uav_config(tmp_path, config):
    for folder in ("anno", "data_seq"):
        (tmp_path / folder / "UAV123").mkdir(parents=True)
    (tmp_path / "anno/UAV123/cat.txt").write_text("10,10,20,20\n" * 3)
    (tmp_path / "configSeqs.m").write_text(config)
    assert [each.part for each in find_sequences(tmp_path)] == [slice(2, 5)]


@pytest.mark.parametrize(
    "row", ["cafe\u0301", '"café"', "café,", '"cat, dog";café', "# The hard ones\n,,\n café "]
)
def test_a_list_of_sequences_as_a_spreadsheet_saves_it(command, sequence, tmp_path, row):
    for name in ("café", "cat, dog", "other"):
        shutil.copytree(sequence, tmp_path / "set" / name)
    (only := tmp_path / "only.csv").write_text(f"{row}\ncat, dog\n", encoding="utf-8")
    status, out, _ = command("eval", tmp_path / "set", "--only", only, "--tracker=still", "--per-sequence")
    assert (status, "café" in out, "cat, dog" in out, "other" in out) == (0, True, True, False)


def test_eval_scores_and_plots(command, sequence, clip, tmp_path):
    for name in "ab":
        shutil.copytree(sequence, tmp_path / "set" / name)
    words = "--tracker=fit_spot,still", "--theta=0,1", "--variant=plain,third", "--jobs=2"
    status, out, _ = command(
        "eval", tmp_path / "set", *words, "--json", tmp_path / "s.json", "--plots", tmp_path / "p"
    )
    assert status == 0
    assert "Mean of 2 sequences, third" in out
    exhaustive, pruned, still = (
        each["mean"] for each in json.loads((tmp_path / "s.json").read_text())["results"][:3]
    )
    overlaps = np.array([clip[0][1].iou(box) for _, box in clip[:13]]).clip(0, 1)
    assert still["auc"] == pytest.approx((overlaps[:, None] > np.linspace(0, 1, 21)).mean())
    assert still["cdr"] == pytest.approx((overlaps >= 0.5).mean())
    assert pruned["auc"] == exhaustive["auc"] > 0.85
    assert pruned["unlike_exhaustive"] == 0
    assert {"success.png", "precision.png", "speed.png", "theta.png"} < {
        each.name for each in (tmp_path / "p").iterdir()
    }


def test_the_script_that_colcon_installs_can_start_workers(sequence, tmp_path):
    for name in "ab":
        shutil.copytree(sequence, tmp_path / name)
    script = Path(__file__).parents[2] / "scripts" / "fit-tracking"
    out = subprocess.check_output([sys.executable, script, "eval", tmp_path, "--jobs=2"], text=True)
    assert "Mean of 2 sequences" in out


@pytest.mark.parametrize(
    "words", ["eval . --json img/2.png", "eval . --plots img", "tune . --box 9,9,40,40 --plot img/plot.png"]
)
def test_no_output_goes_among_the_frames(command, sequence, monkeypatch, words):
    monkeypatch.chdir(sequence)
    status, _, said = command(*words.split())
    assert status == 1
    assert "among the input's images" in said


def test_two_label_files_and_repeated_lists_drop_nothing(command, sequence, tmp_path):
    shutil.copytree(sequence, tmp_path / "a")
    shutil.copy(tmp_path / "a/groundtruth_rect.txt", tmp_path / "a/groundtruth.txt")
    only = "--only=a/groundtruth.txt", "--only=a/groundtruth_rect.txt"
    out = command("eval", tmp_path, *only, "--tracker=still", "--variant=half", "--variant=grey", "--jobs=1")[
        1
    ]
    assert "Mean of 2 sequences, half" in out
    assert "Mean of 2 sequences, grey" in out


def test_a_sequence_too_short_for_one_variant_stops_no_other(command, sequence):
    status, out, said = command("eval", sequence, "--tracker=still", "--variant=cut,plain", "--jobs=1")
    assert (status, "plain" in out, "cut" in out) == (0, True, False)
    assert "is left out of cut" in said
    assert command("eval", sequence, "--tracker=still", "--variant=cut")[0] == 1


def test_eval_refuses_labels_of_another_length(command, sequence, tmp_path):
    shutil.copytree(sequence, tmp_path / "a")
    (tmp_path / "a" / "img" / "5.png").unlink()
    status, _, said = command("eval", tmp_path)
    assert status == 1
    assert "has 13 rows" in said


@pytest.mark.parametrize("labelled", [False, True])
def test_tune_prints_a_parameter_file(command, sequence, box, tmp_path, labelled):
    words = ("--labels", sequence / "groundtruth_rect.txt") if labelled else (box,)
    status, out, table = command("tune", sequence, *words, "--fps", 0.01, "--plot", tmp_path / "tune.png")
    assert status == 0
    assert yaml.safe_load(out) == {
        "/**": {"ros__parameters": {"tracker": "fit_spot", "preset": "default", "theta": 1.0}}
    }
    assert ("agreement" in table) != labelled
    assert cv2.imread(str(tmp_path / "tune.png")) is not None


@pytest.mark.parametrize("names", ["9.png 10.png", "1.25.png 1.5.png", "1.9.png 1.10.png", "a.tif a.tif"])
def test_labels_may_name_their_files(tmp_path, names):
    assert len(labels(tmp_path, "file,x,y,w,h\n" + "".join(f"{n},1,2,3,4\n" for n in names.split()))) == 2


def test_tune_warns_of_labels_that_may_be_for_other_frames(command, sequence, tmp_path):
    rows = (sequence / "groundtruth_rect.txt").read_text().splitlines()
    (sparse := tmp_path / "sparse.txt").write_text("\n".join(rows[::5]))
    status, _, said = command("tune", sequence, "--labels", sparse, "--frames", 3)
    assert (status, "has 3 rows for 13 frames" in said) == (0, True)


def test_tune_says_when_nothing_fits(command, sequence, box):
    status, out, said = command("tune", sequence, box, "--budget-ms", 0.001)
    assert (status, out) == (1, "")
    assert "no θ fits 0.001 ms" in said


def test_bench_gives_a_row_a_case(command, monkeypatch):
    monkeypatch.setattr(python_timing, "SWEEP", [Case(320, 240, grey=True), Case(320, 240, 24, 4, lost=True)])
    status, out, _ = command("bench", "--frames=3", "--tracker=fit_spot,fct,still")
    assert status == 0
    assert "| 320x240, 24 px × 4, lost |" in out
    assert out.count("320x240, 64 px, grey") == 2


def test_a_loop_of_links_is_one_line(command, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    status, _, said = command("eval", tmp_path / "loop")
    assert (status, "symbolic links" in said) == (1, True)
