"""What `eval` says of `found` and `score`, of absent targets, and of its own uncertainty."""

import json
import math
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from fit_tracking import Box
from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.scoring.intervals import confidence_interval
from fit_tracking.offline.scoring.measures import combined, score
from fit_tracking.offline.scoring.race import Run
from fit_tracking.offline.scoring.trust import roc_area
from fit_tracking.tracking.result import Result

TARGET = Box(0, 0, 10, 10)
BOXES = {"R": TARGET, "N": TARGET.moved(6, 0), "W": TARGET.moved(50, 0)}


def scored(labels, answers, scores=None):
    """Labels are in view (v), absent (a) or none (-). Boxes are right, near or wrong; capitals are found."""
    results = [
        Result(BOXES[answer.upper()], answer.isupper(), value, 1.0)
        for answer, value in zip(answers, scores or [1.0] * len(answers), strict=True)
    ]
    truth = np.array([TARGET if label == "v" else [math.nan] * 4 for label in labels], float)
    return score(Run(results, 1.0), truth, np.array(list(labels)) == "a")


def test_good_wrong_and_found_while_absent():
    first = scored("vvvvvvaaa--", "RRRNWrRwwWW")
    assert (first.good, first.wrong, first.found_while_absent) == (2 / 5, 2 / 8, 1 / 3)
    both = combined([first, scored("vv", "RR")])
    assert (both.good, both.wrong, both.found_while_absent) == (0.7, 1 / 8, 1 / 3)


@pytest.mark.parametrize(
    ("labels", "answers", "frames"),
    [("vvvvvv", "RrWwNr", 3), ("vvaavv", "Rwwwww", 2), ("v-v-v-v", "RwwRwwR", 3), ("vaav", "RWWR", 0)],
)
def test_the_longest_loss(labels, answers, frames):
    assert combined([scored(labels, answers), scored("vv", "RR")]).longest_loss == frames


def test_scores_are_judged_over_all_frames():
    claims = combined(
        [scored("vvvv", "RRNW", [1, 0.95, 0.91, 0.9]), scored("vva", "RRw", [1, 0.5, 0.1])]
    ).claims
    assert claims.figures() == {
        "confident": 3 / 5,
        "confident_on_target": 2 / 3,
        "confident_right": 1 / 3,
        "roc_area": 1 / 2,
        "roc_area_with_lost": 3 / 4,
    }
    assert claims.calibration() == [
        {"score": 0.1, "on_target": 0, "frames": 1},
        {"score": 0.5, "on_target": 1, "frames": 1},
        {"score": pytest.approx(0.92), "on_target": 2 / 3, "frames": 3},
    ]


@given(*[st.lists(st.integers(0, 5), min_size=1)] * 2)
def test_the_roc_area_is_scikit_learns(right, wrong):
    expected = roc_auc_score([1] * len(right) + [0] * len(wrong), right + wrong)
    assert roc_area(np.array(right), np.array(wrong)) == pytest.approx(expected)


def test_the_interval_is_over_videos():
    values = np.random.default_rng(1).normal(0.5, 0.2, 100)
    interval = confidence_interval(enumerate(values))
    assert interval == pytest.approx(values.mean() + np.array([-0.196, 0.196]) * values.std(), abs=0.002)
    assert confidence_interval([*enumerate(values)] * 3) == pytest.approx(interval)
    assert confidence_interval((index % 4, value) for index, value in enumerate(values)) is None


def write_images(folder, count):
    folder.mkdir(parents=True)
    for number in range(count):
        cv2.imwrite(str(folder / f"{number + 1:06}.png"), np.full((60, 80), number, np.uint8))


