import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from fit_tracking import TRACKERS, create_tracker
from fit_tracking.compiled import pickling
from fit_tracking.compiled.arrays import CACHE_LINE, aligned_zeros


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_copy_gives_the_same_results_as_its_original(scene, clip, name, preset):
    """Copied again and again: while it tracks, in the middle of a sweep, and after the return."""
    images = [image for image, _ in clip[1:14]]
    images[5:5] = [scene.background] * 5
    original = create_tracker(name, 3, preset)
    twin = pickled(original)
    for tracker in (original, twin):
        tracker.init(*clip[0])
    for image, duplicate in zip(images, [pickled, copy.deepcopy, copy.copy] * 6, strict=True):
        earlier, twin = twin, duplicate(twin)
        earlier.update(clip[40][0])
        ours, theirs = pickled(twin.update(image)), original.update(image)
        assert (*ours, ours.state, ours.velocity) == (*theirs, theirs.state, theirs.velocity)
    assert ours.box != clip[0][1]


def test_another_process_carries_on(clip):
    tracker, images = create_tracker(), [image for image, _ in clip[1:6]]
    tracker.init(*clip[0])
    code = "import pickle, sys; t, images = pickle.load(sys.stdin.buffer); print(list(map(t.update, images)))"
    sent = pickle.dumps((tracker, images))
    output = subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True, check=True).stdout
    assert output.decode().strip() == str(list(map(tracker.update, images)))


def test_arrays_stay_aligned_views_of_each_other():
    whole, permuted = aligned_zeros((4, 8), np.float32), np.arange(24).reshape(2, 3, 4).transpose(1, 2, 0) + 1
    arrays = whole, whole[::-1, 2], permuted, permuted[1]
    for _ in range(2):
        arrays = pickle.loads(pickling.dumps(arrays))
    arrays[0][3, 2] = 7
    assert arrays[1].tolist() == [7, 0, 0, 0]
    assert arrays[0].ctypes.data % CACHE_LINE == 0
    assert (arrays[2].tolist(), arrays[3].tolist()) == (permuted.tolist(), permuted[1].tolist())
    assert not whole.any()
