"""Starting from a click, a picture, a loose box or a blank one."""

import cv2
import numpy as np
import pytest

from fit_tracking import TRACKERS, Box, create_tracker
from fit_tracking.tracking.tracker import BlankBox


def cut(image, box):
    x, y, w, h = map(round, box)
    return image[y : y + h, x : x + w]


@pytest.mark.parametrize("name", ["fit_spot", "fct"])
def test_a_click_starts_on_the_object(clip, name):
    tracker, (image, box) = create_tracker(name), clip[0]
    assert tracker.init_at(image, box.moved(6, -8).center).iou(box) > 0.7
    assert [tracker.update(image) for image, _ in clip[1:]][-1].box.iou(clip[-1][1]) > 0.5


@pytest.mark.parametrize(
    ("point", "cause"),
    [((640, 5), "outside"), ((np.nan, 5), "outside"), ((1, 2, 3), "two numbers"), ("12", "two numbers")],
)
def test_a_bad_click_is_refused_and_the_target_stays(clip, point, cause):
    tracker = create_tracker()
    tracker.init(*clip[0])
    with pytest.raises(ValueError, match=cause):
        tracker.init_at(clip[0][0], point)
    assert tracker.update(clip[1][0]).box.iou(clip[1][1]) > 0.8


def test_a_click_on_nothing_is_refused(clip):
    image = clip[0][0].copy()
    image[:, 330:] = 90
    with pytest.raises(ValueError, match="no object|nothing"):
        create_tracker().init_at(image, (540, 240))
    with pytest.raises(BlankBox):
        create_tracker().init_at(0 * image, (540, 240))


def test_a_loose_box_is_tightened_but_a_tight_one_or_a_part_stays(clip):
    image, box = clip[0]
    assert create_tracker().init(image, box.grown(1.5)).iou(box) > 0.75
    assert create_tracker(tighten=False).init(image, box.grown(1.5)) == box.grown(1.5)
    for drawn in (box, box.grown(1.1), box.grown(0.5)):
        assert create_tracker().init(image, drawn) == drawn


@pytest.mark.parametrize("scale", [0.6, 1, 3])
def test_a_picture_is_searched_for_until_it_appears(scene, clip, scale):
    tracker = create_tracker()
    tracker.init_from(cv2.resize(cut(clip[0][0], clip[0][1].grown(1.4)), None, fx=scale, fy=scale))
    assert {tracker.update(scene.background).state for _ in range(20)} == {"lost"}
    last = [tracker.update(image) for image, _ in clip][-1]
    assert last.found
    assert last.box.iou(clip[-1][1]) > 0.6


def test_a_box_picks_the_object_in_a_picture(clip):
    tracker = create_tracker()
    tracker.init_from(*clip[0])
    assert [tracker.update(image) for image, _ in clip[30:]][-1].box.iou(clip[-1][1]) > 0.6


def test_clicks_and_pictures_need_the_network(clip):
    tracker = create_tracker(learned=False)
    with pytest.raises(ValueError, match="learned is false"):
        tracker.init_at(clip[0][0], (5, 5))
    with pytest.raises(ValueError, match="learned is false"):
        tracker.init_from(clip[0][0])


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize("box", [(50, 40, 30, 20), (5, 5, 150, 110), (80, 60, 8, 8)])
def test_a_blank_box_is_refused(name, box):
    noise = np.random.default_rng(0).integers(6, 18, (120, 160, 3), np.uint8)
    wall = np.add.outer(np.arange(120) // 4, np.arange(160) // 3).astype(np.uint8) + 100
    for image in (0 * noise, 0 * noise + 255, noise, wall):
        with pytest.raises(BlankBox, match="nothing in it"):
            create_tracker(name).init(image, box)


@pytest.mark.parametrize("name", TRACKERS)
def test_a_plain_object_that_stands_out_is_followed(name):
    def draw(x):
        return cv2.rectangle(np.full((120, 240), 60, np.uint8), (x, 40), (x + 29, 69), 85, -1)

    tracker = create_tracker(name)
    tracker.init(draw(20), (20, 40, 30, 30))
    last = [tracker.update(draw(x)) for x in range(22, 102, 2)][-1]
    assert last.found
    assert last.box.iou(Box(100, 40, 30, 30)) > 0.6


def test_recognise_tells_the_target_from_the_background(clip):
    tracker, (image, box) = create_tracker(), clip[20]
    tracker.init(*clip[0])
    assert tracker.recognise(image, box) > 0.7
    assert tracker.recognise(image, box.moved(250, 0)) < 0.2


def test_a_blank_correction_is_refused_and_the_target_stays(clip):
    tracker = create_tracker()
    tracker.init(*clip[0])
    with pytest.raises(BlankBox):
        tracker.correct(0 * clip[0][0], clip[0][1])
    assert tracker.update(clip[1][0]).found


def test_a_miss_after_a_correction_is_predicted(scene, clip):
    tracker = create_tracker()
    tracker.init(*clip[0])
    assert [tracker.update(scene.background) for _ in range(40)][-1].state == "lost"
    tracker.correct(*clip[1])
    assert tracker.update(scene.background).state == "predicted"


def test_recognising_in_another_16_bit_image_changes_nothing(clip):
    def follow(asks):
        tracker, images = create_tracker(), [image.astype(np.uint16) * 8 + 7000 for image, _ in clip[:5]]
        tracker.init(images[0], clip[0][1])
        if asks:
            tracker.recognise(images[0] * 5, clip[0][1])
        return [tracker.update(image) for image in images[1:]]

    assert follow(asks=True) == follow(asks=False)