@pytest.mark.parametrize(
    ("rows", "zeros", "absent"),
    [
        ("bbb00bb0b", "auto", [3, 4, 7]),
        ("bbbbbb000", "auto", [6, 7, 8]),
        ("b00b00b00", "auto", []),
        ("bbbbbbbb0", "auto", []),
        ("bbbnn0bbb", "auto", [5]),
        ("bbb00bbbb", "unlabelled", []),
        ("b0b0b0b00", "absent", [1, 3, 5, 7, 8]),
    ],
)
def test_zeros_mean_absent_unless_only_key_frames_are_labelled(tmp_path, rows, zeros, absent):
    write_images(tmp_path / "img", len(rows))
    lines = {"b": "5,5,20,20\n", "0": "0,0,0,0\n", "n": "NaN,NaN,NaN,NaN\n"}
    (tmp_path / "groundtruth_rect.txt").write_text("".join(lines[row] for row in rows))
    (sequence,) = find_sequences(tmp_path, zeros)
    assert np.flatnonzero(sequence.absent).tolist() == absent
    assert np.isnan(sequence.truth).all(axis=1).tolist() == [row != "b" for row in rows]


def test_a_crowd_is_one_sequence_a_person(command, tmp_path):
    write_images(tmp_path / "Street" / "img1", 6)
    (tmp_path / "Street" / "gt").mkdir()
    leaves = [f"{frame},1,11,11,10,20,1,1,{int(frame != 2)}" for frame in (1, 2, 3)]
    enters = [f"{frame},2,{4 * frame - 15},11,10,20,1,1,1" for frame in (3, 4, 5, 6)]
    ignored = [f"{frame},3,31,11,10,20,0,7,1" for frame in (1, 2, 3)]
    (tmp_path / "Street/gt/gt.txt").write_text("\n".join(enters + leaves + ignored))
    first, second = find_sequences(tmp_path)
    assert (first.name, first.truth[0].tolist()) == ("Street.1", [10, 10, 10, 20])
    assert first.absent.tolist() == [False, True, False, True, True, True]
    assert (second.name, second.truth[:, 0].tolist()) == ("Street.2", [0, 4, 8])
    assert [image[0, 0, 0] for image in second.images(range(3))] == [3, 4, 5]
    assert command("eval", tmp_path, "--tracker=still", "--jobs=1", "--json", tmp_path / "s.json")[0] == 0
    mean = json.loads((tmp_path / "s.json").read_text())["results"][0]["mean"]
    assert (mean["found_while_absent"], mean["absent_frames"]) == (1, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,30,30", "must begin frame, id, x, y, w, h"),
        ("0,1,5,5,30,30", "frames count from 1"),
        ("3,1,5,5,30,30", "labels frame 3, but"),
        ("1,1,5,5,30,30\n1,1,9,9,30,30", "id 1 twice"),
    ],
)
def test_doubtful_mot_labels_are_refused(tmp_path, text, cause):
    write_images(tmp_path / "img1", 2)
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/gt.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        find_sequences(tmp_path)


def test_the_report_has_intervals_and_a_calibration_plot(command, sequence, tmp_path):
    for name in "abcde":
        shutil.copytree(sequence, tmp_path / name)
    status, out, _ = command("eval", tmp_path, "--jobs=1", "--json", tmp_path / "s.json", "--plots", tmp_path)
    ours, still = (each["mean"] for each in json.loads((tmp_path / "s.json").read_text())["results"])
    assert (status, ours["good"], ours["wrong"], ours["longest_loss"], ours["peer"]) == (0, 1, 0, 0, "still")
    assert ours["auc_interval"] == pytest.approx([ours["auc"]] * 2)
    assert ours["auc_gain_interval"] == pytest.approx([ours["auc"] - still["auc"]] * 2)
    assert all(heading in out for heading in ("AUC, 95%", "AUC − still's", "good", "score ≥ 0.9"))
    assert cv2.imread(str(tmp_path / "calibration.png")) is not None


def test_a_refused_first_box_counts_as_lost(command, tmp_path):
    write_images(tmp_path / "img", 3)
    (tmp_path / "groundtruth.txt").write_text("79,5,20,20\n" * 3)
    status, _, said = command("eval", tmp_path, "--json", tmp_path / "s.json")
    ours = json.loads((tmp_path / "s.json").read_text())["results"][0]["mean"]
    assert (status, ours["good"], ours["auc"], ours["longest_loss"]) == (0, 0, 0, 3)
    assert "counts as lost" in said
