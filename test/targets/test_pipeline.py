import collections
import math
import weakref

import cv2
import numpy as np
import pytest
from streams import follows, play, show, stamp

from fit_tracking import Box
from fit_tracking.frames.frame import EncodedFrame, Frame
from fit_tracking.offline.scene import Scene
from fit_tracking.offline.timing.cases import Case
from fit_tracking.targets.budget import Budget
from fit_tracking.targets.history import MAX_BYTES, MAX_FRAMES, SECOND, History
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec
from fit_tracking.targets.target_set import MAX_TARGETS


def test_ids_are_replaced_and_removed(clip):
    pipeline, elsewhere = Pipeline(), Box(400, 300, 50, 50)
    play(pipeline, clip, [0])
    for id, box in (
        ("", elsewhere),
        ("", clip[0][1]),
        ("a", clip[0][1]),
        ("b", clip[0][1]),
        ("a", elsewhere),
    ):
        pipeline.start(id, box)
    results = play(pipeline, clip, range(1, 20))
    assert [results[id].box.iou(box) > 0.8 for id, box in (("", clip[19][1]), ("a", elsewhere))] == [
        True,
        True,
    ]
    pipeline.targets.remove("a")
    with pytest.raises(ValueError, match="cannot remove target 'a': the targets are '', 'b'"):
        pipeline.targets.remove("a")
    results = play(pipeline, clip, [20])
    assert results.keys() == {"", "b"}
    assert results["b"].box.iou(clip[20][1]) > 0.8


def test_limits_are_refused(clip):
    pipeline = Pipeline()
    for number in range(MAX_TARGETS):
        pipeline.start(str(number), clip[0][1])
    pipeline.start("0", clip[0][1])
    with pytest.raises(ValueError, match="already 64 targets"):
        pipeline.start("more", clip[0][1])
    with pytest.raises(ValueError, match="id has 257 characters"):
        pipeline.start("x" * 257, clip[0][1])


def test_a_box_before_the_first_frame_waits_for_its_stamp(clip):
    pipeline = Pipeline()
    assert "will start on the first frame at or after 100.1" in pipeline.start("", clip[3][1], stamp(3))
    pipeline.start("outside", (700, 0, 20, 20))
    assert play(pipeline, clip, range(3)) == {}
    assert "target 'outside' did not start: box (700, 0, 20, 20) is outside" in pipeline.targets.notices[0]
    assert play(pipeline, clip, [3])[""].box == clip[3][1]
    assert follows(pipeline, clip, range(4, 20))


