import numpy as np
import pytest

from fit_tracking import Box
from fit_tracking.appearance.base import Candidate, Context
from fit_tracking.frames.frame import Frame
from fit_tracking.tracking.redetection import Redetector

LAST = Box.around(100, 100, 40, 40)
SCENES = [np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8) for seed in (0, 1)]


class World:
    """Objects as {centre: likeness}, which a scan finds within one box size of a tile's middle."""

    reach, scans_a_frame, scan_bar = (1, 1), 9, 0.66

    def __init__(self, objects):
        self.objects, self.tiles = objects, []

    def glance(self, _context, _around):
        return []

    def scan(self, _context, tile):
        self.tiles.append(tile)
        return [
            Candidate(Box.around(x, y, tile.w, tile.h), likeness)
            for (x, y), likeness in self.objects.items()
            if max(abs(x - tile.center[0]), abs(y - tile.center[1])) <= tile.w
        ]


def swept(redetector, world, frames=1, effort=1.0, is_free=lambda _: True, image=SCENES[0]):
    context = Context(Frame(image), None)
    boxes = [redetector.propose(context, world, LAST, LAST, effort, is_free) for _ in range(frames)]
    return next((box.center for box in boxes if box), None)


@pytest.mark.parametrize("place", [(0, 0), (639, 0), (0, 479), (639, 479), (333, 222)])
def test_a_sweep_covers_the_frame_within_half_a_second(place):
    assert swept(Redetector(640, 480), World({place: 1.0}), frames=15) == pytest.approx(place)


@pytest.mark.parametrize(
    ("objects", "effort", "found"),
    [
        ({(180, 180): 1.0}, 1.0, (180, 180)),
        ({(180, 180): 0.6}, 1.0, None),
        ({(20, 20): 0.8, (180, 180): 0.9, (180, 20): 0.7}, 1.0, (180, 180)),
        ({(300, 100): 1.0}, 1.0, None),
        ({(180, 180): 1.0}, 0.25, None),
    ],
)
def test_the_first_frame_proposes_the_best_of_the_next_tiles(objects, effort, found):
    assert swept(Redetector(640, 480), World(objects), effort=effort) == found


def test_a_place_that_is_taken_does_not_hide_the_next_best():
    world = World({(20, 20): 0.8, (180, 180): 0.9})
    assert swept(Redetector(640, 480), world, is_free=lambda box: box.x < 100) == (20, 20)


@pytest.mark.parametrize("effort", [1, 0.125])
@pytest.mark.parametrize("size", [200, 4000])
def test_the_work_follows_the_effort_and_not_the_frames_size(size, effort):
    swept(Redetector(size, size), world := World({}), frames=200, effort=effort)
    assert len(world.tiles) == 200 * 9 * effort


@pytest.mark.parametrize(
    ("image", "tiles"),
    [(SCENES[1], 27), (SCENES[0] // 2, 9), (0 * SCENES[0], 9)],
    ids=["a cut", "less light", "a covered lens"],
)
def test_a_new_scene_gets_a_faster_sweep(image, tiles):
    redetector = Redetector(640, 480)
    swept(redetector, World({}), frames=5)
    swept(redetector, world := World({}), image=image)
    assert len(world.tiles) == tiles


def test_a_sweep_starts_where_the_target_was_and_tries_three_sizes():
    redetector, world = Redetector(640, 480), World({})
    swept(redetector, world, frames=30)
    assert world.tiles[0] == LAST
    assert {round(tile.w) for tile in world.tiles} == {28, 40, 56}
    redetector.end_sweep()
    swept(redetector, again := World({}))
    assert again.tiles[0] == LAST
