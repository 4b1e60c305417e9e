import cv2
import numpy as np
import pytest
from streams import play, show, stamp

from fit_tracking import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.offline.scene import Scene
from fit_tracking.targets.handoff import Detection
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec
from fit_tracking.targets.target_set import MAX_TARGETS

ELSEWHERE = Box(400, 300, 50, 50)


def new_pipeline(tracker="fit_spot", **options):
    return Pipeline(TrackerSpec(tracker), PipelineOptions(**options))


def run(pipeline, frames, period=3, delay=4, dropped=()):
    """`frames` are images with what a detector sees on them. Returns each frame's results."""
    results, seen = [], []
    for index, (image, detections) in enumerate(frames):
        seen.append([each if isinstance(each, Detection) else Detection(each) for each in detections])
        results.append(show(pipeline, image, index, index in dropped) or {})
        if index >= delay and (index - delay) % period == 0:
            pipeline.add_detections(seen[index - delay], stamp(index - delay))
    return results


def ids(results):
    return {id for each in results for id in each}


def is_on(results, id, box):
    return id in results and results[id].found and results[id].box.iou(box) > 0.5


def jittered(box, rng):
    return Box(*(box + rng.normal(0, 0.05, 4) * [box.w, box.h, box.w, box.h]))


def with_people(background, *people):
    """Each is a seed and a box, the nearest last."""
    image = background.copy()
    for seed, box in people:
        x, y, w, h = map(round, box)
        colours = np.random.default_rng(seed).integers(0, 256, (6, 3, 3), np.uint8)
        image[y : y + h, x : x + w] = cv2.resize(colours, (w, h), interpolation=cv2.INTER_NEAREST)
    return image


@pytest.mark.parametrize(("confirmations", "published"), [(2, set()), (1, {"1"})])
def test_one_false_box_is_published_only_on_request(clip, confirmations, published):
    pipeline = new_pipeline(detection_confirmations=confirmations)
    results = run(pipeline, ((image, [ELSEWHERE] * (index == 3)) for index, (image, _) in enumerate(clip)))
    assert ids(results) == published
    assert sum(map(bool, results)) < 15
    assert not pipeline.targets.tracked


@pytest.mark.parametrize("tracker", ["fit_spot", "fct"])
@pytest.mark.parametrize("seed", range(2))
def test_one_object_keeps_one_id_under_a_poor_detector(scene, tracker, seed):
    rng = np.random.default_rng(seed)

    def poorly(box):
        invented = Box(*rng.uniform((0, 0, 40, 40), (540, 380, 100, 100)))
        return [jittered(box, rng)] * (rng.random() > 0.25) + [invented] * (rng.random() < 0.2)

    results = run(new_pipeline(tracker), ((image, poorly(box)) for image, box in scene.frames(180)))
    assert ids(results) == {"1"}
    assert all(is_on(results[index], "1", scene.box(index)) for index in range(20, 180))


@pytest.mark.parametrize("tracker", ["fit_spot", "fct"])
@pytest.mark.parametrize("owner", ["1", "mine"])
@pytest.mark.parametrize("speed", [25, 640], ids=["pan", "jerk"])
def test_the_id_is_kept_when_the_camera_turns_away_and_back(scene, tracker, owner, speed):
    pipeline, beside, boxes = new_pipeline(tracker), Scene(seed=5).background, []
    if owner == "mine":
        pipeline.start("mine", scene.box(0))

    def frames():
        for index, (image, box) in enumerate(scene.frames(170)):
            turn = np.clip(min(index - 20, 130 - index) * speed, 0, 640)
            boxes.append(box.moved(-turn, 0))
            yield np.hstack([image, beside])[:, turn : turn + 640], [boxes[-1]] * int(boxes[-1].center[0] > 0)

    results = run(pipeline, frames())
    assert not any(result.found for each in results[60:100] for result in each.values())
    assert ids(results) == {owner}
    assert all(is_on(results[index], owner, boxes[index]) for index in range(145, 170))


def test_a_stranger_does_not_get_a_departed_targets_id(scene):
    people = [[(1, ELSEWHERE)]] * 30 + [[]] * 60 + [[(2, ELSEWHERE.moved(-200, 0))]] * 20
    frames = ((with_people(scene.background, *each), [box for _, box in each]) for each in people)
    results = run(new_pipeline(), frames)
    assert (ids(results[:90]), ids(results[90:])) == ({"1"}, {"2"})


@pytest.mark.parametrize("dropped", [(), range(0, 200, 3)], ids=["all frames", "the detector's dropped"])
def test_people_who_cross_keep_their_ids_and_the_hidden_one_stays_found(scene, dropped):
    rng = np.random.default_rng(0)
    people = [
        [(1, Box(150 + 3 * at, 200, 50, 110)), (2, Box(450 - 3 * at, 195, 60, 130))] for at in range(90)
    ]
    frames = (
        (with_people(scene.background, *each), [jittered(box, rng) for _, box in each]) for each in people
    )
    results = run(new_pipeline(), frames, dropped=dropped)
    assert ids(results) == {"1", "2"}
    for index in set(range(10, 90)) - set(dropped):
        assert all(is_on(results[index], str(id), box) for id, box in people[index]), index


