import gc
import math
import sys
import tracemalloc

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fit_tracking import TRACKERS, Box, create_tracker

each_tracker = pytest.mark.parametrize("name", TRACKERS)


def follow(images, box, name="fit_spot", **settings):
    tracker = create_tracker(name, **settings)
    tracker.init(images[0], box)
    return [tracker.update(image) for image in images[1:]]


@pytest.fixture(scope="module")
def images(clip):
    return [image for image, _ in clip]


@pytest.fixture(scope="module")
def noisy_stills(images):
    noise = np.random.default_rng(0).integers(-1, 2, (3, *images[0].shape))
    return np.clip(images[0] + noise, 0, 255).astype(np.uint8)


@each_tracker
@pytest.mark.parametrize("theta", [0, 1, 10, 100])
def test_the_target_is_followed(clip, images, name, theta):
    assert clip[0][1].iou(clip[-1][1]) == 0
    results = follow(images, clip[0][1], name, theta=theta)
    assert min(result.box.iou(box) for result, (_, box) in zip(results, clip[1:], strict=True)) > 0.55
    assert all(result.found and result.score > 0.5 for result in results)


@pytest.mark.parametrize("name", ["fit_spot", "fct", "sfct"])
def test_the_paper_preset_follows_the_target(clip, images, name):
    assert follow(images, clip[0][1], name, preset="paper")[-1].box.iou(clip[-1][1]) > 0.5


@pytest.mark.parametrize("name", ["fit_spot", "sfct"])
def test_the_box_grows_with_the_target(scene, name):
    last = follow([image for image, _ in scene.frames(200)], scene.box(0), name)[-1]
    assert last.box.w == pytest.approx(scene.box(199).w, rel=0.1 if name == "fit_spot" else 0.2)


@each_tracker
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_theta_one_gives_the_same_results_with_less_work(clip, images, name, preset):
    whole, half, pruned = (follow(images[:30], clip[0][1], name, theta=t, preset=preset) for t in (0, 0.5, 1))
    assert [each[:3] for each in whole] == [each[:3] for each in pruned] == [each[:3] for each in half]
    assert {each.feature_fraction for each in whole} == {1.0}
    assert np.mean([each.feature_fraction for each in pruned]) < 1


@each_tracker
def test_theta_changes_from_the_next_frame(clip, images, name):
    tracker = create_tracker(name, theta=0)
    tracker.init(*clip[0])
    assert tracker.update(images[1]).feature_fraction == 1
    tracker.theta = 10
    assert np.mean([tracker.update(image).feature_fraction for image in images[2:]]) < 0.3


@pytest.mark.parametrize(
    "theta", [-1, math.nan, math.inf, "2", None, True, 10**400], ids=lambda v: repr(v)[:9]
)
def test_a_bad_theta_is_refused_and_the_old_one_stays(theta):
    tracker = create_tracker(theta=2)
    with pytest.raises(ValueError, match="theta must be"):
        tracker.theta = theta
    assert tracker.theta == 2.0


def test_a_stamp_too_large_for_a_float_is_refused(clip):
    with pytest.raises(ValueError, match="stamp must be finite"):
        create_tracker().init(*clip[0], stamp=-(10**5000))


