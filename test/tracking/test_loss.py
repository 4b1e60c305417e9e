import cv2
import numpy as np
import pytest

from fit_tracking import TRACKERS, Box, create_tracker
from fit_tracking.offline.scene import Scene


def started(clip, name="fit_spot"):
    tracker = create_tracker(name)
    tracker.init(*clip[0])
    return tracker, [tracker.update(image) for image, _ in clip[1:]][-1]


def pasted(background, image, box, x, y):
    left, top, width, height = map(round, box)
    picture = background.copy()
    picture[y : y + height, x : x + width] = image[top : top + height, left : left + width]
    return picture


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize("gap", ["gone", "covered"])
def test_a_lost_target_keeps_its_box_and_is_found_again(scene, clip, name, gap):
    tracker, last = started(clip, name)
    results = [tracker.update(scene.background // (1 if gap == "gone" else 30)) for _ in range(40)]
    assert all(not result.found and result.score < 0.5 for result in results[3:])
    assert {(result.state, result.box) for result in results[34:]} == {("lost", results[34].box)}
    back = [tracker.update(clip[-1][0]) for _ in range(15)][-1]
    assert back.found
    assert back.box.iou(last.box) > 0.7


@pytest.mark.parametrize("name", TRACKERS)
def test_a_target_is_found_elsewhere(scene, clip, name):
    tracker, _ = started(clip, name)
    for _ in range(10):
        tracker.update(scene.background)
    image, box = clip[-1]
    back = [tracker.update(np.roll(image, 220, axis=1)) for _ in range(15)][-1]
    assert back.found
    assert back.box.iou(box.moved(220, 0)) > 0.5


def test_a_twin_that_was_there_all_along_is_not_taken(scene, clip):
    with_twin = [(pasted(image, *clip[30], 480, 60), box) for image, box in clip]
    tracker, _ = started(with_twin)
    alone = pasted(scene.background, *clip[30], 480, 60)
    assert not any([tracker.update(alone).found for _ in range(40)][3:])
    assert [tracker.update(with_twin[-1][0]) for _ in range(5)][-1].found


def test_a_twin_that_walks_on_is_not_taken_and_does_not_hide_the_targets_return(scene, clip):
    def with_twin(image, frame):
        return pasted(image, *clip[30], 540 - 3 * frame, 20)

    tracker, _ = started([(with_twin(image, frame), box) for frame, (image, box) in enumerate(clip)])
    assert not any([tracker.update(with_twin(scene.background, frame)).found for frame in range(60, 140)][3:])
    image, box = np.roll(clip[-1][0], 250, axis=1), clip[-1][1].moved(250, 0)
    back = [tracker.update(with_twin(image, frame)) for frame in range(140, 170)][-1]
    assert back.found
    assert back.box.iou(box) > 0.6


@pytest.mark.parametrize("name", ["fit_spot", "sfct"])
@pytest.mark.parametrize(
    "mix", [np.diag([2.0] * 3), np.diag([0.3] * 3), np.diag([1.15, 0.85, 1.3]), np.full((3, 3), 1 / 3)]
)
def test_a_change_of_light_is_no_loss(clip, name, mix):
    tracker, _ = started(clip[:20], name)
    results = [tracker.update(cv2.transform(image, mix)) for image, _ in clip[20:]]
    assert all(result.state != "lost" for result in results)
    assert results[-1].box.iou(clip[-1][1]) > 0.5


@pytest.mark.parametrize("mix", [np.diag([2.5] * 3), np.diag([1.15, 0.85, 1.3]), np.full((3, 3), 1 / 3)])
def test_the_target_is_as_well_known_after_a_change_of_light_and_after_its_end(clip, mix):
    tracker, _ = started(clip[:20], "fit_spot")
    usual = tracker.recognise(*clip[19])
    for part, light in (clip[20:35], mix), (clip[35:50], np.eye(3)):
        results = [tracker.update(cv2.transform(image, light)) for image, _ in part]
        assert all(result.found for result in results[2:])
        assert tracker.recognise(cv2.transform(part[-1][0], light), part[-1][1]) > 0.92 * usual


def test_the_target_is_followed_past_a_trunk_that_hides_it():
    scene = Scene(trunk=1.6)
    tracker = create_tracker()
    tracker.init(scene.image(0), scene.box(0))
    results = {index: tracker.update(scene.image(index)) for index in range(1, 200)}
    assert not any(result.found for index, result in results.items() if scene.visible(index) == 0)
    assert results[199].found
    assert results[199].box.iou(scene.box(199)) > 0.6


@pytest.mark.parametrize("start", [56, 60, 64])
def test_the_half_that_comes_out_from_behind_a_narrow_trunk_is_no_look_alike(start):
    scene, tracker = Scene(), create_tracker()
    tracker.init(scene.image(start), scene.box(start))
    result = [tracker.update(scene.image(index)) for index in range(start + 1, 146)][-1]
    assert result.found
    assert result.box.iou(scene.box(145)) > 0.7


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize(("dx", "dy"), [(-5, 0), (5, 0), (0, -5), (0, 5)])
def test_a_target_that_leaves_the_image_is_lost(scene, clip, name, dx, dy):
    wide = np.pad(scene.background[120:360, 160:480], ((150, 150), (150, 150), (0, 0)), "edge")
    size, tracker, frames_outside = clip[0][1][2:], create_tracker(name), 0
    for step in range(60):
        box = Box(130 + dx * step, 80 + dy * step, *size)
        x, y = int(np.clip(box.x + 150, 0, 540)), int(np.clip(box.y + 150, 0, 450))
        image = pasted(wide, *clip[0], x, y)[150:-150, 150:-150]
        if step == 0:
            tracker.init(image, box)
        result = tracker.update(image)
        frames_outside += not box.intersection(Box(0, 0, 320, 240)).area
        assert 0 <= result.score <= 1
        assert not (result.found and frames_outside >= 5)
    assert frames_outside > 10