@pytest.mark.parametrize("offset", [0, SECOND // 100, -SECOND // 100])
def test_a_late_box_gives_the_same_results_as_a_punctual_one(clip, offset):
    punctual, late = Pipeline(), Pipeline()
    punctual.start("", clip[12][1], stamp(12))
    expected = play(punctual, clip, range(59))
    for index in range(56):
        show(late, clip[index][0], index, dropped=index == 12)
    late.start("", clip[12][1], stamp(12) + offset)
    assert play(late, clip, range(56, 59)) == expected
    assert expected[""].box.iou(clip[58][1]) > 0.7


def test_stamps_outside_the_history_are_refused(clip):
    pipeline = Pipeline()
    play(pipeline, clip, range(10))
    with pytest.raises(ValueError, match=r"older than the history, which holds 0\.30 s \(10 frames\)"):
        pipeline.start("", clip[0][1], stamp(-1))
    with pytest.raises(ValueError, match=r"3700\.000 is over a second ahead .* 100\.300: .* zero"):
        pipeline.start("", clip[0][1], 3700 * SECOND)
    pipeline.start("", clip[12][1], stamp(12) - 1)
    assert play(pipeline, clip, [10, 11]) == {}
    assert play(pipeline, clip, [12])[""].box == clip[12][1]
    assert follows(pipeline, clip, range(13, 30))


def test_a_looping_bag_uses_the_new_pass(clip):
    pipeline = Pipeline()
    play(pipeline, clip, range(30))
    for index in range(20):
        show(pipeline, clip[index + 30][0], index)
    pipeline.start("", clip[35][1], stamp(5))
    assert show(pipeline, clip[50][0], 20)[""].box.iou(clip[50][1]) > 0.7


ODD_STAMPS = {
    "zero": [0],
    "early": [stamp(0)],
    "ahead": [stamp(60)],
    "far": [stamp(10**5)],
    "zeros": [0] * 4,
    "several early": [stamp(0), stamp(1), stamp(2)],
    "several just ahead": [stamp(45), stamp(46), stamp(47)],
    "several far": [stamp(10**5), stamp(10**5 + 1), stamp(10**5 + 2)],
    "mixed": [0, stamp(10**5), stamp(0), 0],
}


@pytest.mark.parametrize("odd", ODD_STAMPS.values(), ids=ODD_STAMPS)
def test_a_few_odd_stamps_leave_the_history_whole(clip, odd):
    history, frame, resumed = History(), Frame(clip[0][0]), 30 + len(odd)
    for index, each in enumerate([*map(stamp, range(30)), *odd, *map(stamp, range(resumed, 45))]):
        before = history.latest
        latest = history.add(frame, each, 1)
        if index >= resumed:
            assert latest.time - before.time == pytest.approx(1 / 30)
            assert history.at(stamp(index) + 1) is None
        for wanted in {*range(3, min(index, 29)), *range(resumed, index)}:
            assert history.at(stamp(wanted) + 1).number == wanted + 1


@pytest.mark.parametrize("odd", ["zero", "zeros", "several far"])
@pytest.mark.parametrize("frames_after", [0, 1, 9])
def test_odd_stamps_do_not_move_a_late_box(clip, odd, frames_after):
    pipeline, resumed = Pipeline(), 30 + len(ODD_STAMPS[odd])
    play(pipeline, clip, range(30))
    for index, each in enumerate(ODD_STAMPS[odd], 30):
        pipeline.process(Frame(clip[index][0]), each, 1)
    last = resumed + frames_after
    for index in range(resumed, last):
        show(pipeline, clip[index][0], index)
    assert pipeline.start("", clip[15][1], stamp(15)).endswith("stamped 100.500")
    assert play(pipeline, clip, [last])[""].box.iou(clip[last][1]) > 0.7


@pytest.mark.parametrize("rate", [0.2, 1, 5, 30, 200])
@pytest.mark.parametrize("length", [10, 20, 300])
def test_each_pass_of_a_looping_bag_has_its_own_frames(clip, rate, length):
    history, frame = History(), Frame(clip[0][0])
    stamps = [round(index * SECOND / rate) + SECOND for index in range(length)]
    for index in [*range(length)] * 3:
        before = history.latest
        latest = history.add(frame, stamps[index], 1)
        assert history.at(stamps[index]) is latest
        assert not index or history.at(stamps[index - 1]) is before


def test_a_long_bags_old_pass_is_forgotten(clip):
    pipeline, image = Pipeline(), clip[0][0]
    for index in [*range(250, 300), 0]:
        show(pipeline, image, index)
    assert pipeline.start("", clip[0][1], stamp(0)).endswith("started on the frame stamped 100.000")
    assert "will start" in pipeline.start("", clip[0][1], stamp(2))
    for index in range(1, 8):
        show(pipeline, image, index)
    with pytest.raises(ValueError, match="over a second ahead"):
        pipeline.start("", clip[0][1], stamp(290))


class Encoded:
    """Frames of `nbytes` when decoded, which count their decodings and know which are still in memory."""

    def __init__(self, nbytes):
        self.nbytes, self.decodings, self.alive = nbytes, collections.Counter(), weakref.WeakSet()

    def frame(self, image, index):
        def load():
            frame = Frame(image)
            frame.nbytes = self.nbytes
            self.decodings[index] += 1
            self.alive.add(frame)
            return frame

        return EncodedFrame(640, 480, load)


def test_late_boxes_decode_each_frame_once(clip):
    pipeline, encoded = Pipeline(), Encoded(1920 * 1080 * 3)
    for index in range(30):
        pipeline.process(encoded.frame(clip[index][0], index), stamp(index), 200_000)
    assert not encoded.decodings
    for number in range(20):
        pipeline.start(str(number), clip[5][1], stamp(5))
    assert encoded.decodings == dict.fromkeys(range(5, 30), 1)
    assert pipeline.targets.active["19"].result.box.iou(clip[29][1]) > 0.7


def test_decoded_frames_count_towards_the_historys_limit(clip):
    pipeline, encoded = Pipeline(), Encoded(3840 * 2160 * 3)
    for index in range(46):
        pipeline.process(encoded.frame(clip[index][0], index), stamp(index), 800_000)
        pipeline.start("", clip[max(index - 1, 0)][1], stamp(max(index - 1, 0)))
        assert len(encoded.alive) * encoded.nbytes <= MAX_BYTES
    assert pipeline.start("", clip[20][1], stamp(20)).endswith("stamped 100.667")
    assert len(encoded.alive) * encoded.nbytes <= MAX_BYTES
    assert play(pipeline, clip, [46])[""].box.iou(clip[46][1]) > 0.7


def test_the_history_is_limited_in_time_frames_and_bytes(clip):
    def kept(step, size):
        history = History()
        for index in range(300):
            history.add(Frame(clip[0][0]), index * step, size)
        return len(history.after(-1))

    assert (kept(SECOND // 10, 1), kept(0, 1), kept(0, MAX_BYTES // 7)) == (15, MAX_FRAMES, 7)
    assert kept(SECOND // 200, 1) == MAX_FRAMES


def test_a_lost_target_is_removed_after_the_timeout_of_frames(scene, clip):
    pipeline = Pipeline(options=PipelineOptions(lost_timeout=2))
    pipeline.start("", clip[0][1])
    play(pipeline, clip, range(5))
    after_a_stall = [show(pipeline, scene.background, index) for index in [5, *range(9000, 9045)]]
    assert not after_a_stall[20][""].found
    assert after_a_stall[-1] == {}
    assert list(pipeline.targets.notices) == ["the default target was removed: lost for 2 s"]


def test_a_new_tracker_takes_over_targets_in_view_but_not_lost_ones(scene, clip):
    pipeline = Pipeline()
    pipeline.start("", clip[0][1])
    play(pipeline, clip, range(5))
    pipeline.configure(TrackerSpec("fct"), pipeline.options)
    assert play(pipeline, clip, range(5, 15))[""].box.iou(clip[14][1]) > 0.7
    assert type(pipeline.targets.active[""].tracker).__name__ == "Fct"
    pipeline.configure(TrackerSpec("fit_spot"), pipeline.options)
    assert not [show(pipeline, scene.background, index) for index in range(15, 30)][-1][""].found
    assert play(pipeline, clip, range(14, 20))[""].found
    assert type(pipeline.targets.active[""].tracker).__name__ == "FitSpot"


def test_many_targets_keep_their_own_boxes():
    images, boxes = Case(target=32, targets=9).render(60)
    tile = Scene(640 // 3, 480 // 3, 32)
    first, last = tile.box(0), tile.box(59)
    assert first.iou(last) < 0.3
    pipeline = Pipeline()
    for number, box in enumerate(boxes):
        pipeline.start(str(number), box)
    results = [show(pipeline, image, index) for index, image in enumerate(images)][-1]
    for number, box in enumerate(boxes):
        assert results[str(number)].box.iou(last.moved(box.x - first.x, box.y - first.y)) > 0.7
    assert all(result.found for result in results.values())


@pytest.mark.parametrize("seeds", [(1, 2), (1, 1)], ids=["different", "identical"])
def test_two_targets_that_cross_keep_their_ids(scene, seeds):
    sprites = [
        cv2.resize(np.random.default_rng(seed).integers(0, 256, (6, 5, 3), np.uint8), (50, 60))
        for seed in seeds
    ]
    pipeline = Pipeline()
    for index in range(70):
        image, places = scene.background.copy(), [(150 + 4 * index, 200), (430 - 4 * index, 206)]
        for id, sprite, (x, y) in zip("ab", sprites, places, strict=True):
            image[y : y + 60, x : x + 50] = sprite
            if index == 0:
                pipeline.start(id, (x, y, 50, 60))
        results = show(pipeline, image, index)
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


def test_a_fast_cameras_history_still_reaches_back_a_second(clip):
    history = History()
    for index in range(1000):
        history.add(Frame(clip[0][0]), index * SECOND // 100, 1)
    assert abs(history.at(9 * SECOND).stamp - 9 * SECOND) <= SECOND // 50


def test_a_target_that_starts_on_a_dropped_first_frame_is_reported_at_once(clip):
    pipeline = Pipeline()
    pipeline.start("", clip[0][1])
    show(pipeline, clip[0][0], 0, dropped=True)
    assert play(pipeline, clip, [1])[""].found
    assert follows(pipeline, clip, range(2, 20))


def test_a_lost_target_may_be_found_where_a_removed_one_was(scene, clip):
    pipeline = Pipeline()
    pipeline.start("a", clip[0][1])
    play(pipeline, clip, range(5))
    for index in range(5, 10):
        show(pipeline, scene.background, index)
    pipeline.start("b", clip[4][1])
    assert not show(pipeline, scene.background, 10)["a"].found
    pipeline.targets.remove("b")
    assert [show(pipeline, clip[4][0], index) for index in range(11, 16)][-1]["a"].found


def test_a_late_box_on_a_dropped_frame_may_overlap_another_target(clip):
    pipeline = Pipeline()
    pipeline.start("whole", clip[0][1])
    pipeline.process(Frame(clip[0][0]), stamp(0), 1)
    pipeline.drop(Frame(clip[1][0]), stamp(1), 1)
    pipeline.process(Frame(clip[2][0]), stamp(2), 1)
    pipeline.start("same", clip[1][1].grown(0.9), stamp(1))
    assert all(each.found for each in play(pipeline, clip, range(3, 20)).values())


def test_a_slow_cameras_large_frames_are_not_thinned_for_those_out_of_date(clip):
    history = History()
    for index in range(40):
        history.add(Frame(clip[0][0]), SECOND + index * SECOND // 5, 3840 * 2160 * 3)
        for wanted in range(max(index - 7, 0), index):
            assert history.at(SECOND + wanted * SECOND // 5).number == wanted + 1
