import numpy as np
import pytest
from streams import play, show, stamp

from fit_tracking import TRACKERS, create_tracker
from fit_tracking.frames.frame import Frame
from fit_tracking.offline.timing.cases import Case
from fit_tracking.targets.history import SECOND
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec


def started(boxes, tracker="fit_spot", **options):
    pipeline = Pipeline(TrackerSpec(tracker), PipelineOptions(**options))
    for number, box in enumerate(boxes):
        pipeline.start(str(number), box)
    return pipeline


@pytest.fixture(scope="module")
def nine():
    """Nine targets, which vanish for a while."""
    images, boxes = Case(target=32, targets=9).render(30)
    images = list(images)
    return [*images[:10], *[np.full_like(images[0], 90)] * 40, *images[10:]], boxes


@pytest.mark.parametrize("tracker", TRACKERS)
def test_threads_change_no_result(nine, tracker):
    images, boxes = nine
    pipelines = [started(boxes, tracker, threads=threads, theta=3) for threads in (1, 4)]
    alone, shared = ([show(each, image, index) for index, image in enumerate(images)] for each in pipelines)
    assert repr(alone) == repr(shared)
    assert {result.state for results in alone for result in results.values()} >= {"tracking", "lost"}


def test_every_one_of_many_lost_targets_gets_its_turn_to_search():
    images, boxes = Case(target=32, targets=4).render(3)
    pipeline = started(boxes)
    for index, image in enumerate([*images, *[np.full_like(images[0], 90)] * 40]):
        show(pipeline, image, index)
    moved = np.roll(images[-1], 70, axis=1)
    results = [show(pipeline, moved, index) for index in range(43, 130)][-1].values()
    assert sorted(
        np.argmax([result.box.iou(box.moved(70, 0)) for box in boxes]) for result in results if result
    ) == [0, 1, 2, 3]


@pytest.mark.parametrize("tracker", ["fit_spot", "fct"])
def test_a_tight_budget_still_declares_a_loss(nine, tracker):
    images, boxes = nine
    pipeline = started(boxes, tracker, budget_ms=0.001)
    results = [show(pipeline, image, index) for index, image in enumerate(images[:50])]
    assert all(result.found for result in results[5].values())
    assert {result.state for result in results[-1].values()} == {"lost"}


@pytest.mark.parametrize("late", [False, True], ids=["punctual", "catching up"])
def test_trackers_get_the_time_between_stamps(clip, late):
    indices, pipeline, direct = [0, 1, 4, 5, 9, 12, 14, 18], Pipeline(), create_tracker("fit_spot")
    direct.init(*clip[0], stamp=0)
    expected = [direct.update(clip[index][0], (stamp(index) - stamp(0)) / SECOND) for index in indices[1:]][
        -1
    ]
    if not late:
        pipeline.start("", clip[0][1])
    play(pipeline, clip, indices[:-1])
    if late:
        pipeline.start("", clip[0][1], stamp(0))
    result = pipeline.process(Frame(clip[18][0]), stamp(18)).sightings[0].result
    assert (*result.box, *result.velocity) == pytest.approx((*expected.box, *expected.velocity), abs=0.01)
    assert result.velocity == pytest.approx(np.subtract(clip[18][1].center, clip[14][1].center) * 7.5, abs=20)