@pytest.mark.parametrize("name", [["fct"], {}, None], ids=repr)
def test_a_trackers_name_must_be_text(name):
    with pytest.raises(ValueError, match="tracker must be one of"):
        create_tracker(name)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "kcf"}, "one of fit_spot, "),
        ({"network": "~nobody_here/weights.npz"}, "nobody_here"),
        ({"name": "fit_mbt_car", "model": "~nobody_here/car.npz"}, "nobody_here"),
        ({"preset": "fast"}, "one of default, paper"),
        ({"model": "x.npz"}, "model does not apply to fit_spot"),
        ({"search_radius": 2.5}, "whole number"),
        ({"search_radius": 500}, "from 2 to 24"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        create_tracker(**settings)


@each_tracker
@pytest.mark.parametrize(
    "box",
    [
        (100.4, 80.7, 40.5, 30.25),
        [60, 150, 200, 160],
        np.array([120, 210, 50, 60]),
        np.array([120, 210, 50, 60], np.float32),
        (-10, -10, 50, 50),
        (620, 460, 50, 50),
        (126, 222, 4, 4),
        (0, 0, 640, 480),
    ],
)
def test_the_same_picture_with_noise_gives_the_same_box(noisy_stills, name, box):
    for result in follow(noisy_stills, box, name):
        assert result.found is True
        numbers = (*result.box, result.score, result.feature_fraction, *result.velocity)
        assert {type(value) for value in numbers} == {float}
        assert result.box == pytest.approx(tuple(box), abs=max(2, 0.02 * box[2]))


@each_tracker
@pytest.mark.parametrize("value", [0, 128, 255])
def test_without_loss_detection_a_featureless_box_stays_put(name, value):
    for result in follow(
        [np.full((120, 160), value, np.uint8)] * 5, (50, 40, 30, 20), name, detect_loss=False
    ):
        assert result.found
        assert result.box == pytest.approx((50, 40, 30, 20), abs=2)


@pytest.mark.parametrize(
    "box",
    [
        (5, 5, 0, 9),
        (50, 50, -20, -20),
        (math.nan, 0, 9, 9),
        (0, 0, math.inf, 9),
        (640, 0, 20, 20),
        (1, 2, 3),
        None,
    ],
)
def test_a_bad_box_is_refused_and_the_target_stays(clip, images, box):
    tracker = create_tracker()
    tracker.init(*clip[0])
    with pytest.raises(ValueError, match="box"):
        tracker.init(images[0], box)
    with pytest.raises(ValueError, match="box"):
        tracker.correct(images[0], box)
    assert tracker.update(images[1]) == follow(images[:2], clip[0][1])[0]


@pytest.mark.parametrize(
    "image", [None, np.zeros((0, 0), np.uint8), np.zeros((9, 9, 3)), np.zeros((9, 9, 2), np.uint8)]
)
def test_a_bad_image_is_refused_and_the_target_stays(clip, images, image):
    tracker = create_tracker()
    tracker.init(*clip[0])
    with pytest.raises(ValueError, match="image"):
        tracker.update(image)
    assert tracker.update(images[1]) == follow(images[:2], clip[0][1])[0]


def test_update_needs_init(images):
    with pytest.raises(RuntimeError, match="init"):
        create_tracker().update(images[0])
    with pytest.raises(RuntimeError, match="init"):
        create_tracker().correct(images[0], (5, 5, 20, 20))


@pytest.mark.parametrize("stamp", [math.nan, math.inf, "2", True])
def test_a_bad_stamp_is_refused_and_the_target_stays(clip, images, stamp):
    tracker = create_tracker()
    tracker.init(*clip[0])
    with pytest.raises(ValueError, match="stamp must be"):
        tracker.update(images[1], stamp)
    assert tracker.update(images[1]) == follow(images[:2], clip[0][1])[0]


@pytest.mark.parametrize(
    ("preset", "stamp"),
    [
        ("default", lambda index: 1.8e9 + index / 30),
        ("default", lambda index: 0),
        ("default", lambda index: index % 7 / 30),
        ("paper", lambda index: index / 5),
    ],
    ids=["30 Hz", "all equal", "looping", "any, for the paper"],
)
@pytest.mark.parametrize("name", ["fit_spot", "sfct"])
def test_stamps_that_change_no_box(clip, images, name, preset, stamp):
    tracker = create_tracker(name, preset=preset)
    tracker.init(*clip[0], stamp(0))
    results = [tracker.update(images[index], stamp(index)) for index in range(1, 20)]
    assert results == follow(images[:20], clip[0][1], name, preset=preset)


def test_a_result_unpacks_as_four_fields_and_is_true_while_found(clip, images):
    seen, *_, gone = follow([*images[:2], *[0 * images[0]] * 35], clip[0][1])
    box, found, score, fraction = seen
    assert (box, found, score, fraction) == (seen.box, True, seen.score, seen.feature_fraction)
    assert (bool(seen), seen.state) == (True, "tracking")
    assert (bool(gone), gone.state, gone.velocity) == (False, "lost", (0, 0))
    assert seen._replace(score=1.0).velocity == seen.velocity != (0, 0)


@each_tracker
def test_init_again_is_a_fresh_start(clip, images, name):
    tracker = create_tracker(name, theta=5)
    tracker.init(images[0], (300, 300, 40, 90))
    for image in (images[9], 0 * images[0]):
        tracker.update(image)
    tracker.init(*clip[0])
    assert [tracker.update(image) for image in images[1:20]] == follow(images[:20], clip[0][1], name, theta=5)


def compiled_versions():
    modules = [module for name, module in sys.modules.items() if name.startswith("fit_tracking")]
    kernels = {
        each for module in modules for each in vars(module).values() if numba.extending.is_jitted(each)
    }
    return sum(len(each.signatures) for each in kernels)


@each_tracker
def test_any_layout_gives_the_same_result_with_no_compiling(clip, images, name):
    layouts = [
        lambda image: image[:, :, ::-1].copy()[:, :, ::-1],
        lambda image: np.dstack([image, image[..., 0]])[:, :, :3],
        lambda image: image[::-1].copy()[::-1],
        lambda image: image[:, ::-1].copy()[:, ::-1],
        lambda image: np.pad(image, ((3, 3), (5, 5), (0, 0)))[3:-3, 5:-5],
        np.asfortranarray,
    ]
    create_tracker(name).init(*clip[0])
    before, frames = compiled_versions(), [*images[:6], 0 * images[0], images[9]]
    expected = follow(frames, clip[0][1], name, theta=3)
    for layout in layouts:
        assert follow(list(map(layout, frames)), clip[0][1], name, theta=3) == expected
    assert compiled_versions() == before


def test_no_image_is_kept(clip, images):
    tracker, buffer, results = create_tracker(), images[0].copy(), []
    tracker.init(buffer, clip[0][1])
    for image in images[1:10]:
        buffer[:] = image
        results.append(tracker.update(buffer))
    assert results == follow(images[:10], clip[0][1])


def test_grey_and_16_bit_images_are_tracked(clip, images):
    grey = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images[:30]]
    expected = follow(grey, clip[0][1])
    assert follow([image[..., None] for image in grey], clip[0][1]) == expected
    deep = follow([image.astype(np.uint16) * 2 + 29000 for image in grey], clip[0][1])
    assert math.dist(deep[-1].box.center, expected[-1].box.center) < 2


