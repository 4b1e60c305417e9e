import numpy as np
import pytest
from streams import follows, play, show, stamp

from fit_tracking.frames.frame import Frame
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions

BLACK = np.zeros((480, 640, 3), np.uint8)


def picture_of(image, box):
    x, y, w, h = map(round, box.grown(1.25))
    return image[y : y + h, x : x + w]


@pytest.mark.parametrize("late", [False, True], ids=["waiting", "late"])
def test_a_point_starts_on_its_object(clip, late):
    pipeline = Pipeline()
    if late:
        play(pipeline, clip, range(10))
    answer = pipeline.start_at("a", clip[3][1].center, stamp(3), "balloon")
    assert answer.endswith("started on the frame stamped 100.100" if late else "at or after 100.100")
    result = play(pipeline, clip, range(10 * late, 40))["a"]
    assert result.found
    assert result.box.iou(clip[39][1]) > 0.5 > clip[3][1].iou(clip[39][1])
    assert pipeline.targets.active["a"].class_id == "balloon"


@pytest.mark.parametrize(
    ("point", "cause"),
    [((700, 5), "outside the 640x480 image"), ((np.nan, 5), "outside"), ((1, 2, 3), "two numbers")],
)
def test_a_bad_point_leaves_the_target(clip, point, cause):
    pipeline = Pipeline()
    pipeline.start("", clip[0][1])
    play(pipeline, clip, [0])
    with pytest.raises(ValueError, match=cause):
        pipeline.start_at("", point)
    assert follows(pipeline, clip, range(1, 20))


@pytest.mark.parametrize("frames_before", [0, 2])
def test_a_picture_is_searched_for_until_it_appears(scene, clip, frames_before):
    pipeline = Pipeline(options=PipelineOptions(lost_timeout=0.5))
    for index in range(frames_before):
        show(pipeline, scene.background, index)
    assert pipeline.start_from("a", picture_of(*clip[0])) == "target 'a' is being searched for"
    assert {show(pipeline, scene.background, index)["a"].state for index in range(2, 30)} == {"lost"}
    result = play(pipeline, clip, range(30, 60))["a"]
    assert result.found
    assert result.box.iou(clip[59][1]) > 0.5


def test_a_blank_picture_is_refused_at_once():
    pipeline = Pipeline()
    with pytest.raises(ValueError, match="nothing in it"):
        pipeline.start_from("", BLACK)
    assert not pipeline.targets


@pytest.mark.parametrize("by_point", [False, True])
def test_a_waiting_target_lets_blank_frames_pass(clip, by_point):
    pipeline = Pipeline()
    pipeline.start_at("", clip[5][1].center) if by_point else pipeline.start("", clip[5][1])
    for index in range(5):
        report = pipeline.process(Frame(BLACK), stamp(index))
        assert (report.sightings, [each.id for each in report.waiting]) == ([], [""])
    assert len(pipeline.targets.notices) == 1
    assert "waits for a frame that shows something" in pipeline.targets.notices[0]
    assert play(pipeline, clip, range(5, 40))[""].box.iou(clip[39][1]) > 0.5


def test_a_box_on_a_blank_frame_that_has_come_is_refused(clip):
    pipeline = Pipeline()
    show(pipeline, BLACK, 0)
    with pytest.raises(ValueError, match="nothing in it"):
        pipeline.start("", clip[0][1])
    assert not pipeline.targets


@pytest.mark.parametrize("lasting", [False, True], ids=["odd stamps", "a change of clock"])
def test_a_leap_in_the_stamps_starts_a_waiting_box_only_if_it_lasts(clip, lasting):
    pipeline, first = Pipeline(), 5 if lasting else 20
    play(pipeline, clip, range(5))
    pipeline.start("", clip[first][1], stamp(20))
    for index in range(5, 30):
        leap = 10**5 * (lasting or 5 <= index < 8)
        results = show(pipeline, clip[index][0], index + leap)
        assert bool(results) == (index >= first + 5 * lasting)
    assert results[""].box.iou(clip[29][1]) > 0.8