def test_a_slow_detector_starts_and_corrects_targets_of_the_chosen_classes(scene):
    pipeline = new_pipeline(detection_classes="balloon, kite", detection_min_score=0.5)
    unwanted = [
        Detection(ELSEWHERE, "tree"),
        Detection(ELSEWHERE, "kite", 0.1),
        Detection(Box(0, 0, 0, 0), "kite"),
    ]
    frames = (
        (image, [Detection(box.grown(1.4 if index == 0 else 1), "balloon"), *unwanted])
        for index, (image, box) in enumerate(scene.frames(125))
    )
    results = run(pipeline, frames, period=15, delay=9)
    assert ids(results) == {"1"}
    assert min(results[index]["1"].box.iou(scene.box(index)) for index in range(40, 125)) > 0.7
    assert "must be at least 4 px" in pipeline.targets.notices[-1]


@pytest.mark.parametrize("period", [1, 3, 10])
def test_a_target_ages_in_seconds_at_any_rate(scene, period):
    pipeline = new_pipeline(detection_timeout=1.3)
    frames = ((image, [box] * (index < 60)) for index, (image, box) in enumerate(scene.frames(110)))
    results = run(pipeline, frames, period, delay=0)
    assert is_on(results[95], "1", scene.box(95))
    assert results[103] == {}
    assert list(pipeline.targets.notices) == ["target '1' was removed: the detector no longer sees it"]


def test_a_weak_box_keeps_a_target_but_starts_none(scene):
    frames = (
        (image, [Detection(box, score=0.9 if index < 6 else 0.2), Detection(ELSEWHERE, score=0.2)])
        for index, (image, box) in enumerate(scene.frames(70))
    )
    results = run(new_pipeline(detection_start_score=0.6), frames)
    assert ids(results) == {"1"}
    assert is_on(results[69], "1", scene.box(69))


def test_a_detector_may_correct_targets_and_start_none(clip):
    pipeline = new_pipeline("fct", detection_starts_targets=False)
    pipeline.start("mine", clip[0][1].moved(25, 0))
    results = run(pipeline, ((image, [box, ELSEWHERE]) for image, box in clip))
    assert ids(results) == {"mine"}
    assert results[1]["mine"].box.iou(clip[1][1]) < 0.65 < results[59]["mine"].box.iou(clip[59][1])


def test_a_twin_that_was_in_view_too_is_not_taken_for_a_lost_target(scene):
    pipeline, twin = new_pipeline(detection_starts_targets=False), (1, ELSEWHERE.moved(-150, 0))
    pipeline.start("mine", ELSEWHERE)
    people = [[(1, ELSEWHERE), twin]] * 20 + [[twin]] * 60
    results = run(
        pipeline, ((with_people(scene.background, *each), [box for _, box in each]) for each in people)
    )
    assert results[19]["mine"].found
    assert not any(each["mine"].found for each in results[20:])


def test_a_detector_names_its_targets_and_never_retires_a_users(clip):
    pipeline = new_pipeline(detection_timeout=0)
    pipeline.start("mine", clip[0][1])
    for index in range(20):
        results = play(pipeline, clip, [index])
        pipeline.add_detections([Detection(ELSEWHERE, id="theirs")], 0)
    assert results.keys() == {"mine", "theirs"}
    assert results["mine"].box.iou(clip[19][1]) > 0.7


def test_a_detectors_id_never_moves_or_removes_a_users_target(clip):
    pipeline = new_pipeline(detection_timeout=0)
    pipeline.start("1", clip[0][1])
    for index in range(40):
        assert play(pipeline, clip, [index])["1"].box.iou(clip[index][1]) > 0.7
        pipeline.add_detections([Detection(ELSEWHERE, id="1")] * (index < 20), 0)


def test_a_users_box_takes_over_from_the_detectors_target(scene):
    pipeline = new_pipeline()

    def frames():
        for index, (image, box) in enumerate(scene.frames(80)):
            if index == 20:
                pipeline.start("mine", scene.box(19))
            yield image, [box]

    results = run(pipeline, frames())
    assert results[-1].keys() == {"mine"}
    assert all(is_on(results[index], "mine", scene.box(index)) for index in range(20, 80))


def test_targets_outlast_a_change_of_the_images_size(scene):
    frames = (
        (image, [box]) if index < 20 else (cv2.resize(image, (320, 240)), [box.scaled(0.5, 0.5)])
        for index, (image, box) in enumerate(scene.frames(60))
    )
    results = run(new_pipeline(), frames)
    assert ids(results) == {"1"}
    assert all(is_on(results[index], "1", scene.box(index).scaled(0.5, 0.5)) for index in range(30, 60))