@each_tracker
def test_a_new_image_size_rescales_the_box(clip, images, name):
    smaller = [cv2.resize(image, (320, 240), interpolation=cv2.INTER_AREA) for image in images[10:20]]
    assert clip[0][1].iou(clip[19][1]) < 0.7
    last = follow(images[:10] + smaller, clip[0][1], name)[-1]
    assert last.found
    assert last.box.iou(clip[19][1].scaled(0.5, 0.5)) > 0.7


@each_tracker
def test_a_target_takes_under_2_mb(clip, images, name):
    create_tracker(name).compile()
    tracemalloc.start()
    tracker, sizes = create_tracker(name), []
    tracker.init(*clip[0])
    for _ in range(5):
        for image in [*images, *images[::-1], 0 * images[0]]:
            tracker.update(image)
        del image
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes) < 2e6
    assert sizes[-1] < sizes[2] + 2e4  # By then even a light tracker has a recent template.


sides = st.one_of(st.integers(4, 20), st.integers(4, 200))


@each_tracker
@given(st.data(), sides, sides, st.sampled_from([0, 1, 50]), st.sampled_from(["default", "paper"]))
def test_any_box_in_any_image_gives_finite_results(name, data, width, height, theta, preset):
    """test_kernel_cache.py runs this again with bounds checking on."""
    w, h = (data.draw(st.floats(4, 2 * side)) for side in (width, height))
    box = Box(data.draw(st.floats(4 - w, width - 4)), data.draw(st.floats(4 - h, height - 4)), w, h)
    rng = np.random.default_rng(width)
    first = rng.integers(0, 256, (height, 2 * width, 3), np.uint8)[:, :: data.draw(st.sampled_from([2, -2]))]
    frames = [
        first,
        np.roll(first, 2, axis=1),
        np.roll(first, 9, axis=0),
        0 * first,
        first[:1, :1],
        first[..., 0],
    ]
    for result in follow(frames, box, name, theta=theta, preset=preset):
        assert all(map(math.isfinite, result.box))
        assert result.box.area > 0
        assert 0 <= result.score <= 1
        assert 0 <= result.feature_fraction <= 1
