"""Batches of a template and its search crops, drawn from real frames and from pasted stills."""

from __future__ import annotations

import itertools
import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats, Shorts
from fit_tracking.frames.frame import Pixels
from fit_tracking.network.geometry import BOX, TEMPLATE
from fit_tracking.network.inputs import PLANES, Palette, fill_inputs
from fit_tracking.offline.training.cutouts import Cutout, Track
from fit_tracking.offline.training.rendering import Camera, Pose, colours, draw, paste

SEARCHES = 2
"""Search crops that share a template, and the cost of its features."""
MASK_STRIDE = 2

_SEARCH_SIDES = (64, 64, 80, 80, 80, 80, 80, 112)
"""Tracking uses crops of several sizes, so none may be learned as special."""
_VIDEO_SHARE = 0.38
_ABSENT_SHARE = 0.16
_LOOSE_SHARE = 0.12
_PART_SHARE = 0.04
"""Of templates whose box is any patch, and no object."""
_UPSET_SHARE = 0.07
"""Of search crops whose light or colour has jumped since the template."""
_ROLL_SHARE = 0.04
_OUTLINE_SHARE = 0.18
"""Of batches that have one blank template, and teach the outlining of any object."""
_OUTLINES_A_TEMPLATE = 3
_OUTLINE_VIDEO_SHARE = 0.25
_EMPTY_OUTLINE_SHARE = 0.08
_LOOK_ALIKE_CHOICES = 48


class Batch(NamedTuple):
    templates: Shorts
    searches: Shorts
    """An equal run for each template. Both are [crop, y, x, plane]."""
    targets: Floats
    """x, y, w, h of what the template's box shows, or of another object in its place, or NaN."""
    present: Floats
    """1 where that is the target. Boxing others too keeps the box whole when the target's looks change."""
    objects: Floats
    """The same for the whole object; NaN too where the box shows no object."""
    masks: Floats
    """The target's visible pixels; NaN where they are not known."""


class _Scene(NamedTuple):
    crop: Pixels
    mask: Floats | None
    hidden: float
    """The share of the box that is covered, or 1 if no object was put there."""


