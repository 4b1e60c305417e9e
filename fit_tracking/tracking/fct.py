"""Fast Compressive Tracking (Zhang, Zhang and Yang, 2014), and its form that follows scale."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import TypeVar

import numpy as np

from fit_tracking.box import Box
from fit_tracking.compiled.arrays import Ints
from fit_tracking.features.haar import PLANES, Integral, Projection
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.search.bayes import Classifier, best_box
from fit_tracking.search.fit import Rule, box_table, peak_offset
from fit_tracking.tracking.base import Tracker, TrackerOptions, compound
from fit_tracking.tracking.options import option
from fit_tracking.tracking.presence import Match, Usual

_LARGEST_SIDE, _SMALLEST_SIDE = 96, 6
_WIDEST_ASPECT = 6.0
_SAMPLES = 60
_TARGET_RADIUS = 3
_GLANCE_RADIUS = 6
_SCALE_STEP = 1.08
_BACKGROUND_RATIO = -0.1
"""A feature's mean log ratio on the best window of a frame without the target."""


@dataclasses.dataclass(frozen=True)
class FctOptions(TrackerOptions):
    side: int = option(30, "the target is resampled to about this many pixels a side; 0 keeps its own", 0, 96)
    box_sets: int = option(24, "random sets of 2 to 4 boxes; each gives a feature in every plane", 8, 200)
    all_planes: bool = option(True, "use colour and gradient planes beside brightness")
    largest_box: float = option(0.25, "the most of the target's width and height that one box spans", 0.1, 1)
    ratio_limit: float = option(
        1.4, "each feature's log ratio is cut off here, which bounds it for FIT", 1, 50
    )
    coarse_radius: int = option(24, "resampled pixels that the coarse search covers each way", 8, 50)
    coarse_step: int = option(
        4, "pixels between its windows; 1, with no fine search, is the earlier CT", 1, 8
    )
    fine_radius: int = option(2, "pixels that the fine search covers each way", 0, 12)
    motion_prior: float = option(0.0002, "mean log ratio that a move costs a pixel²; 0 is no prior", 0, 0.1)
    learning_rate: float = option(0.04, "a frame's share in the model; more adapts and drifts faster", 0, 1)


@dataclasses.dataclass(frozen=True)
class SfctOptions(FctOptions):
    scale_rate: float = option(0.12, "how fast the box follows the target's size; 0 fixes it", 0, 1)
    scale_interval: int = option(1, "frames between searches of two more scales", 1, 100)
    scale_radius: int = option(1, "pixels that those searches cover each way", 0, 12)


_PAPER = FctOptions(
    feature_step=0.1, published_rule=True, detect_loss=False, side=0, box_sets=100, all_planes=False,
    largest_box=0.7, ratio_limit=50.0, coarse_radius=25, coarse_step=4, fine_radius=10, motion_prior=0.0,
    learning_rate=0.15,
)  # fmt: skip

Settings = TypeVar("Settings", bound=FctOptions)


@functools.cache
def _disc(radius: int, step: int = 1) -> Ints:
    """Moves of up to `radius`, on a grid through zero, as rows of (down, across). Standing still is first."""
    moves = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    moves = moves[~(moves % step).any(axis=1) & (np.hypot(*moves.T) <= radius + 0.5)]
    return np.ascontiguousarray(moves[np.argsort(moves.any(axis=1), kind="stable")], np.int32)


class _Region:
    """The integral image around a box. Rows and columns place a window's corner, in resampled pixels."""

    def __init__(self, projection: Projection, height: int, width: int, radius: int) -> None:
        self._height, self._width, self.radius = height, width, radius
        self._patch = Patch(height + 2 * radius + 2, width + 2 * radius + 2)
        self._integral = Integral(self._patch)
        self.sums, self.offsets = self._integral.sums, projection.offsets(self._integral.stride)
        self._work: dict[int, tuple[Ints, Ints]] = {}

    def look(self, frame: Frame, box: Box) -> None:
        self._box = x, y, w, h = box
        self._patch.sample(frame, x + w / 2, y + h / 2, w / self._width, h / self._height)
        self._integral.compute()

    def best(
        self, model: Classifier, moves: Ints, row: int, column: int, prior: float, rule: Rule
    ) -> tuple[int, int, float, int, int]:
        if len(moves) not in self._work:
            self._work[len(moves)] = np.zeros(len(moves), np.int32), box_table(len(moves))
        return best_box(
            self.sums, self.offsets, moves, row, column, 2 * self.radius, self.radius, prior,
            *self._work[len(moves)], model.plans[rule.shares], rule.doubt, rule.slack, *model.arrays,
        )  # fmt: skip

    def box_at(self, row: int, column: int) -> Box:
        x, y, w, h = self._box
        return Box(
            x + (column - self.radius) * w / self._width, y + (row - self.radius) * h / self._height, w, h
        )


