"""Bearings and 3D positions."""

import math
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fit_tracking import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.targets.camera import Camera
from fit_tracking.targets.depth import DepthView
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.position import PositionFilter

CAMERA = Camera(500, 500, 319.5, 239.5)
BOX = Box(380, 80, 80, 200)
ROWS, COLUMNS = np.indices((480, 640))
PERSON = ((COLUMNS - 420) / 34) ** 2 + ((ROWS - 180) / 100) ** 2 < 1


def info(**changes):
    fields = {
        "header": SimpleNamespace(frame_id=""),
        "k": [500, 0, 319.5, 0, 500, 239.5, 0, 0, 1],
        "p": [0] * 12,
        "d": [],
        "distortion_model": "plumb_bob",
        "width": 640,
        "height": 480,
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    }
    return SimpleNamespace(**fields | changes)


def depth_image(metres, encoding="32FC1", frame_id="camera", second=0):
    values = (
        metres.astype("<f4")
        if encoding == "32FC1"
        else (np.nan_to_num(metres, posinf=0) * 1000).astype("<u2")
    )
    header = SimpleNamespace(stamp=SimpleNamespace(sec=second, nanosec=0), frame_id=frame_id)
    sizes = {"width": values.shape[1], "height": len(values), "step": values.strides[0]}
    return SimpleNamespace(header=header, encoding=encoding, is_bigendian=0, data=values.tobytes(), **sizes)


def report(image, depth, calibration, rectified=False, box=BOX, before=lambda: None):
    pipeline = Pipeline()
    pipeline.start("", box)
    pipeline.locator.calibrate(calibration, rectified)
    if depth:
        pipeline.locator.depth.add(depth)
    before()
    return pipeline.process(Frame(image), 0, frame_id="camera")


def depths(*scenes, box=BOX):
    """The z that is given on each of these frames."""
    filter = PositionFilter()
    found = [
        filter.update(box, DepthView(each, 1, 1), CAMERA, index / 30) for index, each in enumerate(scenes)
    ]
    return [each and each.point[2] for each in found]


@pytest.mark.parametrize(
    ("model", "distortion", "degrees"),
    [
        ("plumb_bob", [], 38),
        ("plumb_bob", [-0.37, 0.15, 0.002, -0.001, -0.02], 48),
        ("plumb_bob", [0.2, -0.1, 0, 0, 0], 38),
        ("rational_polynomial", [0.5, -2.7, 0.0007, -0.0003, 1.6, 0.4, -2.5, 1.5], 45),
        ("equidistant", [-0.007, 0.04, -0.04, 0.007], 85),
        ("equidistant", [0, 0, 0, 0], 85),
    ],
)
def test_a_bearing_is_the_direction_that_opencv_projects_there(model, distortion, degrees):
    calibration = info(d=distortion, distortion_model=model)
    camera, rng = Camera.from_info(calibration, 640, 480, False), np.random.default_rng(0)
    off, around = np.radians(np.linspace(0, degrees, 200)), rng.uniform(0, 2 * np.pi, 200)
    rays = np.column_stack([np.sin(off) * np.cos(around), np.sin(off) * np.sin(around), np.cos(off)])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    matrix, still = np.reshape(calibration.k, (3, 3)), np.zeros(3)
    pixels = (
        project(rays[:, None], still, still, matrix, np.array(distortion or [0] * 4, float))[0][:, 0] + 0.5
    )
    errors = np.linalg.norm([camera.bearing(*pixel) for pixel in pixels.tolist()] - rays, axis=1)
    assert np.degrees(errors.max()) < 0.001


def test_a_rectified_image_is_described_by_p(clip):
    wide = info(d=[-0.3, 0.1, 0, 0, 0], p=[250, 0, 319.5, 0, 0, 250, 239.5, 0, 0, 0, 1, 0])
    (sighting,) = report(clip[0][0], depth_image(np.full((480, 640), 2.0)), wide, True).sightings
    assert sighting.position.point == pytest.approx((0.8, -0.48, 2))
    assert math.hypot(*sighting.bearing) == pytest.approx(1)