class Pairs:
    def __init__(self, tracks: list[Track]) -> None:
        self._videos = [track for track in tracks if len(track) > 1]
        self._stills = [track for track in tracks if len(track) == 1]
        self._video_weights = list(itertools.accumulate(map(_video_weight, self._videos)))
        self._still_weights = list(itertools.accumulate(_still_weight(track[0]) for track in self._stills))
        cutouts = [(track, cutout) for track in tracks for cutout in track[:: 1 + len(track) // 20]]
        self._backgrounds = [cutout for _, cutout in cutouts if _context(cutout) > 0.55] or [cutouts[0][1]]
        self._others = cutouts
        self._masked = np.flatnonzero([cutout.has_mask for _, cutout in cutouts])
        self._thumbnails = np.array([_thumbnail(cutout) for _, cutout in cutouts])

    def batch(self, seed: int, templates: int) -> Batch:
        """The same seed gives the same batch."""
        random = Random(seed)
        if random.random() < _OUTLINE_SHARE:
            batch = _empty_batch(1, _OUTLINES_A_TEMPLATE * templates, TEMPLATE)
            for row in range(len(batch.searches)):
                self._fill_outline(batch, row, random)
            return batch
        batch = _empty_batch(templates, SEARCHES * templates, random.choice(_SEARCH_SIDES))
        for index in range(templates):
            self._fill(batch, index, random)
        return batch

    def _any_track(self, video_share: float, random: Random) -> Track:
        if self._videos and (not self._stills or random.random() < video_share):
            return random.choices(self._videos, cum_weights=self._video_weights)[0]
        return random.choices(self._stills, cum_weights=self._still_weights)[0]

    def _fill_outline(self, batch: Batch, row: int, random: Random) -> None:
        """A blank template asks for whatever object the crop's middle is roughly on."""
        track = self._any_track(_OUTLINE_VIDEO_SHARE, random)
        cutout, pose = random.choice(track), Pose(random.random() < 0.5, random.gauss(0, 0.08))
        error, growth = random.choice((0.3, 1, 1)), random.gauss(-0.08, 0.33)
        box = Box.around(
            *(TEMPLATE / 2 + random.gauss(0, 0.11 * error) * BOX for _ in range(2)),
            *(BOX * math.exp(min(error * random.gauss(growth, 0.2), 0.75)) for _ in range(2)),
        )
        if random.random() < _EMPTY_OUTLINE_SHARE:
            crop = self._background(TEMPLATE, random)
        else:
            crop, mask, _ = self._scene(track, cutout, pose, box, TEMPLATE, True, 0.0, random)
            batch.present[row], batch.targets[row], batch.objects[row] = 1, box, box
            if mask is not None:
                batch.masks[row] = cv2.resize(mask, batch.masks.shape[1:], interpolation=cv2.INTER_AREA)
        planes = Camera.any(random).film(crop, 0.5, random)
        fill_inputs(planes, *Palette.of(planes), batch.searches[row], 0)

    def _fill(self, batch: Batch, index: int, random: Random) -> None:
        track = self._any_track(_VIDEO_SHARE, random)
        is_video = len(track) > 1
        first, camera = random.randrange(len(track)), Camera.any(random)
        is_part = random.random() < _PART_SHARE and _context(track[first]) > 0.3
        whole = _object_in_box(random, is_part)
        is_tight = whole.iou(Box(0, 0, 1, 1)) > 0.7
        if is_part:
            track, first = [track[first]], 0
        pose = Pose(random.random() < 0.5, random.gauss(0, 0.5) if random.random() < 0.15 else 0.0)
        if random.random() < 0.04:  # As seen from above.
            pose = pose._replace(turn=random.randrange(4) * math.pi / 2)

        box = Box.around(TEMPLATE / 2, TEMPLATE / 2, BOX, BOX)
        scene = self._scene(
            track, track[first], pose, _within(box, whole), TEMPLATE, not is_part, 0.04, random
        )
        planes = camera.film(scene.crop, 0.5, random)
        palette = Palette.of(planes)
        fill_inputs(planes, *palette, batch.templates[index], 0)

        side = batch.searches.shape[1]
        for row in range(index * SEARCHES, (index + 1) * SEARCHES):
            box, cutout = _search_box(side, random), track[_later_frame(first, len(track), random)]
            is_absent = random.random() < _ABSENT_SHARE
            if is_absent:
                scene = self._without_target(track, cutout, pose, box, side, is_tight, random)
            else:
                changed = _changed(pose, len(track) > 1, cutout.has_mask, is_tight, random)
                scene = self._scene(
                    track, cutout, changed, _within(box, whole), side, not is_part, 0.2, random
                )
            if scene.hidden < 0.7 and (is_tight or not is_absent):
                batch.present[row] = not is_absent
                batch.targets[row], batch.objects[row] = box, np.nan if is_part else _within(box, whole)
            if scene.mask is not None and is_tight:
                batch.masks[row] = cv2.resize(scene.mask, batch.masks.shape[1:], interpolation=cv2.INTER_AREA)
            light_change = random.choice((0.5, 1, 1, 1, 1, 1.5, 1.5, 3.5)) * (0.7 if is_video else 1)
            later = camera.upset(random) if random.random() < _UPSET_SHARE else camera
            fill_inputs(later.film(scene.crop, light_change, random), *palette, batch.searches[row], 0)

    def _scene(
        self, track: Track, cutout: Cutout, pose: Pose, box: Box, side: int,
        may_move: bool, occluded_share: float, random: Random,
    ) -> _Scene:  # fmt: skip
        """The object in its own surroundings or others, among look-alikes, and perhaps behind something."""
        layer = draw(cutout, pose, box, side, random)
        crop, mask, hidden = colours(layer), None, 0.0
        if cutout.has_mask and may_move and random.random() < (0.3 if _context(cutout) > 0.2 else 0.6):
            crop = self._background(side, random)
        for _ in range(random.choice((0, 0, 0, 1, 1, 2)) if len(self._masked) else 0):
            # Without a mask the target cannot be drawn in front again, so its neighbours stand clear.
            beside = _beside(box, random.uniform(0.4 if cutout.has_mask else 0.9, 1.4), random)
            other = self._look_alike(track, cutout, self._masked, random)
            crop, _ = paste(crop, draw(other, pose, beside, side, random))
        if cutout.has_mask:
            crop, mask = paste(crop, layer)
        if len(self._masked) and random.random() < occluded_share:
            other_track, other = self._others[random.choice(self._masked)]
            if other_track is not track:
                over = _beside(box, random.uniform(0.2, 0.8), random).grown(random.uniform(0.7, 1.5))
                crop, cover = paste(crop, draw(other, Pose(turn=random.gauss(0, 0.6)), over, side, random))
                x, y, w, h = map(round, box.intersection(Box(0, 0, side, side)))
                hidden = float(cover[y : y + h, x : x + w].sum()) / max(w * h, 1)
                mask = None if mask is None else mask * (1 - cover)
        return _Scene(crop, mask, hidden)

    def _without_target(
        self, track: Track, cutout: Cutout, pose: Pose, box: Box, side: int, is_tight: bool, random: Random
    ) -> _Scene:
        """What a tracker sees when it has slipped: the ground beside the target, or something like it."""
        nothing = np.zeros((side, side), np.float32)
        if is_tight and _context(cutout) > 0.55 and random.random() < 0.4:
            away = _beside(Box.around(side / 2, side / 2, BOX, BOX), side / 2 / BOX + 0.45, random)
            crop = colours(draw(cutout, pose, away, side, random))
            other = self._look_alike(track, cutout, self._masked, random) if len(self._masked) else cutout
            if other is not cutout and random.random() < 0.5:
                crop, _ = paste(crop, draw(other, pose, box, side, random))
            return _Scene(crop, nothing, 1.0)
        other = self._look_alike(track, cutout, np.arange(0), random)
        return self._scene(track, other, pose, box, side, True, 0.0, random)

    def _background(self, side: int, random: Random) -> Pixels:
        box = _beside(Box.around(side / 2, side / 2, BOX, BOX), random.uniform(1, 1.6), random)
        box = Box.around(*box.center, *(random.uniform(1, 1.6) * BOX for _ in range(2)))
        return colours(draw(random.choice(self._backgrounds), Pose(random.random() < 0.5), box, side, random))

    def _look_alike(self, track: Track, cutout: Cutout, among: np.ndarray, random: Random) -> Cutout:
        """The likest in shape and colour of a few other objects. An empty `among` stands for all."""
        count = len(among) or len(self._others)
        picks = (
            random.randrange(count) + random.randrange(1, count + 1) * np.arange(_LOOK_ALIKE_CHOICES)
        ) % count
        picks = among[picks] if len(among) else picks
        distances = np.abs(self._thumbnails[picks] - _thumbnail(cutout)).sum(axis=1)
        others = (self._others[pick] for pick in picks[distances.argsort()])
        return next((other for its_track, other in others if its_track is not track), cutout)


def _empty_batch(templates: int, count: int, side: int) -> Batch:
    return Batch(
        np.zeros((templates, TEMPLATE, TEMPLATE, PLANES), np.int16),
        np.empty((count, side, side, PLANES), np.int16),
        np.full((count, 4), np.nan, np.float32),
        np.zeros(count, np.float32),
        np.full((count, 4), np.nan, np.float32),
        np.full((count, side // MASK_STRIDE, side // MASK_STRIDE), np.nan, np.float32),
    )


def _object_in_box(random: Random, is_part: bool) -> Box:
    """Where the object lies in the box that the user drew, which is from 0 to 1."""
    if is_part:
        shift, growth, stretch = 0.7, random.gauss(0.2, 0.2), 0.25
    elif random.random() < _LOOSE_SHARE:
        shift, growth, stretch = 0.12, random.gauss(-0.15, 0.28), 0.2
    else:
        shift, growth, stretch = 0.015, random.gauss(-0.02, 0.04), 0.025
    return Box.around(
        *(random.gauss(0.5, shift) for _ in range(2)),
        *(math.exp(random.gauss(growth, stretch)) for _ in range(2)),
    )


def _within(box: Box, part: Box) -> Box:
    return part.scaled(box.w, box.h).moved(box.x, box.y)


def _search_box(side: int, random: Random) -> Box:
    """Where the target is, in a crop that was taken from a wrong guess."""
    reach, error = (side - BOX / 2) / 2, random.choice((0.6, 1, 1, 1.8))
    growth, spread = random.gauss(0, 0.12 * error), random.choice((0.35, 0.7, 1))
    return Box.around(
        *(side / 2 + random.uniform(-reach, reach) * spread for _ in range(2)),
        *(BOX * math.exp(min(max(random.gauss(growth, 0.12 * error), -0.8), 0.7)) for _ in range(2)),
    )


def _later_frame(first: int, count: int, random: Random) -> int:
    reach = random.choice((15, 60, count, count))
    return random.randint(max(first - reach, 0), min(first + reach, count - 1))


def _changed(pose: Pose, is_video: bool, has_mask: bool, is_tight: bool, random: Random) -> Pose:
    """A still has to stand in for an object that turns and moves its limbs."""
    amount = (0.4 if is_video else 1.0) * (1.0 if has_mask and is_tight else 0.5)
    spin = is_tight and random.random() < 0.22 * amount
    roll = random.uniform(-1.8, 1.8) if is_tight and random.random() < _ROLL_SHARE else 0.0
    return Pose(
        pose.mirrored ^ (is_tight and random.random() < 0.25),
        pose.turn + roll + random.gauss(0, random.choice((0.6, 1.6)) if spin else 0.14 * amount),
        random.gauss(0, 0.12 * amount),
        random.uniform(0.5, 2.6) * amount if random.random() < amount else 0.0,
    )


def _beside(box: Box, distance: float, random: Random) -> Box:
    """A box of about this size, so many boxes away along at least one axis."""
    steps = [distance * random.choice((-1, 1)), random.uniform(-distance, distance)]
    across, down = steps if random.random() < 0.6 else steps[::-1]
    return box.moved(across * box.w, down * box.h).grown(random.uniform(0.85, 1.15))


def _context(cutout: Cutout) -> float:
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
    return min(0.15 + 3 * _context(cutout), 1.0) + 0.25 * cutout.has_mask


def _thumbnail(cutout: Cutout) -> Floats:
    x, y, w, h = cutout.box
    inside = cutout.pixels[max(int(y), 0) : int(y + h) + 1, max(int(x), 0) : int(x + w) + 1]
    cells = cv2.resize(inside, (2, 3), interpolation=cv2.INTER_AREA)[:, :, :3]
    return np.append(cells.ravel(), 500 * math.log(w * cutout.aspect / h)).astype(np.float32)
