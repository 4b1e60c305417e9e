import pytest

from fit_tracking import Box
from fit_tracking.appearance.base import Candidate
from fit_tracking.tracking.redetection import Redetector

LAST = Box.around(100, 100, 40, 40)


class World:
    """Objects as {centre: likeness}, which a scan finds within one box size of a tile's middle."""

    def __init__(self, objects):
        self.objects, self.tiles = objects, []

    def __call__(self, tile):
        self.tiles.append(tile)
        for (x, y), likeness in self.objects.items():
            if max(abs(x - tile.center[0]), abs(y - tile.center[1])) <= tile.w:
                return Candidate(Box.around(x, y, tile.w, tile.h), likeness)
        return Candidate(tile, 0.0)


def swept(redetector, world, frames=5, effort=1.0):
    boxes = [redetector.anywhere(world, LAST, effort) for _ in range(frames)]
    return next((box.center for box in boxes if box), None)


@pytest.mark.parametrize("place", [(0, 0), (639, 0), (0, 479), (639, 479), (333, 222)])
def test_a_sweep_covers_the_frame_within_six_frames(place):
    assert swept(Redetector(640, 480, (1, 1)), World({place: 1.0}), 6) == pytest.approx(place)


@pytest.mark.parametrize(
    ("distractor", "likeness", "found"),
    [(0, 0.7, True), (0, 0.6, False), (0.8, 0.85, False), (0.8, 0.9, True), (0.96, 1.5, False)],
)
def test_a_distractor_raises_the_bar(distractor, likeness, found):
    redetector = Redetector(640, 480, (1, 1))
    for _ in range(24):
        redetector.survey(World({LAST.center: 1.0, (260, 100): distractor}), LAST, 1.0)
    assert (swept(redetector, World({(500, 400): likeness})) is not None) == found


def test_a_distractor_that_has_left_is_forgotten():
    redetector = Redetector(160, 160, (1, 1))
    for frame in range(300):
        redetector.survey(World({(20, 20): 1.0} if frame < 20 else {}), LAST, 1.0)
        if frame == 20:
            assert swept(redetector, World({(20, 100): 1.0})) is None
    assert swept(redetector, World({(20, 100): 1.0})) == (20, 100)


@pytest.mark.parametrize(
    ("objects", "effort", "found"),
    [
        ({(180, 180): 1.0}, 1.0, (180, 180)),
        ({(20, 20): 0.8, (180, 180): 0.9, (180, 20): 0.7}, 1.0, (180, 180)),
        ({(300, 100): 1.0}, 1.0, None),
        ({(180, 180): 1.0}, 0.25, None),
    ],
)
def test_the_best_of_the_next_tiles(objects, effort, found):
    box = Redetector(640, 480, (1, 1)).nearby(World(objects), LAST, effort)
    assert (box and box.center) == found


@pytest.mark.parametrize(("size", "effort", "tiles"), [(4000, 1, 360), (4000, 0.125, 45), (200, 1, 60)])
def test_the_work_of_twenty_frames_is_bounded(size, effort, tiles):
    world = World({})
    swept(Redetector(size, size, (1, 1)), world, 20, effort)
    assert len(world.tiles) == tiles


def test_a_sweep_starts_where_the_target_was_and_tries_three_sizes():
    redetector, world = Redetector(640, 480, (1, 1)), World({})
    swept(redetector, world, 30)
    assert world.tiles[0] == LAST
    assert {round(tile.w) for tile in world.tiles} == {31, 40, 52}
    redetector.end_sweep()
    swept(redetector, again := World({}), 1)
    assert again.tiles[0] == LAST
