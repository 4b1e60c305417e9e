import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fit_tracking import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.offline.scene import Scene
from fit_tracking.offline.timing.cases import Case
from fit_tracking.targets.budget import Budget
from fit_tracking.targets.depth import DepthSource
from fit_tracking.targets.handoff import Detection, Handoff
from fit_tracking.targets.history import MAX_BYTES, MAX_FRAMES, SECOND, History
from fit_tracking.targets.settings import Recipe, StreamOptions
from fit_tracking.targets.stream import MAX_TARGETS, Stream


def stamp(index):
    return 100 * SECOND + index * SECOND // 30


def show(stream, image, index, dropped=False):
    stream.add(Frame(image), stamp(index), image.nbytes)
    if dropped:
        return None
    results = {each.id: each.result for each in stream.track()}
    stream.catch_up()
    return results


def play(stream, clip, indices):
    return [show(stream, clip[index][0], index) for index in indices][-1]


def test_ids_are_replaced_and_removed(clip):
    stream, elsewhere = Stream(), Box(400, 300, 50, 50)
    play(stream, clip, [0])
    for id, box in (
        ("", elsewhere),
        ("", clip[0][1]),
        ("a", clip[0][1]),
        ("b", clip[0][1]),
        ("a", elsewhere),
    ):
        stream.start(id, box)
    results = play(stream, clip, range(1, 20))
    assert [results[id].box.iou(box) > 0.8 for id, box in (("", clip[19][1]), ("a", elsewhere))] == [
        True,
        True,
    ]
    stream.remove("a")
    with pytest.raises(ValueError, match="cannot remove target 'a': the targets are '', 'b'"):
        stream.remove("a")
    results = play(stream, clip, [20])
    assert results.keys() == {"", "b"}
    assert results["b"].box.iou(clip[20][1]) > 0.8


def test_limits_are_refused(clip):
    stream = Stream()
    for number in range(MAX_TARGETS):
        stream.start(str(number), clip[0][1])
    stream.start("0", clip[0][1])
    with pytest.raises(ValueError, match="already 64 targets"):
        stream.start("more", clip[0][1])
    with pytest.raises(ValueError, match="id has 257 characters"):
        stream.start("x" * 257, clip[0][1])


def test_a_box_before_the_first_frame_waits_for_its_stamp(clip):
    stream = Stream()
    assert "will start on the first frame at or after 100.1" in stream.start("", clip[3][1], stamp(3))
    stream.start("outside", (700, 0, 20, 20))
    assert play(stream, clip, range(3)) == {}
    assert "target 'outside' did not start: box (700, 0, 20, 20) is outside" in stream.notices[0]
    assert play(stream, clip, [3])[""].box == clip[3][1]