def test_a_target_from_a_picture_has_no_bearing_until_it_is_seen(scene, clip):
    pipeline = Pipeline()
    pipeline.locator.calibrate(info(), False)
    pipeline.start_from("", *clip[0])
    images = [scene.background] * 3 + [clip[0][0]] * 30
    bearings = [pipeline.process(Frame(image), 0).sightings[0].bearing for image in images]
    assert bearings[:3] == [None] * 3
    assert bearings[-1] == pytest.approx(CAMERA.bearing(*clip[0][1].center), abs=0.02)


def test_binning_and_a_region_of_interest_change_the_intrinsics():
    roi = SimpleNamespace(x_offset=100, y_offset=0, width=1000, height=960)
    full = info(k=[1000, 0, 639, 0, 1000, 479], width=1280, height=960, binning_x=2, binning_y=2, roi=roi)
    x, y, z = Camera.from_info(full, 500, 480, False).bearing(370, 240)
    assert (x / z, y) == pytest.approx((0.2, 0))


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
@pytest.mark.parametrize("distance", [0.6, 1.5, 9.0])
@pytest.mark.parametrize("hole", [0, math.nan, math.inf])
def test_a_position_is_the_targets_despite_holes_and_background(clip, encoding, distance, hole):
    rng = np.random.default_rng(0)
    on_target = ((COLUMNS - 420) / 28) ** 2 + ((ROWS - 140) / 45) ** 2 < 1  # Under half of the box.
    metres = np.where(on_target, distance, distance * 1.5 + ROWS / 200) * rng.normal(1, 0.01, ROWS.shape)
    metres[rng.random(ROWS.shape) < 0.3] = metres[130:150, 410:430] = hole
    (sighting,) = report(
        clip[0][0], depth_image(metres, encoding), info(), box=Box(380, 80, 80, 120)
    ).sightings
    assert math.dist(sighting.position.point, (0.2 * distance, -0.2 * distance, distance)) < 0.01 * distance


def test_a_wall_with_holes_is_measured_where_it_has_readings():
    metres = np.full((480, 640), 1.5)
    metres[130:230, 400:440] = math.nan
    assert depths(metres) == depths(metres, box=Box(-20, 300, 40, 40)) == [1.5]
    assert depths(metres, box=Box(405, 140, 30, 30)) == [None]
    assert depths(np.where(np.random.default_rng(0).random(ROWS.shape) < 0.8, 0, 1.5)) == [1.5]


@pytest.mark.parametrize(
    "target", [np.where(PERSON, 3.0, 5.0), np.full((480, 640), 3.0)], ids=["person", "flat"]
)
@pytest.mark.parametrize("across", [slice(380, 460), slice(None)], ids=["narrow", "wide"])
def test_something_before_the_lower_part_of_the_box_is_passed_over(target, across):
    hidden = target.copy()
    hidden[200:, across] = 1.2
    assert depths(hidden) == [3]
    assert depths(target, *[hidden] * 30) == pytest.approx([3] * 31)


def test_a_pole_that_passes_before_the_target_does_not_move_it():
    scenes = [np.where(abs(COLUMNS - x) < 12, 1.0, np.where(PERSON, 3.0, 5.0)) for x in range(360, 480, 3)]
    assert depths(*scenes) == pytest.approx([3] * len(scenes))


@pytest.mark.parametrize("table", [False, True])
def test_a_person_who_returns_no_depth_is_not_placed_on_the_wall(table):
    dark = np.where(table & (ROWS > 230), 1.2, np.where(PERSON, 0, 5.0))
    assert depths(dark) == [None]
    assert depths(np.where(PERSON, 3.0, 5.0), *[dark] * 30) == [3] + [None] * 30


