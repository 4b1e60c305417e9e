"""Batches of templates and their search crops, with the errors that a tracker makes and what is right."""

from __future__ import annotations

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Floats, Shorts
from fit_tracking.network.geometry import BOX, TEMPLATE
from fit_tracking.network.inputs import PLANES, Palette, fill_inputs
from fit_tracking.offline.training.cutouts import Track
from fit_tracking.offline.training.rendering import Camera, Pose
from fit_tracking.offline.training.scenes import UNIT_BOX, Shot, Studio, beside, context, frame_within, within

SEARCHES = 2
"""Search crops that share their templates, and the cost of those features."""
MASK_STRIDE = 2

_SEARCH_SIDES = (64, 64, 64, 80, 80, 80, 80, 80, 80, 112)
"""Tracking uses crops of several sizes, so none may be learned as special."""
_VIDEO_SHARE = 0.42
_ABSENT_SHARE = 0.13
_LOOSE_SHARE = 0.14
_PART_SHARE = 0.04
"""Of first templates whose box is any patch, and no object."""
_UPSET_SHARE = 0.08
"""Of crops whose light or colour has jumped since the last template."""
_ROLL_SHARE = 0.05
_RECENT_SHARE = 0.76
"""Of batches that have recent templates. In the rest the first one stands in."""
_SWAPPED_SHARE, _SLIPPED_SHARE = 0.11, 0.08
"""Of recent templates that show another object in another scene, or something beside the target."""
_ASTRAY_SHARE = 0.16
"""Of tracked boxes that have shrunk to a part of the target, or have grown to take in its surroundings."""
_SAME_ERROR_SHARE = 0.6
"""Of search crops whose size is as wrong as the recent template's, since one tracker took both."""
_SAME_PLACE_SHARE = 0.5
"""Of pasted targets that later move over the same background, so that matching it would be a mistake."""
_STALE_SHARE = 0.15
"""Of search crops that are as far in time from the recent template as from the first."""
_OUTLINE_SHARE = 0.13
"""Of batches that have one blank template, and teach the outlining of any object."""
_OUTLINES_A_TEMPLATE = 3
_OUTLINE_VIDEO_SHARE = 0.25
_EMPTY_OUTLINE_SHARE = 0.08
_MIDDLE = Box.around(TEMPLATE / 2, TEMPLATE / 2, BOX, BOX)


class Batch(NamedTuple):
    templates: Shorts
    """[target, first or recent, y, x, plane]."""
    searches: Shorts
    """[crop, y, x, plane], an equal run for each target."""
    targets: Floats
    """x, y, w, h of what the first template's box shows, or of another object in its place, or NaN."""
    present: Floats
    """1 where that is the target. Boxing others too keeps the box whole when the target's looks change."""
    followed: Floats
    """The box of the object that the recent template shows, or NaN."""
    objects: Floats
    """As `targets` for the whole object; NaN too where the box shows no object."""
    masks: Floats
    """The target's visible pixels; NaN where they are not known."""


class _Target(NamedTuple):
    """As the user showed it."""

    shot: Shot
    whole: Box
    """Where the object lies in the user's box, which is from 0 to 1."""
    is_part: bool
    camera: Camera

    @property
    def is_tight(self) -> bool:
        return self.whole.iou(UNIT_BOX) > 0.7


class _Recent(NamedTuple):
    """What the recent template was taken of."""

    shot: Shot
    camera: Camera
    box: Box
    """Where the tracker's error puts the object in the template."""
    slipped_to: Box | None = None
    """A place beside the shot's object, where that is from 0 to 1."""