@pytest.mark.parametrize("offset", [0, SECOND // 100, -SECOND // 100])
def test_a_late_box_gives_the_same_results_as_a_punctual_one(clip, offset):
    punctual, late = Stream(), Stream()
    punctual.start("", clip[12][1], stamp(12))
    expected = play(punctual, clip, range(59))
    for index in range(56):
        show(late, clip[index][0], index, dropped=index == 12)
    late.start("", clip[12][1], stamp(12) + offset)
    assert play(late, clip, range(56, 59)) == expected


def test_stamps_outside_the_history_are_refused(clip):
    stream = Stream()
    play(stream, clip, range(10))
    with pytest.raises(ValueError, match=r"older than the history, which holds 0\.30 s \(10 frames\)"):
        stream.start("", clip[0][1], stamp(-1))
    with pytest.raises(ValueError, match=r"3700\.000 is over a second ahead .* 100\.300: .* zero"):
        stream.start("", clip[0][1], 3700 * SECOND)
    stream.start("", clip[12][1], stamp(12) - 1)
    assert play(stream, clip, [10, 11]) == {}
    assert play(stream, clip, [12])[""].box == clip[12][1]


def test_a_looping_bag_uses_the_new_pass(clip):
    stream = Stream()
    play(stream, clip, range(30))
    for index in range(10):
        show(stream, clip[index + 30][0], index)
    stream.start("", clip[35][1], stamp(5))
    assert show(stream, clip[40][0], 10)[""].box.iou(clip[40][1]) > 0.8


def test_the_history_is_limited_in_time_frames_and_bytes(clip):
    def kept(step, size):
        history = History()
        for index in range(300):
            history.add(Frame(clip[0][0]), index * step, size)
        return len(history.after(-1))

    assert (kept(SECOND // 10, 1), kept(0, 1), kept(0, MAX_BYTES // 7)) == (16, MAX_FRAMES, 7)
    assert kept(SECOND // 200, 1) == MAX_FRAMES


def test_a_lost_target_is_removed_after_the_timeout_of_frames(scene, clip):
    stream = Stream(options=StreamOptions(lost_timeout=2))
    stream.start("", clip[0][1])
    play(stream, clip, range(5))
    after_a_stall = [show(stream, scene.background, index) for index in [5, *range(9000, 9045)]]
    assert not after_a_stall[20][""].found
    assert after_a_stall[-1] == {}
    assert list(stream.notices) == ["the default target was removed: lost for 2 s"]


def test_a_new_tracker_takes_over_targets_in_view_but_not_lost_ones(scene, clip):
    stream = Stream()
    stream.start("", clip[0][1])
    play(stream, clip, range(5))
    stream.configure(Recipe("fct"), stream.options)
    assert play(stream, clip, range(5, 15))[""].box.iou(clip[14][1]) > 0.7
    assert type(stream.targets[""].tracker).__name__ == "Fct"
    stream.configure(Recipe("fit_spot"), stream.options)
    assert not [show(stream, scene.background, index) for index in range(15, 30)][-1][""].found
    assert play(stream, clip, range(14, 20))[""].found
    assert type(stream.targets[""].tracker).__name__ == "FitSpot"


def test_many_targets_keep_their_own_boxes():
    images, boxes = Case(target=32, targets=9).render(30)
    stream = Stream()
    for number, box in enumerate(boxes):
        stream.start(str(number), box)
    results = [show(stream, image, index) for index, image in enumerate(images)][-1]
    assert all(results[str(number)].box.iou(box) > 0.3 for number, box in enumerate(boxes))
    assert all(result.found for result in results.values())


@pytest.mark.parametrize("seeds", [(1, 2), (1, 1)], ids=["different", "identical"])
def test_two_targets_that_cross_keep_their_ids(scene, seeds):
    sprites = [
        cv2.resize(np.random.default_rng(seed).integers(0, 256, (6, 5, 3), np.uint8), (50, 60))
        for seed in seeds
    ]
    stream = Stream()
    for index in range(70):
        image, places = scene.background.copy(), [(150 + 4 * index, 200), (430 - 4 * index, 206)]
        for id, sprite, (x, y) in zip("ab", sprites, places, strict=True):
            image[y : y + 60, x : x + 50] = sprite
            if index == 0:
                stream.start(id, (x, y, 50, 60))
        results = show(stream, image, index)
    for id, place in zip("ab", places, strict=True):
        assert results[id].found
        assert results[id].box.iou(Box(*place, 50, 60)) > 0.7


def test_the_budget_raises_theta_and_gives_it_back():
    budget = Budget()

    def run(cost, frames):
        for _ in range(frames):
            spent = cost * (0.3 + 0.7 / (1 + 1.5 * math.log(budget.theta(1.0))))
            budget.record(spent, 2.0)
        return spent

    assert run(4.0, 30) <= 2.0
    assert budget.theta(1.0) > 3
    assert not budget.unmet
    run(20.0, 30)
    assert budget.unmet
    run(1.0, 90)
    assert (budget.theta(1.0), budget.theta(0.0), budget.unmet) == (1.0, 0.0, False)


def test_a_slow_detector_starts_corrects_and_retires_targets():
    scene, stream = (
        Scene(trunk=0),
        Stream(options=StreamOptions(detection_classes="balloon, kite", detection_min_score=0.5)),
    )
    handoff, results = Handoff(stream), []
    unwanted = [
        Detection(Box(9, 9, 50, 50), "tree"),
        Detection(Box(9, 9, 50, 50), "kite", 0.1),
        Detection(Box(0, 0, 0, 0), "kite"),
    ]
    for index in range(150):
        results.append(show(stream, scene.image(index), index))
        if index % 15 == 9:
            seen = scene.box(index - 9).grown(1.4 if index == 9 else 1)
            handoff.offer(stamp(index - 9), [Detection(seen, "balloon"), *unwanted] if index < 90 else [])
        handoff.apply()
    assert {id for each in results[10:125] for id in each} == {"1"}
    assert results[20]["1"].box.iou(scene.box(20)) < 0.6
    assert min(results[index]["1"].box.iou(scene.box(index)) for index in range(25, 125)) > 0.75
    assert results[-1] == {}
    assert "the detector no longer sees it" in stream.notices[-1]


def test_a_detector_never_retires_a_users_target(clip):
    stream = Stream()
    handoff = Handoff(stream)
    stream.start("mine", clip[0][1])
    for index in range(10):
        results = play(stream, clip, [index])
        handoff.offer(0, [Detection(Box(400, 300, 50, 50), id="theirs")])
        handoff.apply()
    assert results.keys() == {"mine", "theirs"}


def header(index=0, frame_id="camera"):
    return SimpleNamespace(stamp=SimpleNamespace(sec=index, nanosec=0), frame_id=frame_id)


def depth_source(metres, encoding="32FC1", frame_id="camera", **info):
    values = (
        metres.astype("<f4")
        if encoding == "32FC1"
        else (np.nan_to_num(metres, posinf=0) * 1000).astype("<u2")
    )
    height, width = values.shape
    source, roi = DepthSource(), SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    fields = {
        "width": width,
        "height": height,
        "step": values.strides[0],
        "is_bigendian": 0,
        "data": values.tobytes(),
    }
    source.add(SimpleNamespace(header=header(0, frame_id), encoding=encoding, **fields), now=0)
    calibration = {
        "k": [500, 0, 319.5, 0, 500, 239.5],
        "width": 640,
        "height": 480,
        "binning_x": 0,
        "binning_y": 0,
    }
    source.info = SimpleNamespace(roi=roi, **calibration | info)
    return source


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
@pytest.mark.parametrize("distance", [0.6, 1.5, 4.0, 9.0])
@pytest.mark.parametrize("hole", [0, math.nan, math.inf])
def test_a_position_is_the_targets_despite_holes_and_background(encoding, distance, hole):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((480, 640))
    on_target = ((columns - 420) / 28) ** 2 + ((rows - 140) / 45) ** 2 < 1  # Under half of the box.
    metres = np.where(on_target, distance, distance * 1.5 + rows / 200) * rng.normal(1, 0.01, rows.shape)
    metres[rng.random(rows.shape) < 0.3] = metres[130:150, 410:430] = hole
    point = depth_source(metres, encoding).view(header(), 640, 480, 0).locate(Box(380, 80, 80, 120))
    assert math.dist(point, (0.2 * distance, -0.2 * distance, distance)) < 0.01 * distance


def test_no_valid_depth_gives_no_position():
    metres = np.full((480, 640), 1.5)
    metres[100:200] = math.nan
    view = depth_source(metres).view(header(), 640, 480, 0)
    assert view.locate(Box(50, 110, 40, 40)) is None
    assert view.locate(Box(-20, 300, 40, 40))[2] == 1.5


def test_binning_halves_the_intrinsics():
    full = {"k": [1000, 0, 639, 0, 1000, 479], "width": 1280, "height": 960}
    view = depth_source(np.full((480, 640), 2.0), binning_x=2, binning_y=2, **full).view(
        header(), 640, 480, 0
    )
    assert view.locate(Box(400, 220, 40, 40)) == pytest.approx((0.4, 0, 2))


@pytest.mark.parametrize(
    ("source", "asked", "cause"),
    [
        ({"frame_id": "depth"}, {}, "not aligned"),
        ({}, {"width": 1280, "height": 720}, "not aligned"),
        ({}, {"now": 1}, "have stopped"),
        ({}, {"header": header(1)}, "1.0 s from"),
        ({"k": [0] * 9}, {}, "not calibrated"),
        ({"width": 1280, "height": 960}, {}, "is for 1280x960 images"),
        ({"encoding": "rgb8"}, {}, "16UC1 or 32FC1"),
    ],
)
def test_unusable_depth_gives_the_reason(source, asked, cause):
    with pytest.raises(ValueError, match=cause):
        depth_source(np.ones((480, 640)), **source).view(
            **{"header": header(), "width": 640, "height": 480, "now": 0} | asked
        )


def test_a_fast_cameras_history_still_reaches_back_a_second(clip):
    history = History()
    for index in range(1000):
        history.add(Frame(clip[0][0]), index * SECOND // 100, 1)
    assert abs(history.at(9 * SECOND).stamp - 9 * SECOND) <= SECOND // 50


def test_a_target_that_starts_on_a_dropped_first_frame_is_reported_at_once(clip):
    stream = Stream()
    stream.start("", clip[0][1])
    show(stream, clip[0][0], 0, dropped=True)
    assert play(stream, clip, [1])[""].found


def test_a_lost_target_may_be_found_where_a_removed_one_was(scene, clip):
    stream = Stream()
    stream.start("a", clip[0][1])
    play(stream, clip, range(5))
    for index in range(5, 10):
        show(stream, scene.background, index)
    stream.start("b", clip[4][1])
    assert not show(stream, scene.background, 10)["a"].found
    stream.remove("b")
    assert [show(stream, clip[4][0], index) for index in range(11, 16)][-1]["a"].found