class Fct(Tracker[Settings]):
    presets = {"default": FctOptions(), "paper": _PAPER}

    def _start(self, frame: Frame, box: Box) -> None:
        options = self.options
        side = options.side or min(math.sqrt(box.area), _LARGEST_SIDE)
        stretch = math.sqrt(min(max(box.w / box.h, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT))
        height, width = (max(round(length), _SMALLEST_SIDE) for length in (side / stretch, side * stretch))
        projection = Projection(options.box_sets, height, width, options.largest_box)
        self._new_region = functools.partial(_Region, projection, height, width)
        self._model = Classifier(projection, PLANES if options.all_planes else 1, options.ratio_limit)
        radius = options.coarse_radius
        self._wide, self._near = (
            self._new_region(radius + options.fine_radius),
            self._new_region(_GLANCE_RADIUS),
        )
        self._coarse, self._fine = _disc(radius, options.coarse_step), _disc(options.fine_radius)
        self._terms = (len(self._coarse) + len(self._fine)) * options.box_sets
        self._reach = 0.8 * radius / width, 0.8 * radius / height
        self._prior = options.motion_prior * self._model.features
        self._targets = _disc(_TARGET_RADIUS)
        ring = _disc(radius)
        ring = ring[np.hypot(*ring.T) >= 2 * _TARGET_RADIUS - 1]
        self._others = ring[np.random.default_rng(0).random(len(ring)).argsort()[:_SAMPLES]]
        self._wide.look(frame, box)
        self._at = self._wide.radius, self._wide.radius
        self._learn(1.0)
        self._usual = Usual(
            self._strength_of(self._wide.best(self._model, _disc(0), *self._at, 0.0, self._rule)[2])
        )

    def _look(self, frame: Frame, box: Box) -> Match:
        return self._coarse_to_fine(frame, box, self._wide, self._coarse, self._prior)

    def _glance(self, frame: Frame, box: Box) -> Match | None:
        near = self._near
        match = self._coarse_to_fine(
            frame, box, near, _disc(near.radius, self.options.coarse_step), self._prior
        )
        self._exhaustive = self._terms
        return match if math.dist(self._at, (near.radius, near.radius)) < near.radius else None

    def _scan(self, frame: Frame, tile: Box) -> Match:
        return self._coarse_to_fine(frame, tile, self._wide, self._coarse, 0.0)

    def _adapt(self, frame: Frame, match: Match, frames: int, learn: bool) -> Box:
        box = self._sized(frame, match.box, frames)
        if learn:
            self._learn(compound(self.options.learning_rate, frames))
            self._usual.learn(self._strength)
        return box

    def _sized(self, frame: Frame, box: Box, frames: int) -> Box:
        return box

    def _coarse_to_fine(self, frame: Frame, box: Box, region: _Region, coarse: Ints, prior: float) -> Match:
        region.look(frame, box)
        row = column = region.radius
        for moves in (coarse, self._fine):
            row, column, score, summed, exhaustive = region.best(
                self._model, moves, row, column, prior, self._rule
            )
            self._count(summed, exhaustive)
        self._at, self._strength = (row, column), self._strength_of(score)
        return Match(region.box_at(row, column), self._usual.likeness(self._strength))

    def _strength_of(self, score: float) -> float:
        return score / self._model.features - _BACKGROUND_RATIO

    def _learn(self, rate: float) -> None:
        wide = self._wide
        self._model.learn(
            wide.sums, wide.offsets, *self._at, 2 * wide.radius, self._targets, self._others, rate
        )


class Sfct(Fct[SfctOptions]):
    presets = {
        "default": SfctOptions(learning_rate=0.03),
        "paper": SfctOptions(**vars(_PAPER), scale_rate=0.12, scale_interval=5, scale_radius=10),
    }

    def _start(self, frame: Frame, box: Box) -> None:
        super()._start(frame, box)
        self._resized, self._frames_unsized = self._new_region(self.options.scale_radius), 0

    def _sized(self, frame: Frame, box: Box, frames: int) -> Box:
        self._frames_unsized += frames
        if self._frames_unsized < self.options.scale_interval:
            return box
        self._frames_unsized, region, fits = 0, self._resized, []
        for factor in (1 / _SCALE_STEP, 1, _SCALE_STEP):
            region.look(frame, box.grown(factor))
            _, _, score, summed, exhaustive = region.best(
                self._model, _disc(region.radius), region.radius, region.radius, 0.0, self._rule
            )
            self._count(summed, exhaustive)
            fits.append(score)
        return box.grown(_SCALE_STEP ** (compound(self.options.scale_rate, frames) * peak_offset(*fits)))