class Pairs:
    def __init__(self, tracks: list[Track]) -> None:
        self._studio = Studio(tracks)

    def batch(self, seed: int, targets: int) -> Batch:
        """The same seed gives the same batch."""
        random = Random(seed)
        if random.random() < _OUTLINE_SHARE:
            batch = _empty_batch(1, 1, _OUTLINES_A_TEMPLATE * targets, TEMPLATE)
            for row in range(len(batch.searches)):
                self._fill_outline(batch, row, random)
            return batch
        views = 2 if random.random() < _RECENT_SHARE else 1
        batch = _empty_batch(targets, views, SEARCHES * targets, random.choice(_SEARCH_SIDES))
        for index, templates in enumerate(batch.templates):
            target = self._any_target(random)
            recent = self._any_recent(target, random) if views > 1 else None
            palette = self._fill_templates(templates, target, recent, random)
            for row in range(index * SEARCHES, (index + 1) * SEARCHES):
                fill_inputs(
                    self._search(batch, row, target, recent, random), *palette, batch.searches[row], 0
                )
        return batch

    def _fill_outline(self, batch: Batch, row: int, random: Random) -> None:
        """A blank template asks for whatever object the crop's middle is roughly on."""
        studio = self._studio
        track = studio.any_track(_OUTLINE_VIDEO_SHARE, random)
        pose = Pose(random.random() < 0.5, random.gauss(0, 0.08))
        error, growth = random.choice((0.3, 1, 1)), random.gauss(-0.08, 0.33)
        box = Box.around(
            *(TEMPLATE / 2 + random.gauss(0, 0.11 * error) * BOX for _ in range(2)),
            *(BOX * math.exp(min(error * random.gauss(growth, 0.2), 0.75)) for _ in range(2)),
        )
        if random.random() < _EMPTY_OUTLINE_SHARE:
            crop = studio.draw_background(TEMPLATE, random)
        else:
            shot = studio.shot(track, random.randrange(len(track)), pose, random)
            crop, mask, _ = studio.draw(shot, box, TEMPLATE, 0.0, random)
            batch.present[row] = 1
            batch.targets[row] = batch.followed[row] = batch.objects[row] = box
            _fill_mask(batch, row, mask)
        planes = Camera.any(random).relit(0.5, random).film(crop, random)
        fill_inputs(planes, *Palette.of(planes), batch.searches[row], 0)

    def _any_target(self, random: Random) -> _Target:
        track = self._studio.any_track(_VIDEO_SHARE, random)
        frame = random.randrange(len(track))
        is_part = random.random() < _PART_SHARE and context(track[frame]) > 0.3
        if is_part:
            track, frame = [track[frame]], 0
        pose = Pose(random.random() < 0.5, random.gauss(0, 0.5) if random.random() < 0.15 else 0.0)
        if random.random() < 0.04:  # As seen from above.
            pose = pose._replace(turn=random.randrange(4) * math.pi / 2)
        shot = self._studio.shot(track, frame, pose, random, not is_part)
        return _Target(shot, _object_in_box(random, is_part), is_part, Camera.any(random).relit(0.5, random))

    def _later(self, target: _Target, random: Random) -> _Recent:
        """The target at any other time."""
        track, first, pose, _, _ = target.shot
        frame = frame_within(first, random.choice((15, 60, len(track), len(track))), track, random)
        pose = _changed(pose, len(track) > 1, track[frame].has_mask, target.is_tight, random)
        light_change = random.choice((0.5, 1, 1, 1, 1, 1.5, 1.5, 3.5)) * (0.7 if len(track) > 1 else 1)
        shot = self._studio.shot(track, frame, pose, random, not target.is_part)
        if target.shot.background and shot.cutout.has_mask and random.random() < _SAME_PLACE_SHARE:
            shot = shot._replace(background=target.shot.background.drifted(0.6, random))
        camera = _relit(target.camera, light_change, random).at_another_distance(random)
        return _Recent(shot, camera, _tracked_box(random))

    def _any_recent(self, target: _Target, random: Random) -> _Recent:
        recent, kind = self._later(target, random), random.random() if target.is_tight else 1.0
        if kind < _SWAPPED_SHARE:
            return recent._replace(shot=self._studio.look_alike(recent.shot, random))
        if kind < _SWAPPED_SHARE + _SLIPPED_SHARE:
            places = [each.place for each in recent.shot.neighbours]
            return recent._replace(
                slipped_to=(*places, beside(UNIT_BOX, random.uniform(0.7, 1.3), random))[0]
            )
        return recent

    def _fill_templates(
        self, out: Shorts, target: _Target, recent: _Recent | None, random: Random
    ) -> Palette:
        """Return the palette that the search crops are seen through."""
        scene = self._studio.draw(target.shot, within(_MIDDLE, target.whole), TEMPLATE, 0.04, random)
        planes = target.camera.film(scene.crop, random)
        palette = Palette.of(planes)
        fill_inputs(planes, *palette, out[0], 0)
        if recent:
            x, y, w, h = recent.slipped_to or UNIT_BOX
            box = within(within(recent.box, Box(-x / w, -y / h, 1 / w, 1 / h)), target.whole)
            planes = recent.camera.film(
                self._studio.draw(recent.shot, box, TEMPLATE, 0.1, random).crop, random
            )
            palette = palette.blended_with(planes)
            fill_inputs(planes, *palette, out[1], 0)
        return palette

    def _search(
        self, batch: Batch, row: int, target: _Target, recent: _Recent | None, random: Random
    ) -> Floats:
        """Fill in a search crop's labels, and return its planes."""
        side, own = batch.searches.shape[1], target.shot.track
        is_swapped = bool(recent and recent.shot.track is not own)
        if recent and random.random() > _STALE_SHARE * (2 if is_swapped else 1):
            shot, camera, is_soon = recent.shot.soon_after(random), _relit(recent.camera, 0.4, random), True
            tracked = recent.box if random.random() < _SAME_ERROR_SHARE else _tracked_box(random)
        else:
            (shot, camera, tracked, _), is_soon = self._later(target, random), False
        box = _search_box(side, tracked, random)
        is_absent = shot.track is own and random.random() < _ABSENT_SHARE
        if is_absent:
            scene = self._studio.draw_without_target(shot, box, side, target.is_tight, random)
        else:
            scene = self._studio.draw(shot, within(box, target.whole), side, 0.2, random)
        if scene.hidden < 0.7 and (target.is_tight or not is_absent):
            batch.present[row] = shot.track is own and not is_absent
            batch.targets[row] = box
            batch.objects[row] = np.nan if target.is_part else within(box, target.whole)
            if recent and recent.slipped_to:
                if is_soon and shot.neighbours and not is_absent:
                    batch.followed[row] = within(box, shot.neighbours[0].place)
            elif not is_absent and (is_soon or not is_swapped):
                batch.followed[row] = box
        _fill_mask(batch, row, scene.mask if target.is_tight else None)
        return camera.film(scene.crop, random)