def test_a_flood_of_boxes_leaves_room_for_a_user(clip):
    pipeline = new_pipeline("fct", detection_starts_targets=True, detection_confirmations=100)
    flood = [Detection(Box(x, y, 30, 30)) for x in range(0, 600, 40) for y in range(240, 440, 40)]
    for index in range(3):
        play(pipeline, clip, [index])
        pipeline.add_detections([Detection(Box(900, 0, 30, 30)), *flood], 0)
    assert MAX_TARGETS / 2 < len(pipeline.targets.tracked) <= MAX_TARGETS
    assert "started" in pipeline.start("mine", clip[2][1])


def test_the_trackers_carry_on_when_the_detector_stops(scene):
    pipeline, people = new_pipeline(), [(1, Box(300, 200, 50, 110)), (2, Box(340, 195, 60, 130))]
    image = with_people(scene.background, *people)
    run(pipeline, ((image, [box for _, box in people] * (index < 40)) for index in range(56)))
    results = [show(pipeline, image, index) for index in range(56, 100)]
    assert results[0]["2"].state == "predicted"
    assert is_on(results[-1], "2", people[1][1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "messages",
    [
        [(20, 0, "a"), (3, 0, ""), (6, 20, ""), (3, 40, "a")],
        [(8, 0, "a"), (39, 20, "a"), (7, 40, ""), (22, 0, "a")],
    ],
)
def test_messages_may_come_out_of_order(clip, messages):
    """Each is a frame's number, how far off its box is, and its id."""
    pipeline = new_pipeline(detection_confirmations=1)
    play(pipeline, clip, range(40))
    for index, error, id in messages:
        pipeline.add_detections([Detection(clip[index][1].moved(error, 0), id=id)], stamp(index))
    for index in range(40, 60):
        results = show(pipeline, clip[index][0], index)
        pipeline.add_detections([Detection(clip[index][1])], stamp(index))
    assert [is_on(results, id, clip[59][1]) for id in results] == [True]


def test_a_detector_may_run_ahead_of_the_tracker_as_in_a_replay(clip):
    pipeline = new_pipeline()
    for index in range(60):
        pipeline.add_detections([Detection(clip[index][1])], stamp(index))
        if index >= 20:
            results = show(pipeline, clip[index - 20][0], index - 20)
    assert is_on(results, "1", clip[39][1])


def test_a_message_stamped_too_late_holds_up_no_other(clip):
    pipeline = new_pipeline(detection_confirmations=1)
    show(pipeline, clip[0][0], 0)
    pipeline.add_detections([], stamp(25))
    pipeline.add_detections([Detection(clip[0][1])], stamp(0))
    assert is_on(show(pipeline, clip[1][0], 1), "1", clip[1][1])


@pytest.mark.parametrize("cleared_at", [1, 20])
def test_a_detectors_target_outlasts_a_deactivation(clip, cleared_at):
    pipeline = new_pipeline(detection_confirmations=1)
    for index in range(45):
        if index == cleared_at:
            pipeline.forget_frames()
        results = show(pipeline, clip[index][0], index)
        pipeline.add_detections([Detection(clip[index][1])], stamp(index))
        assert not index or (list(results) == ["1"] and is_on(results, "1", clip[index][1]))


def test_a_box_after_a_deactivation_is_for_the_next_frame_of_whichever_camera(clip):
    pipeline = new_pipeline(detection_confirmations=1)
    pipeline.process(Frame(clip[0][0]), stamp(0), frame_id="front")
    pipeline.forget_frames()
    pipeline.add_detections([Detection(clip[40][1])], 0, "rear")
    for index in (40, 41):
        report = pipeline.process(Frame(clip[index][0]), stamp(index), frame_id="rear")
    assert is_on({each.id: each.result for each in report.sightings}, "1", clip[41][1])


def test_a_detectors_class_keeps_to_the_limit_on_a_users_target(clip):
    pipeline = new_pipeline()
    pipeline.start("mine", clip[0][1])
    show(pipeline, clip[0][0], 0)
    pipeline.add_detections([Detection(clip[0][1], "c" * 257)], stamp(0))
    assert "the limit is 256" in pipeline.targets.notices[-1]
    assert [each.class_id for each in pipeline.process(Frame(clip[1][0]), stamp(1)).sightings] == [""]


def test_an_id_that_several_boxes_share_names_none_of_them(scene):
    people = [(1, Box(100, 200, 50, 110)), (2, Box(450, 195, 60, 130))]
    image, both = with_people(scene.background, *people), [Detection(box, id="-1") for _, box in people]
    seen = [both] * 6 + [both[::-1]] * 6 + [both[:1]] * 3 + [both[1:]] * 3
    results = run(new_pipeline(), ((image, each) for each in seen), period=1, delay=0)
    assert len(results[5]) == 2
    assert all(is_on(each, name, first.box) for each in results[5:] for name, first in results[5].items())