def test_a_jump_is_believed_only_when_it_lasts():
    near, far = (np.where(PERSON, z, 9.0) for z in (2.0, 4.0))
    found = depths(near, far, near, *[far] * 12)
    assert (found[:4], found[-1]) == ([2, None, 2, None], 4)


def test_the_filter_smooths_and_its_velocity_and_covariance_are_true():
    rng, filter, errors, speeds, surprises = np.random.default_rng(0), PositionFilter(), [], [], []
    for index in range(120):
        x, _, z = truth = np.array([-1, 0, 6]) + np.array([0.5, 0, -0.6]) * index / 30
        box = Box.around(*rng.normal([320 + 500 * x / z, 240], 0.03 * 250 / z), 250 / z, 250 / z)
        view = DepthView(np.broadcast_to(z * rng.normal(1, 0.01), (480, 640)), 1, 1)
        position = filter.update(box, view, CAMERA, index / 30)
        error = position.point - truth
        errors.append(error[2] / z)
        speeds.append(position.velocity)
        surprises.append(error @ np.linalg.solve(position.covariance, error))
    assert np.std(errors) < 0.0085
    assert np.mean(speeds[30:], axis=0) == pytest.approx((0.5, 0, -0.6), abs=0.05)
    assert 1.5 < np.mean(surprises) < 4.5  # Three, for three dimensions.


@pytest.mark.parametrize(
    ("depth", "calibration", "cause"),
    [
        ({"frame_id": "depth"}, {}, "not aligned"),
        ({"metres": np.ones((480, 848))}, {}, "not aligned"),
        ({"second": 1}, {}, "1.0 s from"),
        ({"encoding": "rgb8"}, {}, "16UC1 or 32FC1"),
        ({}, {"k": [0] * 9}, "not calibrated"),
        ({}, {"d": [math.nan] * 5}, "not finite"),
        ({}, {"d": [0.1] * 5, "distortion_model": "omni"}, "'omni', with 5 coefficients, is unknown"),
        ({}, {"width": 1280, "height": 960}, "is for 1280x960 images"),
    ],
)
def test_unusable_depth_gives_the_reason(clip, depth, calibration, cause):
    found = report(clip[0][0], depth_image(**{"metres": np.ones((480, 640))} | depth), info(**calibration))
    assert cause in found.problem
    assert (found.sightings[0].position, found.sightings[0].result.found) == (None, True)


def test_depth_that_has_stopped_is_not_used(clip):
    found = report(clip[0][0], depth_image(np.ones((480, 640))), info(), before=lambda: time.sleep(0.6))
    assert found.problem == "no 3D position: the depth images have stopped"


def test_without_depth_only_a_wrong_calibration_is_a_problem(clip):
    assert report(clip[0][0], None, info(k=[0] * 9)).problem == ""
    assert report(clip[0][0], None, info(width=99)).problem.startswith(
        "no bearing: camera_info is for 99x480"
    )


@pytest.mark.parametrize("rate", [2, 3, 4, 10])
def test_a_slow_camera_gives_a_velocity_too(rate):
    filter = PositionFilter()
    for seconds in np.arange(12) / rate:
        view = DepthView(np.full((480, 640), 3 + 0.3 * seconds), 1, 1)
        position = filter.update(BOX, view, CAMERA, seconds)
    assert position.velocity[2] == pytest.approx(0.3, abs=0.03)


def test_the_highest_16_bit_depth_is_no_reading():
    assert DepthView(np.full((480, 640), 65535, np.uint16), 0.001, 1).measure(BOX) is None


def test_another_cameras_calibration_is_named(clip):
    found = report(clip[0][0], None, info(header=SimpleNamespace(frame_id="depth")))
    assert "camera_info is in 'depth', but the images are in 'camera'" in found.problem


def test_a_leading_slash_makes_no_other_frame(clip):
    depth = depth_image(np.ones((480, 640)), frame_id="/camera")
    found = report(clip[0][0], depth, info(header=depth.header))
    assert (found.problem, found.sightings[0].position.point[2]) == ("", pytest.approx(1))