def _empty_batch(targets: int, views: int, count: int, side: int) -> Batch:
    return Batch(
        np.zeros((targets, views, TEMPLATE, TEMPLATE, PLANES), np.int16),
        np.empty((count, side, side, PLANES), np.int16),
        np.full((count, 4), np.nan, np.float32),
        np.zeros(count, np.float32),
        np.full((count, 4), np.nan, np.float32),
        np.full((count, 4), np.nan, np.float32),
        np.full((count, side // MASK_STRIDE, side // MASK_STRIDE), np.nan, np.float32),
    )


def _fill_mask(batch: Batch, row: int, mask: Floats | None) -> None:
    if mask is not None:
        batch.masks[row] = cv2.resize(mask, batch.masks.shape[1:], interpolation=cv2.INTER_AREA)


def _relit(camera: Camera, change: float, random: Random) -> Camera:
    return (camera.upset(random) if random.random() < _UPSET_SHARE else camera).relit(change, random)


def _tracked_box(random: Random) -> Box:
    """Where the target is, in a template that was taken at a tracker's box."""
    if random.random() < _ASTRAY_SHARE:
        growth = random.choice((0.45, 0.45, 0.45, -0.3))
        sides = [BOX * math.exp(min(max(random.gauss(growth, 0.28), -0.7), 0.95)) for _ in range(2)]
        return Box.around(
            *(TEMPLATE / 2 + random.uniform(-0.5, 0.5) * (abs(each - BOX) + 3) for each in sides), *sides
        )
    error = random.choice((0.5, 1, 1, 1.8))
    growth = random.gauss(0, 0.1 * error)
    return Box.around(
        *(TEMPLATE / 2 + random.gauss(0, 0.06 * error) * BOX for _ in range(2)),
        *(BOX * math.exp(random.gauss(growth, 0.1 * error)) for _ in range(2)),
    )


def _object_in_box(random: Random, is_part: bool) -> Box:
    """Where the object lies in the box that the user drew, which is from 0 to 1."""
    if is_part:
        shift, growth, stretch = 0.7, random.gauss(0.2, 0.2), 0.25
    elif random.random() < _LOOSE_SHARE:
        shift, growth, stretch = 0.1, random.gauss(-0.24, 0.15), 0.12
    else:
        shift, growth, stretch = 0.015, random.gauss(-0.02, 0.04), 0.025
    return Box.around(
        *(random.gauss(0.5, shift) for _ in range(2)),
        *(math.exp(random.gauss(growth, stretch)) for _ in range(2)),
    )


def _search_box(side: int, tracked: Box, random: Random) -> Box:
    """Where the target is, in a crop that was taken from a wrong guess of about the `tracked` box's size."""
    reach, error = (side - BOX / 2) / 2, random.choice((0.3, 0.6, 1, 1.5))
    growth, spread = random.gauss(0, 0.07 * error), random.choice((0.35, 0.7, 1))
    return Box.around(
        *(side / 2 + random.uniform(-reach, reach) * spread for _ in range(2)),
        *(each * math.exp(random.gauss(growth, 0.07 * error)) for each in tracked[2:]),
    )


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
