import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fit_tracking.features.colour import CELL, MARGIN, Colours
from fit_tracking.features.haar import PLANES, Integral
from fit_tracking.features.hog import UNIT, Hog
from fit_tracking.features.layout import Layout
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame


def patch_of(image):
    height, width, _ = image.shape
    patch = Patch(height, width)
    patch.sample(Frame(image), width / 2, height / 2, 1.0, 1.0)
    return patch


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def hog_of(image, cell):
    hog = Hog(patch_of(image), cell)
    hog.compute()
    return hog.inner / UNIT


def slow_hog(image, cell):
    """Felzenszwalb's features, a pixel at a time."""
    height, width, _ = image.shape
    rows, columns, rgb = int(height / cell + 0.5), int(width / cell + 0.5), image[..., ::-1].astype(float)
    votes = np.zeros((rows + 2, columns + 2, 18))
    for y, x in np.ndindex(rows * cell - 2, columns * cell - 2):
        at_y, at_x = min(y + 1, height - 2), min(x + 1, width - 2)
        gx, gy = rgb[at_y, at_x + 1] - rgb[at_y, at_x - 1], rgb[at_y + 1, at_x] - rgb[at_y - 1, at_x]
        strongest = np.argmax(gx**2 + gy**2)
        gx, gy = gx[strongest], gy[strongest]
        direction = round(np.degrees(np.arctan2(gy, gx)) / 20) % 18 if gx else (4 if gy > 0 else 13)
        (i, down), (j, across) = divmod((y + 1.5) / cell + 0.5, 1), divmod((x + 1.5) / cell + 0.5, 1)
        shares = np.outer([1 - down, down], [1 - across, across])
        votes[int(i) : int(i) + 2, int(j) : int(j) + 2, direction] += np.hypot(gx, gy) * shares
    signed = votes[1:-1, 1:-1]
    both = np.dstack([signed, signed[..., :9] + signed[..., 9:]])
    energy = (both[..., 18:] ** 2).sum(axis=2)
    blocks = 1 / np.sqrt(energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:] + 1e-4)
    norms = np.array([blocks[1:, 1:], blocks[:-1, 1:], blocks[1:, :-1], blocks[:-1, :-1]])
    clipped = np.minimum(both[1:-1, 1:-1] * norms[..., None], 0.2)
    textures = 0.2357 * clipped[..., :18].sum(axis=3)
    return np.dstack([clipped.sum(axis=0) / 2, *textures, 0 * textures[0]])


def test_hog_has_the_published_check_values():
    y, x, c = np.indices((44, 60, 3))
    rgb = ((x**2 + 3 * y**2 + 5 * c * x * y + 7 * x) % 251).astype(np.uint8)
    cells = hog_of(rgb[..., ::-1], 8)
    assert cells.shape == (4, 6, 32)
    sums = [cells[..., first:last].sum() for first, last in ((0, 18), (18, 27), (27, 31))]
    assert sums == pytest.approx([58.016, 52.414, 27.349], abs=0.005)


@given(st.integers(26, 50), st.integers(26, 70), st.sampled_from([4, 6, 8]), st.integers(0, 99))
def test_hog_matches_its_definition(height, width, cell, seed):
    image = noise(height, width, seed) * bool(seed)
    np.testing.assert_allclose(hog_of(image, cell), slow_hog(image, cell), atol=2e-3)


@given(
    st.floats(-30, 90), st.floats(-30, 70), st.floats(0.1, 1.9), st.floats(0.1, 1.9), st.sampled_from([1, 3])
)
def test_a_patch_is_bilinear_with_a_repeated_border(cx, cy, step_x, step_y, channels):
    image, patch = noise(40, 60)[..., :channels], Patch(21, 35)
    patch.sample(Frame(image), cx, cy, step_x, step_y)
    xs, ys = cx - 0.5 + (np.arange(35) - 17) * step_x, cy - 0.5 + (np.arange(21) - 10) * step_y
    for plane, source in zip(
        patch.planes, np.broadcast_to(image, (40, 60, 3)).transpose(2, 0, 1), strict=True
    ):
        across = np.array([np.interp(xs, np.arange(60), row) for row in source])
        expected = np.array([np.interp(ys, np.arange(40), column) for column in across.T]).T
        np.testing.assert_allclose(plane[:21, :35], expected, atol=0.01)


@given(st.integers(6, 20), st.integers(6, 40))
def test_colour_bins_name_each_four_pixels(rows, columns):
    image = noise(rows * CELL + 2 * MARGIN, columns * CELL + 2 * MARGIN)
    colours = Colours(patch_of(image))
    colours.compute()
    sums = image[MARGIN:-MARGIN, MARGIN:-MARGIN].reshape(2 * rows, 2, 2 * columns, 2, 3).sum(axis=(1, 3))
    np.testing.assert_array_equal(colours.bins[:, : 2 * columns], sums // 64 @ [256, 16, 1])
    assert np.abs(colours.paint).max() < 0.7


@given(st.integers(8, 40), st.integers(8, 70))
def test_the_integral_image_sums_brightness(height, width):
    image = noise(height, width)
    integral = Integral(patch_of(image))
    integral.compute()
    assert integral.sums.shape[2] == PLANES
    expected = cv2.integral(image[1:-1, 1:-1] @ [0.114, 0.587, 0.299] - 128)
    np.testing.assert_allclose(integral.sums[:, : width - 1, 0], expected, atol=0.1)


@given(st.integers(0, 99), st.floats(0.3, 1), st.sampled_from([(480, 640), (37, 1001), (24, 32)]))
def test_a_layout_knows_its_view_in_any_light(seed, gain, size):
    rng = np.random.default_rng(seed)
    one, other = (cv2.resize(rng.integers(0, 256, (6, 8, 3), np.uint8), size[::-1]) for _ in range(2))
    layout, noise = Layout(Frame(one)), rng.integers(6, 18, (480, 640, 3), np.uint8)
    assert layout.correlation(Layout(Frame(cv2.convertScaleAbs(one, alpha=gain)))) > 0.99
    assert layout.correlation(Layout(Frame(other))) < 0.65
    assert layout.correlation(Layout(Frame(noise))) == 0
