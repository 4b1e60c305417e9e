"""Which objects are drawn together: a target in its own surroundings or others, among look-alikes."""

from __future__ import annotations

import itertools
import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats
from fit_tracking.frames.frame import Pixels
from fit_tracking.network.geometry import BOX
from fit_tracking.offline.training.cutouts import Cutout, Track
from fit_tracking.offline.training.rendering import Pose, colours, draw, paste

UNIT_BOX = Box(0, 0, 1, 1)

_LOOK_ALIKE_CHOICES = 48
_BACKGROUND_DRIFT, _NEIGHBOUR_DRIFT = 0.25, 0.12
"""Boxes by which those move against the target within a few frames."""


class Extra(NamedTuple):
    """Something else in the picture."""

    cutout: Cutout
    place: Box
    """Where the target's box is from 0 to 1."""

    def drifted(self, spread: float, random: Random) -> Extra:
        return self._replace(place=self.place.moved(random.gauss(0, spread), random.gauss(0, spread)))


class Shot(NamedTuple):
    """One moment of a target, which can be drawn at any place and size."""

    track: Track
    frame: int
    pose: Pose
    background: Extra | None
    """None leaves the target in its own."""
    neighbours: list[Extra]

    @property
    def cutout(self) -> Cutout:
        return self.track[self.frame]

    def soon_after(self, random: Random) -> Shot:
        """A few frames later, or earlier."""
        reach, (mirrored, turn, shear, bend) = random.choice((2, 5, 12)), self.pose
        change = reach / 8 * (0.4 if len(self.track) > 1 else 1.0)
        return Shot(
            self.track,
            frame_within(self.frame, reach, self.track, random),
            Pose(mirrored, random.gauss(turn, 0.14 * change), random.gauss(shear, 0.06 * change), bend),
            self.background and self.background.drifted(_BACKGROUND_DRIFT, random),
            [each.drifted(_NEIGHBOUR_DRIFT, random) for each in self.neighbours],
        )


class Scene(NamedTuple):
    crop: Pixels
    mask: Floats | None
    hidden: float
    """The share of the box that is covered, or 1 if no object was put there."""


class Studio:
    """Casts and draws shots from all the labelled objects."""

    def __init__(self, tracks: list[Track]) -> None:
        self._videos = [track for track in tracks if len(track) > 1]
        self._stills = [track for track in tracks if len(track) == 1]
        self._video_weights = list(itertools.accumulate(map(_video_weight, self._videos)))
        self._still_weights = list(itertools.accumulate(_still_weight(track[0]) for track in self._stills))
        self._others = [(track, at) for track in tracks for at in range(0, len(track), 1 + len(track) // 20)]
        cutouts = [track[at] for track, at in self._others]
        self._backgrounds = [cutout for cutout in cutouts if context(cutout) > 0.55] or cutouts[:1]
        self._all = np.arange(len(cutouts))
        self._masked = np.flatnonzero([cutout.has_mask for cutout in cutouts])
        self._thumbnails = np.array([_thumbnail(cutout) for cutout in cutouts])

    def any_track(self, video_share: float, random: Random) -> Track:
        if self._videos and (not self._stills or random.random() < video_share):
            return random.choices(self._videos, cum_weights=self._video_weights)[0]
        return random.choices(self._stills, cum_weights=self._still_weights)[0]

    def shot(self, track: Track, frame: int, pose: Pose, random: Random, may_move: bool = True) -> Shot:
        """With a background and neighbours that are drawn by lot."""
        cutout, background, neighbours = track[frame], None, []
        if cutout.has_mask and may_move and random.random() < (0.35 if context(cutout) > 0.2 else 0.65):
            background = self._any_background(random)
        for _ in range(random.choice((0, 0, 0, 1, 1, 2)) if len(self._masked) else 0):
            # Without a mask the target cannot be drawn in front again, so its neighbours stand clear.
            place = beside(UNIT_BOX, random.uniform(0.4 if cutout.has_mask else 0.9, 1.4), random)
            other, at = self._look_alike(track, frame, self._masked, random)
            if other is not track:
                neighbours.append(Extra(other[at], place))
        return Shot(track, frame, pose, background, neighbours)

    def look_alike(self, shot: Shot, random: Random) -> Shot:
        """Another object, in a scene of its own."""
        return self.shot(*self._look_alike(shot.track, shot.frame, self._all, random), shot.pose, random)

    def draw(self, shot: Shot, box: Box, side: int, occluded_share: float, random: Random) -> Scene:
        """The target in `box` of a crop, perhaps behind something."""
        layer = draw(shot.cutout, shot.pose, box, side, random)
        crop, mask, hidden = self._surroundings(shot, box, colours(layer), random), None, 0.0
        if shot.cutout.has_mask:
            crop, mask = paste(crop, layer)
        if len(self._masked) and random.random() < occluded_share:
            other, at = self._others[random.choice(self._masked)]
            if other is not shot.track:
                over = beside(box, random.uniform(0.2, 0.8), random).grown(random.uniform(0.7, 1.5))
                pose = Pose(turn=random.gauss(0, 0.6))
                crop, cover = paste(crop, draw(other[at], pose, over, side, random))
                x, y, w, h = map(round, box.intersection(Box(0, 0, side, side)))
                hidden = float(cover[y : y + h, x : x + w].sum()) / max(w * h, 1)
                mask = None if mask is None else mask * (1 - cover)
        return Scene(crop, mask, hidden)

    def draw_without_target(self, shot: Shot, box: Box, side: int, is_tight: bool, random: Random) -> Scene:
        """What a tracker sees when the target has gone: the same scene, the ground beside it, or another."""
        nothing, kind = np.zeros((side, side), np.float32), random.random()
        if shot.background and kind < 0.7:
            crop = self._surroundings(shot, box, np.zeros((side, side, 3), np.uint8), random)
        elif is_tight and context(shot.cutout) > 0.55 and kind < 0.5:
            away = beside(Box.around(side / 2, side / 2, BOX, BOX), side / 2 / BOX + 0.45, random)
            crop = colours(draw(shot.cutout, shot.pose, away, side, random))
        elif (other_shot := self.look_alike(shot, random)).track is not shot.track:
            return self.draw(other_shot, box, side, 0.0, random)
        else:
            crop = self.draw_background(side, random)
        if len(self._masked) and random.random() < 0.5:
            other, at = self._look_alike(shot.track, shot.frame, self._masked, random)
            if other is not shot.track:
                crop, _ = paste(crop, draw(other[at], shot.pose, box, side, random))
        return Scene(crop, nothing, 1.0)

    def draw_background(self, side: int, random: Random) -> Pixels:
        """With no labelled object in its middle."""
        cutout, place = self._any_background(random)
        box = within(Box.around(side / 2, side / 2, BOX, BOX), place)
        return colours(draw(cutout, Pose(random.random() < 0.5), box, side, random))

    def _surroundings(self, shot: Shot, box: Box, crop: Pixels, random: Random) -> Pixels:
        if shot.background:
            cutout, place = shot.background
            crop = colours(draw(cutout, Pose(shot.pose.mirrored), within(box, place), len(crop), random))
        for cutout, place in shot.neighbours:
            crop, _ = paste(crop, draw(cutout, shot.pose, within(box, place), len(crop), random))
        return crop

    def _any_background(self, random: Random) -> Extra:
        centre = beside(UNIT_BOX, random.uniform(1.1, 1.6), random).center
        place = Box.around(*centre, random.uniform(1, 1.6), random.uniform(1, 1.6))
        return Extra(random.choice(self._backgrounds), place)

    def _look_alike(self, track: Track, frame: int, among: np.ndarray, random: Random) -> tuple[Track, int]:
        """The likest in shape and colour of a few other objects, or the same one if there is none."""
        count = len(among)
        start, step = random.randrange(count), random.randrange(1, count + 1)
        picks = among[(start + step * np.arange(_LOOK_ALIKE_CHOICES)) % count]
        distances = np.abs(self._thumbnails[picks] - _thumbnail(track[frame])).sum(axis=1)
        others = (self._others[pick] for pick in picks[distances.argsort()])
        return next((each for each in others if each[0] is not track), (track, frame))


def within(box: Box, part: Box) -> Box:
    """In pixels, a part that is given with `box` from 0 to 1."""
    return part.scaled(box.w, box.h).moved(box.x, box.y)


def frame_within(frame: int, reach: int, track: Track, random: Random) -> int:
    return random.randint(max(frame - reach, 0), min(frame + reach, len(track) - 1))


def beside(box: Box, distance: float, random: Random) -> Box:
    """A box of about this size, so many boxes away along at least one axis."""
    steps = [distance * random.choice((-1, 1)), random.uniform(-distance, distance)]
    across, down = steps if random.random() < 0.6 else steps[::-1]
    return box.moved(across * box.w, down * box.h).grown(random.uniform(0.85, 1.15))


def context(cutout: Cutout) -> float:
    """How much of its surroundings the image showed, from about 0 to 1."""
    return cutout.pixels.shape[0] * cutout.pixels.shape[1] / (cutout.box.area * 20)


def _video_weight(track: Track) -> float:
    """Long videos count for a little more, and those of a plain sky for much less."""
    coarse = [
        cv2.resize(each.pixels, (16, 16), interpolation=cv2.INTER_AREA)[:, :, 1] for each in track[::10]
    ]
    texture = np.median(np.abs(np.diff(np.array(coarse, np.int16))))
    return len(track) ** 0.4 * float(np.clip(texture / 4, 0.1, 1))


def _still_weight(cutout: Cutout) -> float:
    """An object that fills its photograph teaches little about edges, unless it can be pasted elsewhere."""
    return min(0.15 + 3 * context(cutout), 1.0) + 0.25 * cutout.has_mask


def _thumbnail(cutout: Cutout) -> Floats:
    x, y, w, h = cutout.box
    inside = cutout.pixels[max(int(y), 0) : int(y + h) + 1, max(int(x), 0) : int(x + w) + 1]
    cells = cv2.resize(inside, (2, 3), interpolation=cv2.INTER_AREA)[:, :, :3]
    return np.append(cells.ravel(), 500 * math.log(w * cutout.aspect / h)).astype(np.float32)
